"""The arithmetic under KLD, against its definitions."""

import numpy as np
import pytest
from helpers import rng
from hypothesis import given
from hypothesis import strategies as st
from scipy.signal import lfilter

from river_kld.sequential import alternatives, dependence, evidence
from river_kld.sequential.bins import Bins


@given(st.integers(0, 1000), st.integers(3, 12))
def test_every_bet_is_fair_on_the_reference(seed, n_outcomes):
    shares = rng(seed).dirichlet([0.3] * n_outcomes, size=4) + 1e-5
    shares /= shares.sum(axis=1, keepdims=True)
    ordered = alternatives.shifts_and_spreads(alternatives.normal_scores(shares))
    for scores in (
        ordered,
        alternatives.class_changes(shares),
        alternatives.single_outcomes(shares),
    ):
        fair = alternatives.averaging_one(scores, shares)
        assert fair.min() > 0
        assert np.einsum("co,coa->ca", shares, fair) == pytest.approx(1)


@given(st.integers(0, 1000))
def test_wealth_is_the_sum_over_all_starting_blocks(seed):
    nats, stakes = rng(seed).normal(size=(12, 3)).astype("f4"), np.array([1, 2, 3], "f4")
    expected = [sum(np.exp(nats[s : t + 1].sum(axis=0)) for s in range(t + 1)) for t in range(12)]
    wealth = evidence.compound(np.zeros(3, "f4"), stakes, nats.copy())
    assert wealth == pytest.approx(np.array(expected) * stakes, rel=1e-4)


@given(st.lists(st.integers(-9, 9), min_size=1), st.integers(0, 9))
def test_cusum_follows_pages_recursion(gains, level):
    levels = evidence.cusum([level], np.array([gains]))[0].tolist()
    expected = [level := max(level + gain, 0) for gain in gains]
    assert levels == expected


@given(st.lists(st.sampled_from([-1e300, -1e150, -2, 0, 0.5, 7, 1e150, 1.5e300]), min_size=8))
def test_bins_agree_with_a_binary_search(values):
    columns = np.array([values, rng(0).normal(size=len(values))])
    bins = Bins.fit(columns, np.array([0.25, 0.5, 0.75]), max_frequent=3)
    expected = [np.searchsorted(edges, column) for edges, column in zip(bins.edges, columns)]
    assert (bins.codes(columns) == expected).all()


@pytest.mark.parametrize("rho", [0.5, 0.9])
def test_inflation_covers_the_long_run_variance_of_an_autoregression(rho):
    series = lfilter([1], [1, -rho], rng(0).normal(size=(50, 1, 2048)))
    ratio = dependence.inflation(series, dependence.blank_record(50, 1), 2048)[0] / (
        (1 + rho) / (1 - rho)
    )
    assert ratio.min() > 1
    assert np.median(ratio) < 3.5


def test_independent_rows_are_not_inflated_even_around_a_small_step():
    series = rng(0).normal(size=(200, 1, 2048)) + 0.3 * (np.arange(2048) > 1900)
    assert (
        dependence.inflation(series, dependence.blank_record(200, 1), 2048)[0] == 1
    ).mean() > 0.97

"""The compiled loop, against a naive one and against the theorem behind the budget."""

import copy
import math

import naive
import numpy as np
import pytest
from helpers import rng, slow, wave
from hypothesis import given
from hypothesis import strategies as st

from river_kld import KLD
from river_kld.engine import alternatives as outcomes
from river_kld.engine.state import FACTORS
from river_kld.numerics.bins import OUTCOMES

FITTED, N = 2050, 2250  # No fit falls between them.


def stream(name):
    random = rng(4)
    X, noise = random.normal(size=(N, 3)), random.normal(size=N)
    gaps = np.where(random.random(N) < 0.2, np.nan, X[:, 1])
    letters = random.choice(np.array(list("abcd"), object), N)
    codes = np.array([f"c{code}" for code in random.integers(90, size=N)], object)
    mixed = np.column_stack([X[:, 0] + X[:, 2], gaps, X[:, 2], letters, codes])
    return {
        "number": (noise, None),
        "cycle with memory": (4 * wave(N, 24.5) + slow(random, N, 0.7), None),
        "volatile": (noise * np.exp(slow(random, N, 0.95)), None),
        "table": (mixed, None),
        "common factor": (random.normal(size=(N, 8)) + 2 * noise[:, None], None),
        "checkerboard": (X, (X[:, 0] > 0) ^ (X[:, 1] > 0) ^ (noise > 1.5)),
        "classes": (mixed, np.rint(X[:, 0] + (letters == "a") + noise / 2).clip(-2, 2)),
        "hidden cause": (X, X[:, 0] + slow(random, N, 0.9) > 0),
        "quantity": (X, X[:, 0] + 2 * (X[:, 1] > 1) + slow(random, N, 0.7)),
    }[name]


NAMES = ["number", "cycle with memory", "volatile", "table", "checkerboard", "classes"]
NAMES += ["hidden cause", "quantity", "common factor"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("floor", [0, 0.01])
def test_the_loop_agrees_with_a_naive_one(name, floor):
    (X, y), detector, wealth = stream(name), KLD(1e15, min_divergence=floor), []
    detector.update_many(X[:FITTED], None if y is None else y[:FITTED])
    start = copy.deepcopy(detector._engine.state)
    for row in range(FITTED, N):
        detector.update(X[row], None if y is None else y[row])
        wealth.append(math.expm1(detector.statistic))
    end = detector._engine.state
    if y is None:
        expected = naive.feature_wealth(start, end.features.history[FITTED:N])
        forecast, account = (end.features.columns[0][part] for part in ("forecast", "account"))
        assert (forecast["cycle"]["slots"] > 0) == (name == "cycle with memory")
        assert account["is_tempered"] or name != "cycle with memory"
        assert len(end.features.motion) == FACTORS + 1 or name != "common factor"
    else:
        expected = naive.concept_wealth(start, end.concept.history[FITTED:N], y[FITTED:])
        assert end.concept.model["has_memory"][0] == (name == "hidden cause")
    assert wealth == pytest.approx(list(expected), rel=1e-3)


UNCHANGED = {
    "number": lambda r: (r.lognormal(size=600), None),
    "bits": lambda r: (r.random(600) < 0.3, None),
    "table": lambda r: (r.normal(size=(600, 3)), None),
    "many categories": lambda r: ([{"a": f"c{code}"} for code in r.integers(60, size=600)], None),
    "classes": lambda r: (X := r.normal(size=(600, 2)), X[:, 0] + r.normal(size=600) > 0),
    "quantity": lambda r: (X := r.normal(size=(600, 2)), X[:, 0] + r.normal(size=600)),
}


@pytest.mark.parametrize("name", UNCHANGED)
def test_wealth_grows_by_at_most_one_a_row(name):
    staked = 600 if name not in ("classes", "quantity") else 600 - 32  # The model's rows are not.
    wealth = []
    for seed in range(120):
        detector = KLD(1e15)
        detector.update_many(*UNCHANGED[name](rng(seed)))
        wealth.append(math.expm1(detector.statistic))
    # Much of the mean is in rare windfalls. Without them it is lower, but known more closely.
    assert 0.1 * staked < np.minimum(wealth, 10 * staked).mean() < staked


@given(st.integers(0, 1000), st.sampled_from([outcomes.for_numbers, outcomes.for_categories]))
def test_every_bet_is_fair_on_its_reference_and_the_stakes_make_one(seed, weigh):
    counts = rng(seed).integers(50, 400, size=(3, OUTCOMES))
    weights, stakes, _ = weigh(counts)
    assert np.einsum("co,cob->cb", counts / counts.sum(axis=1, keepdims=True), weights) == (
        pytest.approx(1, abs=0.25)  # Capping the weights only lowers them.
    )
    assert (np.einsum("co,cob->cb", counts, weights) <= 1.01 * counts.sum(1, keepdims=True)).all()
    assert stakes.sum(axis=1) == pytest.approx(1)


TABLES = {
    "one column": lambda r: (r.normal(size=(3000, 1)), None),
    "pairs": lambda r: (r.normal(size=(3000, 2)), None),
    "directions": lambda r: (r.normal(size=(3000, 9)) + (np.arange(3000) > 2000)[:, None], None),
    "dependent columns": lambda r: (slow(r, (3000, 30), 0.9), None),
    "a counter": lambda r: (np.column_stack([np.arange(3000), r.random((3000, 3))]), None),
    "classes": lambda r: (X := r.normal(size=(3000, 4)), X[:, 0] + r.normal(size=3000) > 0),
    "classes in runs": lambda r: (X := r.normal(size=(3000, 4)), X[:, 0] + slow(r, 3000, 0.95) > 0),
    "a quantity": lambda r: (X := r.normal(size=(3000, 4)), X[:, 0] + r.normal(size=3000)),
}


@pytest.mark.parametrize("name", TABLES)
def test_the_stakes_of_a_watch_add_up_to_at_most_one(name):
    (X, y), detector = TABLES[name](rng(0)), KLD()
    for rows in np.split(np.arange(3000), 30):
        detector.update_many(X[rows], None if y is None else y[rows])
        state = detector._engine.state
        accounts = [each["account"] for each in state.features.channels] + [state.concept.accounts]
        assert 0.9 < sum(each["stakes"].sum() for each in accounts) <= 1.0001

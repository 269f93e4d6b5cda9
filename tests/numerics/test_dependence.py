"""The estimate of dependence, against theory and a naive version."""

import numpy as np
import pytest
from helpers import rng, slow
from hypothesis import given
from hypothesis import strategies as st

from river_kld.numerics import dependence


@given(st.integers(0, 1000), st.floats(-0.5, 0.9), st.integers(8, 700))
def test_the_blocks_agree_with_naive_ones(seed, rho, n):
    values = slow(rng(seed), n, rho)
    swings, centred = dependence.of_series(values[None]), values - values.mean()
    assert n // 2 ** (swings.ratios.shape[1] - 1) in range(8, 16)
    for scale in range(swings.ratios.shape[1]):
        blocks = centred[: n >> scale << scale].reshape(-1, 2**scale).sum(axis=1)
        products, squares = blocks[1:] * blocks[:-1], blocks @ blocks
        error = max(squares / len(blocks) ** 0.5, (products @ products) ** 0.5)
        assert swings.ratios[0, scale, 0] == pytest.approx(squares / (centred @ centred), rel=1e-3)
        assert swings.z_scores[0, scale, 0] == pytest.approx(products.sum() / error, abs=1e-3)


@pytest.mark.parametrize("stay", [0.5, 0.8, 0.9])
def test_inflation_is_about_the_long_run_variance_of_a_markov_chain(stay):
    outcomes = (rng(0).random((20, 8192)) > stay).cumsum(axis=1) % 2
    swings = dependence.of_outcomes(np.tile([[0.95], [1.05]], (20, 1, 1)), outcomes)
    assert 0.9 < np.median(swings.inflation(8192)) / (stay / (1 - stay)) < 1.5
    assert ((swings.significance > 4) == (stay > 0.5)).all()


def test_a_wander_is_assumed_to_go_on_growing():
    swings = dependence.of_series(rng(0).normal(size=(20, 512)).cumsum(axis=1))
    assert np.median(swings.inflation(4096) / swings.inflation(64)) > 4


def test_a_constant_is_independent():
    swings = dependence.of_outcomes(np.full((1, 2, 1), 0.1), np.zeros((1, 8192), int))
    assert swings.significance < 1
    assert swings.inflation(1000) == 1


def test_the_best_step_is_removed():
    left, splits = dependence.without_step(np.array([[1.0, 3, 2, 11, 9], [5, 0, 0, 0, 0]]))
    assert splits.tolist() == [3, 1]
    assert left == pytest.approx(np.array([[-1, 1, 0, 1, -1], [0, 0, 0, 0, 0]]))

"""Lags and cycles."""

import numpy as np
import pytest
from helpers import rng, slow

from river_kld.engine.forecast import cycles
from river_kld.engine.forecast.lags import fit_lags


def test_the_lags_err_towards_more_memory():
    # Least squares alone falls short of 0.9 on most draws of so few rows.
    draws = (slow(rng(seed), 200, 0.9) for seed in range(100))
    sums = np.array([fit_lags(each - each.mean()).coefficients.sum() for each in draws])
    assert np.mean(sums > 0.9) > 0.85
    assert sums.max() <= 1 + 1e-9


def test_independent_rows_get_no_lags():
    assert not any(fit_lags(rng(seed).normal(size=500)).coefficients.any() for seed in range(20))


def test_a_profile_follows_a_slope_and_keeps_an_edge_sharp():
    cycle = cycles.Cycle(6, False, 0.5, np.array([0.0, 1, 2, 2, 9, 9]), 6)
    times = np.array([1.25, 1.75, 3.99, 4.0, 10.0])
    assert cycle.at(times) == pytest.approx([0.75, 1.25, 2, 9, 9], abs=1e-4)


@pytest.mark.parametrize("weekend", [0, 2])
def test_the_week_is_only_used_if_its_days_differ(weekend):
    hours = np.arange(6 * 168)
    values = np.sin(hours * np.pi / 12) + weekend * (hours % 168 >= 120)
    noisy = values - values.mean() + rng(0).normal(0, 0.1, len(hours))
    cycle = cycles.fit_clock_cycle(noisy, hours * cycles.HOUR)
    assert cycle.period == (cycles.WEEK if weekend else cycles.DAY)
    assert cycle.at(hours * cycles.HOUR) == pytest.approx(values - values.mean(), abs=0.25)

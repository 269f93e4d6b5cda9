"""The run test."""

import re

import numpy as np
import pytest
from helpers import delay, rng
from hypothesis import assume, given
from hypothesis import strategies as st

from river_kld import KLD
from river_kld.engine import runs
from river_kld.engine.channels import repeats_of
from river_kld.engine.schedule import Setting
from river_kld.engine.state import GAP, STUCK, UNSEEN, new_channels
from river_kld.rows.codes import MISSING


def limits(values, budget=1e5, onsets=(), has_memory=True):
    channels, setting = new_channels(1, 0), Setting(budget, 0, None, has_memory, 8192, 8192)
    channels["onsets"][0, channels["onsets"].shape[1] - len(onsets) :] = onsets
    values = values[None]
    runs.fit(channels, values, repeats_of(values), np.zeros(values.shape, bool), 0, budget, setting)
    return channels["runs"]["limits"][0]


def test_a_limit_is_twice_the_longest_run_and_at_least_eight():
    values = rng(0).normal(size=5000)
    values[1000:1011], values[2000:2007] = MISSING, 0.25
    assert limits(values)[[GAP, STUCK, UNSEEN]].tolist() == [22, 12, 8]
    assert limits(values, has_memory=False).tolist() == [8, 8, 8]


@given(st.lists(st.booleans(), min_size=40, max_size=80), st.lists(st.integers(1, 39), max_size=3))
def test_the_longest_run_is_that_of_a_naive_count(gaps, onsets):
    gaps, onsets, longest = np.repeat(gaps, 3), sorted(onsets), 0
    assume(gaps[max(onsets, default=0) :].mean() < 0.8)  # Else chance sets the limit.
    for run in re.finditer("1+(?=0)", "".join(map(str, 1 * gaps))):
        start, end = run.span()
        if end - start <= 8 * longest or not any(start - 2 <= at <= end for at in onsets):
            longest = max(longest, end - start)
    values = np.where(gaps, MISSING, np.arange(len(gaps)))
    assert limits(values, 0.011, onsets)[GAP] == max(2 * longest, 8)


def test_outages_that_last_are_reported_every_time():
    values, starts = rng(1).normal(size=20_000), range(1000, 20_000, 1000)
    for start in starts:
        values[start : start + 300] = np.nan
    drifts = KLD().update_many(values)
    assert max(delay(drifts, start) for start in starts) <= 10


@pytest.mark.parametrize("noise", [0, 0.02])
def test_a_level_between_two_known_ones_is_found(noise):
    values = np.repeat(np.tile([-1.0, 1.0], 60), rng(2).integers(25, 75, 120))[:3100]
    values[3000:] = 0.3
    assert delay(KLD().update_many(values + rng(3).normal(0, noise, 3100)), 3000) <= 10


@pytest.mark.parametrize("draw", ["normal", "lognormal"])
def test_three_absurd_values_raise_an_alarm(draw):
    values = getattr(rng(4), draw)(size=8000)
    values[[6000, 6400, 6900]] = 1e9
    [drift] = KLD().update_many(values)
    assert (drift.onset, drift.index) == (6000, 6900)

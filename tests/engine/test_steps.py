"""The step test against a naive one, and the changes that it must never miss."""

import numpy as np
import pytest
from helpers import delay, rng, slow
from hypothesis import given
from hypothesis import strategies as st
from numpy.lib.stride_tricks import sliding_window_view

from river_kld import KLD
from river_kld.engine import record, steps
from river_kld.engine.state import KEPT_MEDIANS, new_channels


def pyramid(values):
    scales = [values]
    while len(scales[-1]) >= 5:
        scales.append(np.median(sliding_window_view(scales[-1], 5), axis=1)[::2])
    return scales


@given(st.integers(0, 1000), st.integers(5, 400), st.booleans())
def test_the_medians_are_those_of_a_naive_pyramid(seed, n, has_ties):
    values, channels = rng(seed).normal(size=n).round(0 if has_ties else 9), new_channels(1, 0)
    steps.fit(channels, values[None], 0, n, 1e5)
    [own] = channels["steps"]
    for scale, entries in enumerate(pyramid(values)):
        latest = np.arange(len(entries))[-KEPT_MEDIANS:]
        assert own["counts"][scale] == len(entries)
        assert own["medians"][scale, latest % KEPT_MEDIANS].tolist() == entries[latest].tolist()


def test_the_limit_is_so_many_usual_jumps():
    values, channels = rng(0).uniform(size=8000), new_channels(1, 0)
    steps.fit(channels, values[None], 0, 8000, 1e5)
    medians = pyramid(values)[1]
    earlier = np.median([medians[4:-3], medians[2:-5], medians[:-7]], axis=0)
    usual = np.quantile(np.abs(medians[7:] - earlier), 0.75) / 1.15
    factor = record.rare_size(1e5) + 5 / (len(medians) / 4) ** 0.5
    assert channels["steps"]["limits"][0, 1] == pytest.approx(usual * factor, rel=0.02)


def test_a_lasting_change_leaves_the_limits_as_they_were():
    noise, limits = rng(1).normal(size=(1, 4000)), []
    for size in (0, 1000):
        channels = new_channels(1, 0)
        channels["onsets"][0, -1], channels["alarms"][0, -1] = 2000, 2005
        steps.fit(channels, noise + size * (np.arange(4000) >= 2000), 0, 4000, 1e5)
        limits.append(channels["steps"]["limits"])
    assert limits[1] == pytest.approx(limits[0])


def staircase(random):
    lengths = np.append(100, random.integers(25, 120, 30))
    levels = np.cumsum(random.choice([-1, 1], 31) * random.uniform(4, 8, 31))
    return np.repeat(levels, lengths) + random.normal(size=lengths.sum()), lengths.cumsum()[:-1], 24


def after_bursts(random):
    values = random.normal(size=1600) + 20 * (np.arange(1600) >= 1500)
    for at in (150, 600, 900):
        values[at : at + 40] += random.exponential(100, 40)
    return values, [1500], 30


def after_a_brief_spike(random):
    values = random.normal(size=1600) + 8 * (np.arange(1600) >= 1500)
    values[700:708] += 1000
    return values, [1500], 30


def in_the_first_rows(random):
    at = random.integers(10, 32)
    return random.normal(size=100) + 8 * (np.arange(100) >= at), [at], 40  # By the next fit.


def a_turn_of_a_trend(random):
    return 0.3 * abs(np.arange(400) - 200) + random.normal(size=400), [200], 100


def on_a_wander(random):
    return slow(random, 3000, 0.99) + 4 * (np.arange(3000) >= 2900), [2900], 20


def a_creep(random):
    creep = (np.arange(25_000) - 18_000).clip(0) / 2500
    return slow(random, 25_000, 0.95) + creep, [18_000], 7000


CHANGES = staircase, after_bursts, after_a_brief_spike, in_the_first_rows, a_turn_of_a_trend


@pytest.mark.parametrize("draw", [*CHANGES, on_a_wander, a_creep])
def test_a_lasting_change_is_found_whatever_came_before(draw):
    found = []
    for seed in range(20):
        values, onsets, within = draw(rng([3, seed]))
        drifts = KLD().update_many(values)
        found += [delay(drifts, at) <= within for at in onsets]
    assert np.mean(found) >= 0.85


def test_a_series_that_has_grown_rougher_has_larger_steps():
    noise = rng(2).lognormal(size=(10, 5000)) * np.where(np.arange(5000) < 4000, 1, 5)
    assert sum(len(KLD().update_many(values)) for values in noise) <= 10 + 3


WANDERS = {
    "an autoregression": lambda r: slow(r, 600, 0.95),
    "a random walk": lambda r: r.normal(size=600).cumsum(),
    "a walk under noise": lambda r: r.normal(size=600).cumsum() + 2 * r.normal(size=600),
}


def test_young_series_that_wander_raise_no_storm():
    alarms = [len(KLD().update_many(draw(rng(s)))) for draw in WANDERS.values() for s in range(40)]
    assert np.mean(alarms) <= 0.15


def test_nor_does_a_young_table_of_them():
    assert sum(len(KLD().update_many(slow(rng(seed), (1000, 50), 0.95))) for seed in range(3)) <= 6


def with_an_incident(seed, n_rows, n_after):
    values = 50 + slow(rng(seed), 2000 + n_rows + n_after, 0.8)
    values[2000 : 2000 + n_rows] *= 100
    return values


@pytest.mark.parametrize("n_rows", [300, 1500])
def test_an_incident_that_is_over_leaves_the_step_test_as_sharp_as_it_was(n_rows):
    delays, at = [], 2200 + n_rows
    for seed in range(5):
        values = with_an_incident(seed, n_rows, 300)
        values[at:] += 8
        delays.append(delay(KLD().update_many(values), at))
    assert np.median(delays) < 12


def test_a_series_that_grows_much_rougher_raises_no_storm():
    assert max(len(KLD().update_many(with_an_incident(seed, 500, 0))) for seed in range(10)) <= 6

"""No detection is dropped, and no alarm leaves the detector blind."""

import numpy as np
import pandas as pd
import pytest
from helpers import delay, indices, reversal, rng, slow

from river_kld import KLD

pytestmark = pytest.mark.slow


@pytest.fixture(params=range(3))
def random(request):
    return rng([7, request.param])


@pytest.mark.parametrize("gap", [12, 25, 40, 130])
def test_a_large_change_soon_after_an_alarm_is_reported(random, gap):
    t = np.arange(3300)
    values = random.normal(size=3300) + 4 * (t >= 3000) + 50 * (t >= 3000 + gap)
    drifts = KLD().update_many(values)
    assert delay(drifts, 3000) < 10
    assert delay(drifts, 3000 + gap) < 30


def test_labels_that_flip_back_soon_are_reported_again(random):
    X, y = reversal(2200, 2000, random.integers(100))
    drifts = KLD().update_many(X, y ^ (np.arange(2200) >= 2070))
    assert delay(drifts, 2000) < 20
    assert delay(drifts, 2070) < 40


def test_a_jump_after_a_slow_transition_is_reported(random):
    X, t = random.normal(size=(4600, 3)), np.arange(4600)
    y = X[:, 0] + random.normal(size=4600) + 10 * (1 - np.exp(-(t - 3000).clip(0) / 30))
    assert delay(KLD().update_many(X, y + 1000 * (t >= 4500)), 4500) < 20


def test_every_flip_on_autocorrelated_features_is_reported(random):
    X, concept = slow(random, (9000, 3), 0.9), np.arange(9000) // 1500
    y = (X[:, 0] > X[:, 1]) ^ (concept % 2 == 1) ^ (random.random(9000) < 0.1)
    drifts = KLD().update_many(X, y)
    assert max(delay(drifts, at) for at in range(1500, 9000, 1500)) < 100


def test_an_alarm_on_one_column_loses_no_evidence_on_another(random):
    X = random.normal(size=(3500, 4))
    X[3000:, 1] += 0.5
    alone = KLD().update_many(X)[-1]
    X[3000:, 0] += 5
    first, second = (d for d in KLD().update_many(X) if d.index >= 3000)
    assert (list(first.features), list(second.features)) == ([0], [1])
    assert abs(second.index - alone.index) <= 3


def test_changes_of_features_and_concept_on_one_row_are_both_reported():
    X = rng(0).normal(size=(2100, 2))
    y = X[:, 0] + 0.1 * rng(1).normal(size=2100)
    X[2000:, 1], y[2000:] = 0.5, 0.5
    assert sorted(d.kind for d in KLD(watch="both").update_many(X, y)) == ["concept", "features"]


def test_columns_that_break_together_are_reported_together_and_once(random):
    X = random.normal(size=(2300, 12))
    X[2000:, :6] += 4
    drifts = [d for d in KLD().update_many(X) if d.index >= 2000]
    assert len(drifts) <= 2
    assert sorted(name for drift in drifts for name in drift.features) == list(range(6))


@pytest.mark.parametrize("at_first", [np.sort, np.zeros_like])
def test_a_column_is_watched_once_it_is_no_longer_sorted_or_constant(random, at_first):
    X = random.normal(size=(4100, 2))
    X[:2500, 0] = at_first(X[:2500, 0])
    X[4000:, 0] += 10
    assert delay(KLD().update_many(X), 4000) < 20


def test_stray_missing_labels_leave_the_cover_for_an_outage(random):
    X = random.normal(size=(5300, 3))
    y = np.where((np.arange(5300) >= 5000) | (random.random(5300) < 0.02), np.nan, X[:, 0] > 0)
    X[5000:, 1] += 10
    assert delay(KLD().update_many(X, y), 5000) < 25


def test_a_brief_gap_does_not_dull_the_detector_for_good(random):
    values = random.normal(size=4200) + (np.arange(4200) >= 4000)
    values[100:112] = values[800:812] = np.nan
    assert delay(KLD().update_many(values), 4000) < 80


def test_rare_wild_values_are_found(random):
    wild = (np.arange(7000) >= 5000) & (np.arange(7000) % 80 == 0)
    assert delay(KLD().update_many(random.normal(size=7000) + 1000 * wild), 5000) < 1200


@pytest.mark.parametrize("n_codes", [5, 40, 500])
def test_new_categories_are_found_and_many_old_ones_raise_nothing(random, n_codes):
    codes = random.integers(n_codes, size=6100) + n_codes * (np.arange(6100) >= 6000)
    [drift] = KLD(10**7).update_many(pd.DataFrame({"code": [f"c{code}" for code in codes]}))
    assert 6000 <= drift.index < 6030


T = np.arange(6000)
COUNTERS = {
    "an id with swaps": lambda r: T + r.integers(-3, 4, 6000) * (r.random(6000) < 0.01),
    "an id that is always a little off": lambda r: T + r.integers(-20, 20, 6000),
    "a jittered timestamp": lambda r: 1.7e9 + T + r.normal(0, 120, 6000),
    "milliseconds": lambda r: 1.7e12 + r.exponential(500, 6000).cumsum().round(),
    "a coarse timestamp": lambda r: 1_700_000_000 + T // 700,
    "a date as a number": lambda r: 20_240_101 + T // 900,
    "a date as text": lambda r: [f"2024-01-{1 + row // 900:02}" for row in T],
}


@pytest.mark.parametrize("name", COUNTERS)
def test_ids_and_timestamps_raise_no_alarm(random, name):
    X = pd.DataFrame(
        {"id": COUNTERS[name](random), "x": random.normal(size=6000) + 3 * (T >= 5900)}
    )
    [drift] = KLD(10**6).update_many(X)
    assert (list(drift.features), drift.index // 100) == (["x"], 59)


@pytest.mark.parametrize("level", [1000, 2e7, 2e9])
def test_whole_numbers_of_any_size_are_no_counter_when_they_drift(random, level):
    ramp = (T - 3000).clip(0) / 1000
    noisy = (level * (1 + (random.normal(size=6000) + ramp) / 200)).round()
    assert delay(KLD().update_many(pd.DataFrame({"bytes": noisy})), 3000) < 800
    stepped = np.where(T < 3000, level, 1.04 * level)
    assert delay(KLD().update_many(pd.DataFrame({"bytes": stepped})), 3000) < 10


def test_names_of_batches_soon_raise_no_alarm():
    batches = pd.DataFrame({"batch": [f"b{row // 500}" for row in T]})
    assert [row // 500 for row in indices(KLD().update_many(batches))] == [1, 2]


def test_narrower_floats_are_the_same_values(random):
    prices = random.choice([4.99, 9.9, 19.9, 49.95], 4000)
    narrowed = np.r_[prices[:2000], prices[2000:].astype(np.float32)]
    assert indices(KLD().update_many(narrowed)) == indices(KLD().update_many(prices))

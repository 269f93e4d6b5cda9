"""Streams with memory, cycles and trends, and faults on top of them."""

import copy
import datetime

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import delay, indices, one_by_one, rng, slow, state, wave

from river_kld import KLD

pytestmark = pytest.mark.slow

N, AT = 5300, 5003
AFTER = np.arange(N) >= AT

SERIES = {
    "memory": lambda r, n: slow(r, n, 0.9),
    "long memory": lambda r, n: slow(r, n, 0.99),
    "daily": lambda r, n: 5 * wave(n, 24) + r.normal(size=n),
    "long cycle": lambda r, n: 3 * wave(n, 700) + r.normal(size=n),
    "counts": lambda r, n: r.poisson(60 + 40 * wave(n, 288)).astype(float),
    "volatile": lambda r, n: r.normal(size=n) * np.exp(0.5 * slow(r, n, 0.95)),
}
FAULTS = {
    "stuck": lambda v: np.median(v),
    "missing": lambda v: np.nan,
    "times 100": lambda v: 100 * (v + 10),
    "shifted": lambda v: v + 1.5 * np.ptp(v),
    "noisy": lambda v: v + rng(9).normal(size=N) * np.ptp(v),
}


@pytest.mark.parametrize("series", SERIES)
def test_an_untouched_series_keeps_the_budget_once_it_is_learned(series):
    drifts = KLD(10_000).update_many(SERIES[series](rng(0), 65_000))
    assert sum(row >= 5000 for row in indices(drifts)) <= 6
    assert sum(row < 5000 for row in indices(drifts)) <= 4


@pytest.mark.parametrize("fault", FAULTS)
@pytest.mark.parametrize("series", SERIES)
def test_a_fault_is_found_within_a_few_rows(series, fault):
    values = SERIES[series](rng(1), N)
    assert delay(KLD().update_many(np.where(AFTER, FAULTS[fault](values), values)), AT) <= 20


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_in_any_column_is_named(fault):
    for broken in ("memory", "daily", "counts"):
        table = {name: make(rng(2), N) for name, make in SERIES.items()}
        table[broken] = np.where(AFTER, FAULTS[fault](table[broken]), table[broken])
        drifts = KLD().update_many(pd.DataFrame(table))
        assert delay([d for d in drifts if broken in d.features], AT) <= 20


@pytest.mark.parametrize(("season", "is_found"), [("auto", True), (240, True), (None, False)])
def test_season_lets_a_small_step_show_through_a_cycle(season, is_found):
    # Its shape is noise, so no lag or average can stand in for it.
    values = np.resize(5 * rng(0).normal(size=240), N) + rng(1).normal(size=N) + 1.5 * AFTER
    assert (delay(KLD(season=season).update_many(values), AT) < 60) == is_found


def orders(per_day, days):
    random, n = rng(0), per_day * days
    seconds = np.sort(random.random(n)) * days * 86_400
    times = pd.Timestamp("2024-03-04") + pd.to_timedelta(seconds.round(), unit="s")
    amounts = 2 * np.sin(2 * np.pi * seconds / 86_400) + (times.day_of_week >= 5)
    return pd.DataFrame({"time": times, "amount": amounts + random.normal(size=n)})


@pytest.mark.parametrize(("per_day", "days"), [(150, 36), (1500, 30), (12_000, 24)])
def test_events_take_their_daily_and_weekly_cycle_from_a_clock(per_day, days):
    events = orders(per_day, days)
    at = len(events) - 200
    events.loc[at:, "amount"] += 1
    drifts = KLD().update_many(events)
    assert sum(15 * per_day < row < at for row in indices(drifts)) <= 2
    assert delay(drifts, at) < 120


def test_every_kind_of_clock_gives_the_same_state():
    events, states = orders(200, 5), []
    zoned = events.assign(time=events.time.dt.tz_localize("Asia/Tokyo"))
    text = events.assign(time=events.time.map(datetime.datetime.isoformat))
    for table in (events, zoned, text, pl.DataFrame(zoned.to_dict("list"))):
        (detector := KLD()).update_many(table)
        states.append(state(detector))
    for table in (events, zoned, text):
        one_by_one(detector := KLD(), table.to_dict("records"))
        states.append(state(detector))
    assert all(each["state"]["engine"] == states[0]["state"]["engine"] for each in states)
    assert states[0] == states[2] == states[4] == states[6]
    assert states[1] == states[3] == states[5]  # These remember their zone too.
    assert detector._engine.state.features.columns["forecast"]["cycle"]["slots"][0]


@pytest.mark.parametrize("seed", range(4))
def test_a_steady_trend_is_reported_at_first_and_is_then_normal(seed):
    values = np.arange(N) / 100 + rng(seed).normal(size=N) + 5 * AFTER
    *early, step = indices(KLD().update_many(values))
    assert 1 <= len(early) <= 2
    assert max(early) < 1000
    assert AT <= step < AT + 15


@pytest.mark.parametrize("length", [300, 500, 1000])
def test_concepts_that_take_turns_are_no_season(length):
    values = rng(length).normal(size=10 * length) + 3 * (np.arange(10 * length) // length % 2)
    drifts = KLD().update_many(values)
    assert max(delay(drifts, at) for at in range(length, len(values), length)) < 40


def test_recurring_gaps_become_normal_and_a_longer_one_does_not():
    values = rng(0).normal(size=20_000)
    values[np.arange(20_000) % 700 >= 688] = values[19_000:] = np.nan
    drifts = KLD().update_many(values)
    assert len([row for row in indices(drifts) if row < 19_000]) == 1
    assert delay(drifts, 19_000) <= 2 * 12


def with_hidden_cause(n, n_classes, seed):
    X, cuts = slow(rng(seed), (n, 3), 0.9), np.linspace(-1.5, 1.5, n_classes + 1)[1:-1]
    return X[:, :2], np.searchsorted(cuts, X[:, 0] + 0.4 * X[:, 2])


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.parametrize("n_classes", [2, 5])
def test_a_relabelling_shows_through_a_slow_hidden_cause(n_classes, seed):
    X, y = with_hidden_cause(N, n_classes, seed)
    assert delay(KLD().update_many(X, (y + AFTER) % n_classes), AT) < 150


@pytest.mark.parametrize("n_classes", [2, 5])
def test_a_slow_hidden_cause_keeps_the_budget(n_classes):
    streams = [with_hidden_cause(100_000, n_classes, seed) for seed in range(3)]
    assert sum(len(KLD(10_000).update_many(*stream)) for stream in streams) <= 30


LAWS = {
    "classes": lambda X, r: (X[:, 0] + X[:, 1] > 0) ^ (r.random(len(X)) < 0.1),
    "a quantity": lambda X, r: X[:, 0] + X[:, 1] + 0.3 * r.normal(size=len(X)),
}


@pytest.mark.parametrize("name", LAWS)
def test_features_that_wander_to_new_values_are_no_concept_drift(name):
    walks = [slow(rng(seed), (100_000, 3), 0.999) for seed in range(4)]
    assert sum(len(KLD(10_000).update_many(X, LAWS[name](X, rng(9)))) for X in walks) <= 40


@pytest.mark.parametrize("curve", [np.sin, np.tanh])
def test_features_that_linger_at_the_end_of_a_curve_are_no_concept_drift(curve):
    X = slow(rng(7), (300_000, 3), 0.99)
    y = 2 * curve(X[:, 0]) + X[:, 1] + 0.6 * rng(8).normal(size=len(X))
    assert len(KLD(20_000).update_many(X, y)) <= 15


@pytest.mark.parametrize("seed", range(3))
def test_a_slow_change_at_known_values_is_not_explained_away(seed):
    X, after = rng(seed).normal(size=(7000, 3)), np.arange(7000) >= AT
    X[:, 2] = slow(rng(seed + 3), len(X), 0.999)
    y = (X[:, 0] + X[:, 1] > 0.5 * after) ^ (rng(9).random(len(X)) < 0.1)
    assert 24 < delay(KLD().update_many(X, y), AT) < 1000


def test_extrapolation_is_met_alike_in_rows_batches_and_pickles():
    X = slow(rng(0), (12_000, 3), 0.999)
    y, single, batch = LAWS["classes"](X, rng(9)), KLD(), KLD()
    one_by_one(single, X, y)
    for part in np.split(np.arange(len(X)), 12):
        batch = copy.deepcopy(batch)
        batch.update_many(X[part], y[part])
    assert state(single) == state(batch)


@pytest.mark.parametrize("factor", [0, 4])
def test_a_seasonal_numeric_target_is_watched(factor):
    X = slow(rng(0), (N, 2), 0.95)
    y = rng(1).poisson(np.exp(4 + 0.3 * X[:, 0] + 0.5 * wave(N, 24))) * np.where(AFTER, factor, 1)
    assert delay(KLD().update_many(X, y), AT) < 20


def test_it_starts_after_32_rows():
    values = rng(0).normal(size=60) + 20 * (np.arange(60) >= 34)
    [drift] = KLD().update_many(values)
    assert (drift.onset, drift.index < 34 + 10) == (34, True)


ROWS = np.arange(30_000.0)
CURVES = {
    "a parabola": ROWS**2 / 1e4,
    "a root": ROWS**0.5,
    "growth": np.exp(ROWS / 1e4),
    "decay": np.exp(-ROWS / 5000),
    "a slow wave": np.sin(ROWS / 3000),
    "a quick wave": np.sin(ROWS / 30),
}


@pytest.mark.parametrize("name", CURVES)
def test_a_curve_with_no_noise_is_normal_and_its_faults_are_not(name):
    curve, detector = CURVES[name], KLD()
    assert detector.update_many(curve[:25_000]) == []
    rest, spread = curve[25_000:25_100], curve[20_000:25_000].std()
    for fault in (np.full(100, rest[0]), rest + 2 * spread, rest + rng(0).normal(0, spread, 100)):
        assert delay(copy.deepcopy(detector).update_many(fault), 25_000) < 20


@pytest.mark.parametrize(("period", "noise"), [(300, 0), (300, 3), (1000, 10)])
def test_a_sawtooth_is_a_cycle_after_a_few_teeth(period, noise):
    teeth, detector = ROWS % period + rng(0).normal(0, noise, len(ROWS)), KLD()
    assert all(drift.index < 5 * period for drift in detector.update_many(teeth[: 20 * period]))
    without_its_fall = period + teeth[20 * period :][:100]
    assert delay(detector.update_many(without_its_fall), 20 * period) < 20

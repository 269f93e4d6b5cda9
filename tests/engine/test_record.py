"""What joins the record, and so becomes normal, and what does not."""

import numpy as np
import pandas as pd
import pytest
from helpers import delay, indices, rng, slow

from river_kld import KLD
from river_kld.engine import record
from river_kld.engine.state import BETS, new_channels


def measured(outcomes):
    records = new_channels(1, 0)["record"]
    weights = np.tile(np.float32([[0.95], [1.05]]), (1, 1, BETS))
    record.measure_bets(records, weights, outcomes[None], record.FOR_COLUMNS)
    return records


@pytest.mark.parametrize("stay", [0.5, 0.8, 0.9])
def test_the_exponent_is_about_one_over_the_long_run_variance(stay):
    chains = (rng(0).random((20, 8192)) > stay).cumsum(axis=1) % 2
    exponents = [measured(chain)["exponents"][0, 0] for chain in chains]
    assert 0.75 < np.median(exponents) * stay / (1 - stay) < 1.1


@pytest.mark.parametrize(("n_rows", "is_kept"), [(500, False), (5000, True)])
def test_what_many_rows_have_shown_is_kept_and_halves(n_rows, is_kept):
    records = measured((rng(0).random(n_rows) > 0.95).cumsum() % 2)
    exponent = records["exponents"][0, 0]
    assert exponent < 0.2
    record.age(records, 1 << 15)
    assert records["exponents"][0, 0] == pytest.approx(2 * exponent if is_kept else 1)


def test_a_pair_is_as_wary_as_either_of_its_columns():
    X = np.column_stack([slow(rng(0), 1030, 0.9), rng(1).normal(size=(1030, 2))])
    (detector := KLD()).update_many(X)
    pairs = detector._engine.state.features.pairs
    assert pairs["account"]["is_tempered"].tolist() == (pairs["pair"][:, 0] == 0).tolist()


def test_a_burst_is_reported_once_and_a_larger_or_longer_one_again():
    values = rng(0).normal(size=7000)
    bursts = {1000: (10, 12), 2000: (10, 12), 3000: (10, 12), 4000: (40, 12), 5000: (10, 200)}
    for start, (size, length) in bursts.items():
        values[start : start + length] += size
    drifts = KLD().update_many(values)
    assert [delay(drifts, start) < 100 for start in bursts] == [True, False, False, True, True]


@pytest.mark.parametrize("rho", [0, 0.8])
def test_no_number_of_lasting_changes_dulls_it(rho):
    levels = np.cumsum(rng(0).choice([-8, 8], 60))
    drifts = KLD().update_many(np.repeat(levels, 300) + slow(rng(1), 18_000, rho))
    delays = [delay(drifts, at) for at in range(300, 18_000, 300)]
    assert max(delays) <= 30
    assert np.median(delays[-20:]) <= np.median(delays[:20]) + 2


def sessions(random, n, mean):
    return np.repeat(np.arange(n), random.geometric(1 / mean, n))[:n]


def a_valve(random, n):
    states = np.repeat(np.arange(n) % 2, random.integers(20, 90, n))[:n]
    return (states + random.normal(0, 0.05, n),)


def recurring_gaps(random, n):
    X = random.normal(size=(n, 3))
    X[(random.random(n) < 0.05)[sessions(random, n, 15)], 0] = np.nan
    return (X,)


def office_hours(random, n):
    times = pd.date_range("2024-01-01", periods=n, freq="5min", tz="Europe/Paris")
    is_open = (times.hour >= 8) & (times.hour < 18) & (times.day_of_week < 5)
    return (pd.DataFrame({"time": times, "calls": random.poisson(np.where(is_open, 30, 0.1))}),)


def the_calendar(random, n):
    times = pd.Timestamp("2024-01-01") + pd.to_timedelta(random.exponential(90, n).cumsum(), "s")
    parts = {"hour": times.hour, "day": times.day_name(), "weekend": times.day_of_week > 4}
    return (pd.DataFrame({"time": times, **parts, "x": random.normal(size=n)}),)


def closed_at_weekends(random, n):
    times = pd.date_range("2024-01-01", periods=n, freq="1min")
    prices = np.where(times.day_of_week > 4, np.nan, random.normal(size=n))
    return (pd.DataFrame({"time": times, "price": prices}),)


def classes_in_runs(random, n):
    y = random.integers(4, size=n)[sessions(random, n, 150)]
    return random.normal(size=(n, 4)) + random.normal(0, 1.5, (4, 4))[y], y


def frauds_in_runs(random, n):
    y = (random.random(n) < 0.005)[sessions(random, n, 4)]
    return random.normal(size=(n, 4)) + y[:, None], y


HABITS = a_valve, recurring_gaps, office_hours, the_calendar, closed_at_weekends


@pytest.mark.parametrize("habit", [*HABITS, classes_in_runs, frauds_in_runs])
def test_what_a_stream_does_all_the_time_becomes_normal(habit):
    alarms = np.array(indices(KLD().update_many(*habit(rng(5), 75_000))))
    assert np.sum(alarms < 25_000) <= 20
    assert np.sum(alarms >= 25_000) <= 4


def test_a_column_that_leaves_its_schedule_is_reported():
    [table] = the_calendar(rng(6), 30_000)
    table.loc[29_900:, "weekend"] = ~table["weekend"][29_900:]
    drifts = KLD().update_many(table)
    assert delay([each for each in drifts if "weekend" in each.features], 29_900) <= 10


def test_a_busy_night_is_reported_though_the_day_is_busier():
    [table] = office_hours(rng(7), 12_100)  # The last rows are just after a Monday's midnight.
    [night] = office_hours(rng(7), 12_150)
    night.loc[12_100:, "calls"] = rng(8).poisson(15, 50)
    (detector := KLD()).update_many(table)
    assert delay(detector.update_many(night[12_100:]), 12_100) <= 15

"""What an alarm says."""

import dataclasses
import datetime
import json
import pickle
import re

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import error_step, one_by_one, rng, slow, wave

from river_kld import KLD, Drift, Region, datasets


def payments(n=8000, at=6000):
    random = rng(1)
    frame = pd.DataFrame({"amount": random.exponential(130, n), "age": random.integers(18, 80, n)})
    frame["country"] = random.choice(["FR", "DE", "PL"], n)
    risk = np.where((np.arange(n) >= at) & (frame.amount > 212), 0.5, 0.02)
    return frame, np.where(random.random(n) < risk, "fraud", "fine")


def test_names_the_feature_region_and_label_with_true_counts():
    frame, y = payments()
    [drift] = KLD().update_many(frame, y)
    region = drift.regions[0]
    assert (drift.kind, next(iter(drift.features))) == ("concept", "amount")
    # The onset cannot be known more closely than by the first frauds that the change brought.
    frauds = 6000 + np.flatnonzero(((y == "fraud") & (frame.amount > 212))[6000:])
    assert 5970 < drift.onset <= frauds[1]
    assert sum(drift.features.values()) == pytest.approx(1)
    assert 150 < float(region.where.removeprefix("amount > ")) < 280
    assert f"where {region.where}, P(fraud) went from 0.0" in str(drift)

    inside, rows = frame.eval(region.where).to_numpy(), np.arange(len(y))
    before = y[inside & (drift.onset - 1000 <= rows) & (rows < drift.onset)]
    after = y[inside & (drift.onset <= rows) & (rows <= drift.index)]
    assert (region.n_before, region.n_after) == (len(before), len(after))
    assert region.before["fraud"] == pytest.approx(np.mean(before == "fraud"))
    assert region.after["fraud"] == pytest.approx(np.mean(after == "fraud"))


CAUSES = {"checkerboard": {0, 1}, "local": {2, 3}, "regression": {1}, "mean_shift": {2}}
CAUSES |= {"spread": {1}, "correlation": {0, 1}, "one_of_thirty": {17}, "stuck_sensor": {3}}


@pytest.mark.parametrize("family", CAUSES)
def test_ranks_a_true_cause_first(family):
    drifts = KLD().update_many(*datasets.Synthetic(family, 6000, 5, seed=2).arrays())
    assert sum(next(iter(drift.features)) in CAUSES[family] for drift in drifts) >= 3
    assert np.median([abs(d.onset - round(d.onset / 6000) * 6000) for d in drifts]) < 60
    for drift in drifts:
        assert list(drift.features.values()) == sorted(drift.features.values(), reverse=True)
        assert json.loads(json.dumps(drift.to_dict(), allow_nan=False)) == drift.to_dict()


@pytest.mark.parametrize("family", ["checkerboard", "categorical", "local"])
def test_labels_that_flip_both_ways_still_show_in_the_region(family):
    for drift in KLD().update_many(*datasets.Synthetic(family, 8000, 3, seed=2).arrays()):
        region = drift.regions[0]
        assert region.after[region.risen] - region.before[region.risen] > 0.15


@pytest.mark.parametrize("separation", [0, 0.5, 1.5])
def test_a_change_of_class_balance_blames_no_feature(separation):
    y = error_step(8000, 5000, 0.1, 0.5)
    [drift] = KLD().update_many(rng(1).normal(size=(8000, 3)) + separation * y[:, None], y)
    assert (drift.features, drift.balance_only) == ({}, True)
    assert "only the class balance moved, P(y = True) went from 0.1" in str(drift)


def test_a_value_is_described_in_its_own_units():
    [drift] = KLD().update_many(1e9 + rng(0).normal(size=3000) + 4 * (np.arange(3000) >= 2000))
    assert (drift.kind, drift.onset) == ("value", 2000)
    assert drift.regions[0].where.startswith("value > 100000000")
    assert drift.divergence > 1


def test_a_drift_is_frozen_hashable_and_reads_as_a_sentence():
    region = Region(
        "amount > 212", {"fraud": 0.02, "ok": 0.98}, {"fraud": 0.25, "ok": 0.75}, 900, 40
    )
    drift = Drift(10_140, "concept", 10_005, 0.1, {"amount": 1.0}, (region,))
    assert str(drift) == (
        "Concept drift at row 10,140, since about row 10,005: "
        "where amount > 212, P(fraud) went from 0.02 to 0.25 (10 of 40 rows)."
    )
    assert len({drift, dataclasses.replace(drift)}) == 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        drift.index = 0


def broken_orders(n=4000, at=3000):
    random = rng(2)
    frame = pd.DataFrame({"amount": random.uniform(5, 90, n), "age": random.normal(40, 9, n)})
    frame["shop"], frame["country"] = random.choice(list("ABC"), n), random.choice(["FR", "DE"], n)
    y = (frame.amount > 50) ^ (random.random(n) < 0.05)
    frame.loc[at:, "amount"] *= 100
    frame.loc[at:, "shop"], frame.loc[at:, "country"] = frame.shop.str.lower(), None
    return frame, y


KINDS = {"amount": "scale", "shop": "new categories", "country": "missing"}


def test_one_alarm_names_every_broken_column_and_none_is_named_again():
    [drift] = KLD().update_many(broken_orders()[0])
    assert {column.name: column.kind for column in drift.columns} == KINDS
    assert list(drift.features) == [column.name for column in drift.columns]
    clauses = str(drift).partition("row 3,000: ")[2].split("; ")
    assert [clause.split()[0] for clause in clauses] == list(drift.features)


def test_a_concept_alarm_lists_the_broken_inputs():
    [drift] = KLD().update_many(*broken_orders())
    assert drift.kind == "concept"
    assert {column.name: column.kind for column in drift.columns} == KINDS
    assert "amount is about 100 times larger" in str(drift)


@pytest.mark.parametrize("seed", range(8))
def test_values_that_are_all_new_have_an_exact_onset_and_a_share_of_one(seed):
    values = np.r_[rng(seed).integers(2, size=1000), rng(seed).integers(4, 8, 1000)]
    drift = KLD().update_many(values)[0]
    [region], [column] = drift.regions, drift.columns
    assert (drift.onset, region.before["inside"], region.after["inside"]) == (1000, 0, 1)
    assert column.kind == "shift"


def test_a_column_is_compared_with_its_rows_since_its_own_alarm():
    X = rng(3).normal(size=(3000, 2))
    X[2000:, 0] += 5
    X[2200:, 1] += 5
    assert [[c.name for c in d.columns] for d in KLD().update_many(X)] == [[0], [1]]


def test_on_a_cycle_the_change_is_from_what_was_expected_at_that_phase():
    values = 50 + 20 * wave(3000, 100) + rng(4).normal(size=3000)
    values[2522:] -= 10  # At the top of the cycle, so still above the median of all rows.
    drift = next(each for each in KLD().update_many(values) if each.index >= 2522)
    pattern = r"from an expected median of ([\d.]+) to ([\d.]+), with .* below"
    before, after = map(float, re.search(pattern, str(drift)).groups())
    assert (before, after) == pytest.approx((70, 60), abs=1.5)


def test_a_late_alarm_keeps_its_direction_and_takes_no_changed_row_for_before():
    drifts = []
    for seed in range(6):
        errors = error_step(45_000, 30_000, 0.3, 0.35, seed)
        drifts += KLD(1e7, mode="up").update_many(errors)
        assert not KLD(1e7, mode="down").update_many(errors)
    assert [drift.index > 30_000 for drift in drifts] == [True] * 6
    assert all(region.n_before > 80 for drift in drifts for region in drift.regions)
    assert any(drift.regions == () for drift in drifts)


@pytest.mark.parametrize("family", datasets.FAMILIES)
def test_a_sentence_leads_with_the_first_feature_and_counts_its_rows(family):
    for drift in KLD().update_many(*datasets.Synthetic(family, 4000, 3, seed=3).arrays()):
        told = str(drift).partition(": ")[2]
        assert re.findall(r"x\[(\d+)\]", told)[:1] == [str(name) for name in drift.features][:1]
        assert len(re.findall("went from", told)) <= len(re.findall(r"\d of [\d,]+ rows?\)", told))
        assert not re.search(r"\d\.\d{6}", told)
        if drift.kind == "features":
            columns = [set(re.findall(r"x\[\d+\]", region.where)) for region in drift.regions]
            assert sum(map(len, columns)) == len(set().union(*columns))


def test_a_local_change_or_a_rotation_is_not_called_a_change_of_balance():
    drifts = []
    for seed in range(10):
        X, after = rng(seed).random((5400, 3)), np.arange(5400) >= 5000
        risk = np.where(after & (X[:, 1] > 0.7), 0.25, 0.03)
        drifts += KLD().update_many(X, rng(seed + 10).random(5400) < risk)
        drifts += KLD().update_many(X, (26 * X[:, 0] + after).astype(int) % 26)
    assert len(drifts) >= 20
    assert not any(drift.balance_only for drift in drifts)
    vague = Drift(9, "concept", regions=(Region("everywhere", {1: 0.1}, {1: 0.5}, 90, 10),))
    assert "the place is not yet known" in str(vague)


def test_swings_of_other_columns_are_not_listed():
    others = 0
    for seed in range(20):
        X = slow(rng(seed), (3050, 5), 0.95)
        X[3000:, 0] = np.nan
        others += len(KLD().update_many(X)[-1].columns) - 1
    assert others <= 2


TIMES = pd.date_range("2024-10-26 09:55", periods=1200, freq="min", tz="Europe/Paris")
STEP = rng(5).normal(size=1200) + 30 * (np.arange(1200) >= 1030)  # As clocks have just gone back.
DATED = {
    "column": lambda t: pd.DataFrame({"at": t, "v": STEP}),
    "index": lambda t: pd.DataFrame({"v": STEP}, index=t),
    "series": lambda t: pd.Series(STEP, index=t),
    "polars": lambda t: pl.DataFrame({"at": list(t.to_pydatetime()), "v": STEP}),
    "dicts": lambda t: [{"at": at, "v": v} for at, v in zip(t.to_pydatetime(), STEP)],
    "text": lambda t: [{"at": at.isoformat(), "v": v} for at, v in zip(t, STEP)],
}


@pytest.mark.parametrize("form", DATED)
@pytest.mark.parametrize("times", [TIMES, TIMES.tz_convert("UTC"), TIMES.tz_convert(None)])
def test_an_alarm_says_when_in_the_rows_own_zone(form, times):
    data, detector = DATED[form](times), KLD()
    detector.update_many(data[:1031])
    detector = pickle.loads(pickle.dumps(detector))
    [drift] = detector.update_many(data[1031:])
    plain = json.loads(json.dumps(drift.to_dict()))
    assert plain["onset_time"] == times[1030].isoformat()
    assert plain["time"] == times[drift.index].isoformat()
    assert isinstance(drift.time, datetime.datetime)
    assert pickle.loads(pickle.dumps(detector)).last_drift == drift


def test_an_alarm_without_details_says_no_more_than_when():
    assert str(Drift(9, "concept", 5)) == "Concept drift at row 9, since about row 5."


def test_rows_without_a_time_give_none():
    [drift] = one_by_one(KLD(), STEP)
    assert (drift.time, drift.onset_time, drift.to_dict()["time"]) == (None, None, None)


def awkward_column(random, n):
    z, rows = random.normal(size=n), np.arange(n)
    kinds = [z, np.exp(3 * z), z.round(), 0 * z, 20 * np.sin(rows / 4) + z, z.cumsum(), 1e200 * z]
    kinds += [np.where(z > -1, np.nan, z), 1e9 + z / 1e4, 1e-200 * z, np.full(n, np.nan)]
    kinds += [np.array([f"c{code}" for code in random.integers(size, size=n)]) for size in (3, 400)]
    return kinds[random.integers(len(kinds))].astype(object)


@pytest.mark.parametrize("seed", range(25))
def test_any_column_may_turn_into_any_other(seed):
    random = rng(seed)
    X = np.array([np.r_[awkward_column(random, 300), awkward_column(random, 100)] for _ in "abc"]).T
    y = random.random(400) < np.arange(400) / 400
    detector = KLD(100, watch="both")
    drifts = detector.update_many(X, y)
    assert drifts
    for found in [*drifts, detector.diff(X, y)]:
        assert "nan" not in json.dumps(found.to_dict(), allow_nan=False) + str(found)

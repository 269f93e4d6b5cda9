"""What an alarm says."""

import dataclasses
import json

import numpy as np
import pandas as pd
import pytest
from helpers import error_step, rng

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
    region = Region("amount > 212", {"fraud": 0.02, "ok": 0.98}, {"fraud": 0.31, "ok": 0.69}, 9, 4)
    drift = Drift(10_140, "concept", 10_005, 0.1, {"amount": 1.0}, (region,))
    assert str(drift) == (
        "Concept drift at row 10,140, since about row 10,005: "
        "where amount > 212, P(fraud) went from 0.02 to 0.31."
    )
    assert len({drift, dataclasses.replace(drift)}) == 1
    with pytest.raises(dataclasses.FrozenInstanceError):
        drift.index = 0

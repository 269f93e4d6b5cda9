"""Stored detectors and wrappers go on where they stopped.

The files in `checkpoints/` were written by earlier releases, and must never be written again.
`python tests/test_checkpoints.py` adds the missing ones for the current format.
"""

import copy
import datetime
import functools
import io
import math
import os
import pickle
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from helpers import Mean, Tally, delay, dicts, error_step, reversal, rng, state
from scipy.signal import lfilter

import river_kld
from river_kld import (
    ACDDM,
    EDDM,
    KLD,
    ClassicKLD,
    Monitor,
    RetrainingClassifier,
    RetrainingRegressor,
)
from river_kld.checkpoint.arrays import opened
from river_kld.checkpoint.arrays import stored as as_stored
from river_kld.checkpoint.base import FORMAT
from river_kld.retraining.pool import SHORT_MEMORY
from river_kld.rows.window import CLOCK

FOLDER = Path(__file__).with_name("checkpoints")
N, FIRST, STORED_AT, SECOND = 1200, 400, 703, 900
SETTLED, LATER = 1203, 3000
VERSIONS = range(1, FORMAT + 1)
pytestmark = pytest.mark.filterwarnings("ignore:`ignore` names 'id'")


def rows():
    X, y = reversal(N, FIRST, n_features=2)
    y[SECOND:] ^= 1
    extras = ({"shop": "abc"[row % 3], "note": None} for row in range(N))
    return [(x | extra, label) for x, extra, label in zip(dicts(X), extras, y.tolist())]


def bits():
    errors = error_step(N, FIRST, 0.15, 0.9)
    errors[FIRST + 40 : SECOND] = error_step(N, N, 0.15, seed=1)[FIRST + 40 : SECOND]
    return [(error,) for error in errors.tolist()]


CASES = {
    "eddm": (lambda: EDDM(warm_start=10, beta=0.8), bits),
    "acddm": (lambda: ACDDM(warm_start=50, alpha=0.7), bits),
    "kld_value": (lambda: KLD(50_000, mode="up"), bits),
    "kld_rows": (lambda: KLD(watch="both", ignore=["id"]), rows),
    "classic": (lambda: ClassicKLD(50, bins=2, mode="up", history=20), rows),
    "monitor": (lambda: Monitor(KLD(watch="concept")), rows),
    "wrapper": (lambda: RetrainingClassifier(Tally()), rows),
}


def numbers(changed):
    return [(value,) for value in (rng(1).normal(size=LATER) + 4 * changed).tolist()]


def slow_numbers(changed):
    values = lfilter([0.44], [1, -0.9], rng(2).normal(size=LATER)) + 20 * changed
    return [(value,) for value in values.tolist()]


def errors(changed):
    return [(error,) for error in (rng(3).random(LATER) < 0.1 + 0.8 * changed).tolist()]


def unlabelled(changed):
    X, shops = rng(4).normal(size=(LATER, 2)), rng(5).choice(list("abc"), LATER).tolist()
    X[:, 1] += 4 * changed
    return [(x | {"shop": shop},) for x, shop in zip(dicts(X), shops)]


def embedding(changed):
    X = rng(8).normal(size=(LATER, 8)) + rng(9).normal(size=(LATER, 1))
    return [(x,) for x in dicts(X + np.outer(changed, [1.5, -1.5] * 4))]


def dated(changed):
    """Format 1 read dates in text as categories."""
    days = (datetime.date(2024, 1, 1) + datetime.timedelta(row % 5) for row in range(LATER))
    return [(x | {"day": str(day)},) for (x,), day in zip(unlabelled(changed), days)]


def zoned(changed):
    start = datetime.datetime(2024, 3, 1, tzinfo=datetime.timezone(datetime.timedelta(hours=2)))
    times = (start + datetime.timedelta(seconds=row) for row in range(LATER))
    early = np.arange(LATER) < 600  # So that it is stored with an alarm.
    return [(x | {"time": time},) for (x,), time in zip(unlabelled(changed | early), times)]


def texts(changed):
    """Up to format 4, all of these were categories."""
    random = rng(10)
    ages = (random.normal(40, 9, LATER) + 25 * changed).round().astype(int).astype(str).tolist()
    codes, shops = (random.choice(each, LATER).tolist() for each in (["1", "2", "07"], ["a", ""]))
    return [
        ({"age": age * (row % 13 > 0), "code": code, "shop": shop},)
        for row, (age, code, shop) in enumerate(zip(ages, codes, shops))
    ]


def text_labels(changed):
    return [(x, f"{y:.1f}") for x, y in quantities(changed)]


def classes(changed):
    X, y = reversal(LATER, LATER, n_features=2)
    return list(zip(dicts(X), np.where(y ^ changed, "yes", "no").tolist()))


def quantities(changed):
    X = rng(6).normal(size=(LATER, 2))
    y = X[:, 0] + rng(7).normal(0, 0.3, LATER) + 3 * changed
    return list(zip(dicts(X), y.tolist()))


# Each is stored by a default KLD after SETTLED rows, and takes a flag for each changed row.
STEADY = {
    each.__name__: each
    for each in (numbers, slow_numbers, errors, unlabelled, dated, classes, quantities)
}
STEADY |= {"embedding": embedding, "zoned": zoned, "texts": texts, "text_labels": text_labels}
FIRST_VERSIONS = {"embedding": 3, "zoned": 4}
STORED = [(name, v) for name in STEADY for v in VERSIONS if v >= FIRST_VERSIONS.get(name, 1)]


def stored(name, version):
    return pickle.loads((FOLDER / f"v{version}" / f"{name}.pickle").read_bytes())


def settled(name):
    feed(detector := KLD(), STEADY[name](np.zeros(LATER, bool))[:SETTLED])
    return detector


def feed(subject, samples):
    """What a user can see after each sample."""
    detector, seen = getattr(subject, "detector", subject), []
    for sample in samples:
        predicted = subject.predict_one(sample[0]) if hasattr(subject, "predict_one") else None
        (subject.update if subject is detector else subject.learn_one)(*sample)
        seen.append((detector.last_drift, detector.statistic, detector.warning_detected, predicted))
    return seen


def stopped_at(name, row):
    make, samples = CASES[name]
    feed(subject := make(), samples()[:row])
    return subject


class PublicOnly(pickle.Unpickler):
    def find_class(self, module, name):
        assert module == "helpers" or name in river_kld.__all__ or name == "bytearray", name
        return super().find_class(module, name)


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("row", [0, 60, 128, FIRST + 3, STORED_AT])
def test_resumes_exactly_from_plain_data(name, row):
    original, rest = stopped_at(name, row), CASES[name][1]()[row:]
    restored = PublicOnly(io.BytesIO(pickle.dumps(original))).load()
    assert feed(restored, rest) == feed(original, rest)


def test_resumes_in_another_process_under_another_hash_seed():
    subjects = {name: stopped_at(name, STORED_AT) for name in CASES}
    assert subjects["wrapper"].is_racing
    code = (
        "import pickle, sys; from test_checkpoints import CASES, STORED_AT, feed\n"
        "subjects = pickle.load(sys.stdin.buffer)\n"
        "seen = {name: feed(s, CASES[name][1]()[STORED_AT:]) for name, s in subjects.items()}\n"
        "pickle.dump(seen, sys.stdout.buffer)"
    )
    environment = os.environ | {"PYTHONHASHSEED": "12345", "PYTHONPATH": str(FOLDER.parent)}
    command, stored = [sys.executable, "-c", code], pickle.dumps(subjects)
    output = subprocess.check_output(command, input=stored, env=environment)
    expected = {name: feed(s, CASES[name][1]()[STORED_AT:]) for name, s in subjects.items()}
    assert pickle.loads(output) == expected


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("version", VERSIONS)
def test_every_released_format_opens_whole_and_goes_on(name, version):
    subject = stored(name, version)
    detector, (make, samples) = getattr(subject, "detector", subject), CASES[name]
    assert repr(subject) == repr(make())
    assert state(detector)["state"]["rows"] == STORED_AT
    assert FIRST <= detector.last_drift.index < STORED_AT
    alarms = {seen[0].index for seen in feed(subject, samples()[STORED_AT:])}
    assert any(SECOND <= row < SECOND + 120 for row in alarms)


@pytest.mark.parametrize(("name", "version"), STORED)
def test_a_stored_detector_finds_a_change_that_starts_on_its_next_row(name, version):
    # A detector that had lost its rows would never know that these are any different.
    changed = STEADY[name](np.arange(LATER) >= SETTLED)[SETTLED : SETTLED + 100]
    drift = feed(stored(name, version), changed)[-1][0]
    assert SETTLED <= drift.index < SETTLED + 100
    assert abs(drift.onset - SETTLED) <= 10


@pytest.mark.parametrize(("name", "version"), STORED)
def test_opening_a_stored_detector_raises_no_alarm(name, version):
    unchanged = STEADY[name](np.zeros(LATER, bool))[SETTLED:]
    detector = stored(name, version)
    last = detector.last_drift
    assert feed(detector, unchanged)[-1][0] == last


@pytest.mark.parametrize("version", VERSIONS)
def test_a_stored_wrapper_keeps_its_models_and_its_race(version):
    wrapper = stored("wrapper", version)
    assert wrapper.is_racing
    assert wrapper.drifts == [wrapper.detector.last_drift]
    assert [wrapper.predict_one({"a": a}) for a in (0.1, 0.9)] == [1, 0]
    kept = state(wrapper)["state"]
    assert (len(kept["buffer"]), len(kept["team"]["stored"])) == (STORED_AT, 1)
    racers = kept["team"]["race"]["racers"]
    assert racers[-1]["age"] == STORED_AT - wrapper.drifts[0].onset
    assert any(racer["model"] is wrapper.model for racer in racers)


@pytest.mark.parametrize("version", VERSIONS)
def test_a_stored_detector_keeps_the_names_of_categories(version):
    rows = [(x | {"shop": "a"},) for (x,) in unlabelled(np.zeros(LATER, bool))[SETTLED:][:100]]
    detector = stored("unlabelled", version)
    assert sorted(state(detector)["state"]["codebook"]["categories"]["shop"]) == ["a", "b", "c"]
    assert "shop is stuck at 'a'" in str(feed(detector, rows)[-1][0])


@pytest.mark.parametrize("name", ["kld_value", "kld_rows", "monitor", *STEADY])
def test_the_current_format_is_stored_under_the_names_it_was_released_with(name):
    path = FOLDER / f"v{FORMAT}" / f"{name}.pickle"
    assert keys_of(state(stored(name, FORMAT))) == keys_of(AsPlainData(path).load())


class Raw(dict):
    def __setstate__(self, stored):
        self.update(stored)


class AsPlainData(pickle.Unpickler):
    def __init__(self, path):
        super().__init__(io.BytesIO(path.read_bytes()))

    def find_class(self, module, name):
        return Raw


def keys_of(data):
    data = state(data) if isinstance(data, KLD) else data
    if isinstance(data, dict):  # The engine's cache may change freely.
        return {key: keys_of(value) for key, value in data.items() if key != "cache"}


def test_format_1_keeps_the_buffered_rows_in_their_places():
    old = AsPlainData(FOLDER / "v1" / "classes.pickle").load()["state"]["concept"]["history"]
    rows = np.frombuffer(old["data"]).reshape(-1, old["width"])
    kept = state(stored("classes", 1))["state"]["engine"]["concept"]["buffer"]
    assert len(rows) == SETTLED
    assert (np.delete(opened(kept, "rows"), CLOCK, axis=1) == rows).all()


@pytest.mark.parametrize("version", range(2, 6))
def test_formats_2_to_5_keep_their_rows_and_onsets(version):
    old = AsPlainData(FOLDER / f"v{version}" / "kld_rows.pickle").load()["state"]["engine"]
    new = state(stored("kld_rows", version))["state"]["engine"]
    for name in ("features", "concept"):
        assert new[name]["buffer"] == old[name]["history"]["values"]
    assert new["concept"]["channels"]["onsets"] == old["concept"]["model"]["target.onsets"]


def weekly(n=60_000):
    """Orders each minute, with a daily cycle and quiet weekends. A week outruns the buffer."""
    times = pd.date_range("2024-01-01", periods=n, freq="min")
    expected = 10 * np.sin(np.arange(n) * np.pi / 720) - 8 * (times.day_of_week > 4)
    return pd.DataFrame({"time": times, "orders": (expected + rng(11).normal(size=n)).round(2)})


WEEKLY_STORED_AT = 34_000  # On a Wednesday.


@pytest.mark.parametrize("version", range(5, FORMAT + 1))
def test_a_stored_detector_keeps_its_daily_and_weekly_cycles(version):
    detector, rest = stored("weekly", version), weekly()[WEEKLY_STORED_AT:]
    stepped = rest[:200].assign(orders=rest["orders"][:200] + 2)
    assert delay(copy.deepcopy(detector).update_many(stepped), WEEKLY_STORED_AT) < 30
    # Format 5 has no record of the weekend's sharp start, and reports it as its own release did.
    assert len(detector.update_many(rest)) <= (2 if version == 5 else 0)


def test_a_stored_alarm_keeps_its_columns_and_times():
    drift = stored("zoned", 4).last_drift
    assert [(column.name, column.kind) for column in drift.columns] == [("b", "shift")]
    assert (
        drift.onset_time.isoformat()
        == zoned(np.zeros(LATER, bool))[drift.onset][0]["time"].isoformat()
    )


@pytest.mark.parametrize("version", VERSIONS)
def test_stored_numerals_become_numbers_and_short_codes_stay_categories(version):
    detector = stored("texts", version)
    named = state(detector)["state"]["codebook"]["categories"]
    assert "age" not in named
    assert version > 4 or sorted(named["code"]) == ["07", "1", "2"]
    drift = feed(detector, texts(np.ones(LATER, bool))[SETTLED:][:40])[-1][0]
    assert [(column.name, column.kind) for column in drift.columns] == [("age", "shift")]


@pytest.mark.parametrize("version", VERSIONS)
def test_a_stored_detector_compares_text_as_it_has_read_it(version):
    assert not stored("texts", version).diff([x for (x,) in texts(np.zeros(LATER, bool))])


def test_a_classic_detector_that_took_numerals_as_categories_goes_on_as_it_would_have():
    """Its file also holds the divergence and the statistic that format 4's release ended with."""
    detector, expected = stored("classic_texts", 4)
    feed(detector, texts(np.zeros(LATER, bool))[SETTLED:])
    assert (detector.divergence, detector.statistic) == pytest.approx(expected)


def racing_regressor():
    """With an attribute of the user's, short memories, and predictions that wait for labels."""
    wrapper = RetrainingRegressor(Mean(), KLD(1e15, min_divergence=9))
    wrapper.owner = "billing"
    for row in range(20, STORED_AT):
        wrapper.predict_one({"a": float(row)})
        wrapper.learn_one({"a": row - 20.0}, 1 + math.sin(row / 20))
    return wrapper


def test_a_stored_race_keeps_its_vote():
    wrapper = stored("racing_regressor", 5)
    team = state(wrapper)["state"]["team"]
    assert wrapper.owner == "billing"
    assert len(team["pending"]["predictions"]) == 20
    assert team["race"]["racers"][-1]["lane"] == SHORT_MEMORY
    for row in range(STORED_AT, STORED_AT + 20):
        wrapper.learn_one({"a": row - 20.0}, 1 + math.sin(row / 20))
    assert state(wrapper)["state"]["team"]["pending"]["predictions"] == {}
    assert 0 <= wrapper.predict_one({"a": 0.5}) <= 2


def reopened(plain):
    (detector := KLD()).__setstate__(plain)
    return detector


def as_of_another_engine(detector):
    plain = state(detector)
    plain["state"]["engine"]["cache"] = {"seal": 0, "tables": {}, "capacities": ()}
    return plain


@pytest.mark.parametrize("name", STEADY)
def test_another_engines_tables_are_fitted_again(name):
    plain = as_of_another_engine(settled(name))
    last, quiet = reopened(plain).last_drift, STEADY[name](np.zeros(LATER, bool))[SETTLED:]
    assert feed(reopened(plain), quiet)[-1][0] == last
    changed = STEADY[name](np.arange(LATER) >= SETTLED)[SETTLED : SETTLED + 100]
    assert abs(feed(reopened(plain), changed)[-1][0].onset - SETTLED) <= 10


@pytest.mark.parametrize("row", [1, 31, 32, 33, 100, *range(FIRST, FIRST + 24, 2), STORED_AT])
@pytest.mark.parametrize("name", ["kld_value", "kld_rows"])
def test_tables_can_be_fitted_again_at_any_row(name, row):
    original = stopped_at(name, row)
    detector = reopened(as_of_another_engine(original))
    assert (detector.last_drift, detector.drift_detected) == (
        original.last_drift,
        original.drift_detected,
    )
    alarms = {seen[0].index for seen in feed(detector, CASES[name][1]()[row:]) if seen[0]}
    assert any(SECOND <= each < SECOND + 120 for each in alarms)


@pytest.mark.parametrize("n_rows", [150, 3000])
def test_a_change_that_the_last_engine_let_pass_raises_no_alarm_on_opening(n_rows):
    values = rng(13).normal(size=n_rows + 20)
    values[n_rows - 60 : n_rows - 10] += 3
    (lenient := KLD(min_divergence=100, memory=False)).update_many(values[:n_rows])
    plain = as_of_another_engine(lenient)
    plain["parameters"] |= {"min_divergence": 0, "memory": "auto"}
    assert lenient.last_drift is None
    assert reopened(plain).update_many(values[n_rows:]) == []


def test_what_has_left_the_buffer_outlives_the_tables():
    values = rng(12).normal(size=20_000)
    values[[*range(1000, 1012), *range(19_000, 19_012)]] = np.nan
    assert len((detector := KLD()).update_many(values[:18_000])) == 1
    assert reopened(as_of_another_engine(detector)).update_many(values[18_000:]) == []


def test_damaged_tables_are_fitted_again():
    plain = state(stopped_at("kld_rows", 380))
    tables = plain["state"]["engine"]["cache"]["tables"]
    tables["inputs"] = tables["inputs"][0], b"\x7f" * len(tables["inputs"][1])
    assert abs(feed(reopened(plain), rows()[380:450])[-1][0].onset - FIRST) <= 3


def filled(array, value):
    return as_stored(np.full_like(opened(array, "array"), value))


DAMAGE = {
    "the buffer of its concept should have": ("concept.buffer", lambda a: (*a[:2], a[2][:-8])),
    "the buffer of its features has": ("features.buffer", lambda a: as_stored(np.zeros((9, 2)))),
    "its onsets are out of range": ("features.channels.onsets", lambda a: filled(a, 10**6)),
    "its cycles are out of range": ("features.channels.slots", lambda a: filled(a, 10**6)),
}


@pytest.mark.parametrize("message", DAMAGE)
def test_a_damaged_checkpoint_is_refused(message):
    plain, (path, edit) = as_of_another_engine(stopped_at("kld_rows", 380)), DAMAGE[message]
    *parents, key = path.split(".")
    part = functools.reduce(dict.get, parents, plain["state"]["engine"])
    part[key] = edit(part[key])
    with pytest.raises(ValueError, match=f"checkpoint is damaged: {message}"):
        reopened(plain)


@pytest.mark.parametrize("name", CASES)
def test_a_newer_format_is_refused(name):
    subject = CASES[name][0]()
    with pytest.raises(ValueError, match=r"newer river_kld.*Upgrade"):
        subject.__setstate__(state(subject) | {"format": FORMAT + 1})


if __name__ == "__main__":
    for case in CASES | STEADY:
        path = FOLDER / f"v{FORMAT}" / f"{case}.pickle"
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            subject = stopped_at(case, STORED_AT) if case in CASES else settled(case)
            path.write_bytes(pickle.dumps(subject))
    if not (path := FOLDER / f"v{FORMAT}" / "racing_regressor.pickle").exists():
        path.write_bytes(pickle.dumps(racing_regressor()))
    if not (path := FOLDER / f"v{FORMAT}" / "weekly.pickle").exists():
        (subject := KLD()).update_many(weekly()[:WEEKLY_STORED_AT])
        path.write_bytes(pickle.dumps(subject))

"""Rows as they come, through every way in."""

import copy
import datetime
import math
import tracemalloc
import uuid

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import dicts, found_once, indices, one_by_one, reversal, rng, state
from river import dummy, feature_extraction, preprocessing

from river_kld import KLD, ClassicKLD, Monitor, RetrainingClassifier

N, AT = 2400, 1200
X, Y = reversal(N, AT, n_features=2)
ROWS, LABELS = dicts(X), Y.tolist()
STABLE = reversal(N, N, n_features=2)[1].tolist()
DETECTORS = [KLD(), ClassicKLD(100, bins=2, alpha=2, mode="up")]


def through_learner(learner, rows, labels):
    drifts = []
    learner.on_drift = drifts.append
    for x, y in zip(rows, labels):
        learner.learn_one(x, y)
    return drifts


WAYS = {
    "update": one_by_one,
    "update_many": lambda detector, rows, labels: detector.update_many(list(rows), labels),
    "Monitor": lambda detector, *data: through_learner(Monitor(detector), *data),
    "wrapper": lambda d, *data: through_learner(
        RetrainingClassifier(dummy.NoChangeClassifier(), d), *data
    ),
}


@pytest.fixture(params=DETECTORS, ids=str)
def detector(request):
    return request.param.clone()


@pytest.fixture(params=WAYS)
def alarms(request, detector):
    return lambda rows, labels: indices(WAYS[request.param](detector.clone(), rows, labels))


def finds_the_change(alarms):
    return any(AT <= row < AT + 250 for row in alarms)


def with_column(values):
    return [x | {"extra": value} for x, value in zip(ROWS, values)]


def both_ways(detector, rows, labels=None):
    single, batched = detector.clone(), detector.clone()
    drifts = batched.update_many(rows, labels)
    assert one_by_one(single, rows, labels) == drifts
    assert state(single) == state(batched)
    return drifts


def test_the_form_of_a_row_does_not_matter(alarms):
    clean = alarms(ROWS, LABELS)
    assert finds_the_change(clean)
    flipped = [dict(reversed(x.items())) if row % 3 else x for row, x in enumerate(ROWS)]
    scalars = [{np.str_(name): np.float64(value) for name, value in x.items()} for x in ROWS]
    untouched = copy.deepcopy(flipped)
    assert (
        alarms(flipped, [[int, float, bool][row % 3](y) for row, y in enumerate(LABELS)]) == clean
    )
    assert alarms(scalars, Y) == clean
    assert flipped == untouched
    flags = [x["b"] > 0.5 for x in ROWS]
    assert alarms(with_column(flags), LABELS) == alarms(with_column(map(float, flags)), LABELS)


@pytest.mark.parametrize("kind", [np.float32, np.int8, np.uint64, lambda v: 2**60 + 100 * int(v)])
def test_narrow_and_huge_numbers_are_binned_alike_in_rows_and_batches(detector, kind):
    rows = [{name: kind(np.floor(7 * value)) for name, value in x.items()} for x in ROWS]
    assert finds_the_change(indices(both_ways(detector, rows, LABELS)))
    step = [kind(np.floor(7 * x["a"]) + 9 * (row >= AT)) for row, x in enumerate(ROWS)]
    assert finds_the_change(indices(both_ways(detector, step)))


@pytest.mark.parametrize("way", ["update", "Monitor", "wrapper"])
def test_one_dict_can_be_reused(detector, way):
    def reused():
        row = {}
        for x in ROWS:
            row.update(x)
            yield row

    assert WAYS[way](detector.clone(), reused(), LABELS) == WAYS[way](detector, ROWS, LABELS)


def test_every_kind_of_missing_is_the_same_and_silences_nothing(alarms):
    def with_gaps(gap):
        return [
            {"a": x["a"]} | (gap if row % 9 == 0 else {"b": x["b"]}) for row, x in enumerate(ROWS)
        ]

    absent = alarms(with_gaps({}), LABELS)
    assert finds_the_change(absent)
    for missing in (None, math.nan, np.float32("nan"), pd.NA, pd.NaT):
        assert alarms(with_gaps({"b": missing}), LABELS) == absent
    assert alarms(with_column([None] * N), LABELS) == alarms(ROWS, LABELS)


CHANGED_COLUMNS = {
    "goes missing": lambda row, u: None if row >= AT and u < 0.5 else u,
    "a key first seen late": lambda row, u: u if row >= AT else None,
    "a new category": lambda row, u: "new" if row >= AT and u < 0.5 else "abc"[int(u * 99) % 3],
    "a constant steps": lambda row, u: 7 + (row >= AT),
    "a tiny constant steps": lambda row, u: 1e-12 * (1 + (row >= AT)),
    "a text constant steps": lambda row, u: "on" if row >= AT else "off",
    "becomes infinite": lambda row, u: math.inf if row >= AT else u,
    "infinity changes sign": lambda row, u: math.inf if row >= AT else -math.inf,
    "a step on an offset": lambda row, u: 1e9 + u + (row >= AT),
}


@pytest.mark.parametrize("name", CHANGED_COLUMNS)
def test_a_changed_feature_is_drift(detector, name):
    column = [CHANGED_COLUMNS[name](row, u) for row, u in enumerate(rng(1).random(N).tolist())]
    drifts = both_ways(detector, with_column(column))
    assert finds_the_change(indices(drifts))
    if isinstance(detector, KLD):
        [drift] = drifts
        assert next(iter(drift.features)) == "extra"
        assert "extra" in drift.regions[0].where


@pytest.mark.parametrize("constant", [0, 3.5, 1e-12, 1e9, 1e308, math.inf, -math.inf, None])
def test_a_constant_raises_nothing_until_it_steps(detector, constant):
    for x in (constant, {"a": constant, "b": constant}):
        assert both_ways(detector, [x] * N) == []
    assert both_ways(detector, [x] * N, [1] * N) == []
    assert found_once(both_ways(detector, [constant] * AT + [-4.5] * AT), AT, 101)


@pytest.mark.parametrize(("scale", "offset"), [(1e-12, 0), (1, 1e9), (1e140, 0), (1e-300, 0)])
def test_scale_and_offset_do_not_matter(detector, scale, offset):
    expected = indices(detector.clone().update_many(X, Y))
    assert indices(detector.update_many(X * scale + offset, Y)) == expected


@pytest.mark.parametrize("scale", [1e-300, 1e-12, 1e140])
def test_the_scale_of_a_numeric_target_does_not_matter(scale):
    y = Y + rng(0).normal(0, 0.2, N)
    y[::97] = math.inf
    assert found_once(both_ways(KLD(), X, y * scale), AT, 100)


@pytest.mark.parametrize("missing", [None, math.nan, pd.NA])
def test_a_missing_label_is_not_a_class(alarms, missing):
    def gapped(labels):
        return [missing if row >= 600 and row % 4 == 0 else y for row, y in enumerate(labels)]

    assert not any(600 <= row < 800 for row in alarms(ROWS, gapped([1] * N)))
    assert finds_the_change(alarms(ROWS, gapped(LABELS)))


@pytest.mark.parametrize("shift_at", [AT, AT + 600])
def test_a_label_outage_never_silences_kld(shift_at):
    shifted = X + 0.5 * (np.arange(N) >= shift_at)[:, None]
    drifts = both_ways(KLD(), shifted, STABLE[:AT] + [None] * AT)
    assert all(drift.kind == "features" and 0 <= drift.index - shift_at < 50 for drift in drifts)
    assert sorted(column for drift in drifts for column in drift.features) == [0, 1]


def test_a_common_new_class_is_drift(alarms):
    labels = ["new" if row >= AT and row % 3 else "ab"[y] for row, y in enumerate(STABLE)]
    assert finds_the_change(alarms(ROWS, labels))


START = datetime.datetime(2020, 1, 1)
NUISANCES = {
    "row id": lambda row: row,
    "coarse timestamp": lambda row: 1.6e9 + row // 3,
    "text id": lambda row: f"id-{row}",
    "uuid": lambda row: uuid.UUID(int=row),
    "free text": lambda row: f"note {row} " * 50,
    "datetime": lambda row: START + datetime.timedelta(seconds=row * 7919 % N),
    "ISO text": lambda row: (START + datetime.timedelta(hours=row // 300)).isoformat(),
    "NumPy datetime": lambda row: np.datetime64(row, "ns"),
}


@pytest.mark.parametrize("name", NUISANCES)
def test_ids_text_and_clocks_are_harmless(detector, name):
    rows = with_column(map(NUISANCES[name], range(N)))
    assert indices(both_ways(detector, rows, LABELS)) == indices(detector.update_many(ROWS, LABELS))
    watcher = KLD(watch="both")
    assert watcher.update_many(rows, STABLE) == []
    assert watcher._raw_memory_usage < 2e6


@pytest.mark.parametrize("ignore", ["extra", ["extra"], ("extra", "extra"), {"extra"}])
def test_ignore_drops_any_feature(detector, ignore):
    rows = with_column([row] if row % 2 else str(row) for row in range(N))
    ignoring = detector.clone({"ignore": ignore})
    assert both_ways(ignoring, rows, LABELS) == detector.update_many(ROWS, LABELS)


def test_numpy_timedeltas_are_seconds_on_every_row(detector):
    waits = rng(0).integers(1, 9, 200)
    timed, plain = detector.clone(), detector.clone()
    one_by_one(timed, [{"wait": np.timedelta64(int(wait) * 10**9, "ns")} for wait in waits])
    one_by_one(plain, [{"wait": float(wait)} for wait in waits])
    assert state(timed) == state(plain)


def test_a_new_feature_in_place_of_an_ignored_one_is_watched():
    X = rng(0).normal(size=(400, 2))
    rows = [{"a": a, "id" if row < 300 else "b": b} for row, (a, b) in enumerate(X.tolist())]
    drifts = one_by_one(KLD(ignore="id"), rows)
    assert [(drift.index // 20, list(drift.features)) for drift in drifts] == [(15, ["b"])]


def test_a_growing_vocabulary_stays_bounded_and_watched():
    random, bag = rng(0), feature_extraction.BagOfWords()
    texts = [" ".join(f"w{word}" for word in random.zipf(1.2, 12)) for _ in range(9000)]
    rows = [
        bag.transform_one(text + " offer" * (i >= 8000 and i % 2)) for i, text in enumerate(texts)
    ]
    detector, sizes = KLD(), []
    for start in (0, 4000):
        assert detector.update_many(rows[start : start + 4000]) == []
        sizes.append(detector._raw_memory_usage)
    assert sizes[1] < 1.1 * sizes[0]
    assert found_once(one_by_one(detector, rows[8000:]), 8000, 300)


@pytest.mark.parametrize("drop_zeros", [True, False])
def test_one_hot_rows_give_the_concept_change_and_nothing_else(drop_zeros):
    encoder, rows = preprocessing.OneHotEncoder(drop_zeros=drop_zeros), []
    for x, word in zip(ROWS, rng(0).zipf(1.3, N).tolist()):
        encoder.learn_one({"word": word})
        rows.append(x | encoder.transform_one({"word": word}))
    assert found_once(both_ways(KLD(watch="both"), rows, LABELS), AT, 100)
    assert ClassicKLD(400).scan(rows, LABELS).divergence.argmax() == AT // 400 - 1


def mixed_frame():
    random = rng(2)
    frame = pd.DataFrame(X, columns=["a", "b"], index=random.permutation(N) // 2)
    frame["category"] = pd.Categorical(random.choice(["x", "y", None], N))
    frame["count"] = pd.array(random.choice([1, 2, None], N), "Int64")
    frame["flag"] = pd.array(random.choice([True, False, None], N), "boolean")
    frame["late"] = np.where(np.arange(N) < 2000, np.nan, 1)
    frame["when"] = pd.date_range("2020-01-01", periods=N, freq="s", tz="UTC")
    frame["wait"] = pd.to_timedelta(random.integers(9, size=N), unit="s")
    return frame


def as_polars(frame):
    plain = frame.astype(object).where(frame.notna(), None).to_dict("list")
    return pl.DataFrame(plain).cast({"category": pl.Categorical})


@pytest.mark.parametrize(("convert", "series"), [(pd.DataFrame, pd.Series), (as_polars, pl.Series)])
def test_frames_in_any_batches_match_row_by_row(detector, convert, series):
    frame, single = mixed_frame(), detector.clone()
    rows, drifts = frame.to_dict("records"), []
    for number, (start, end) in enumerate([(0, 0), (0, 1), (1, 700), (700, 730), (730, N)]):
        part = frame.iloc[start:end, :: (-1) ** number]
        if number == 3:
            drifts += one_by_one(detector, rows[start:end], LABELS[start:end])
        else:
            drifts += detector.update_many(convert(part), series(LABELS[start:end]))
    assert drifts == one_by_one(single, rows, LABELS) != []
    expected = state(single)
    expected["state"]["codebook"]["declared"] = {"category": None}  # Only a frame can say so.
    assert state(detector) == expected


def test_an_array_is_a_frame_with_numbered_columns(detector):
    expected = detector.clone().update_many([dict(enumerate(x)) for x in X], Y)
    for form in (X, np.asfortranarray(X), X.astype(object), X.tolist(), pd.DataFrame(X)):
        assert detector.clone().update_many(form, Y) == expected
    masked = np.ma.masked_greater(X, 0.9)
    assert both_ways(detector, masked, Y) == detector.update_many(masked.filled(np.nan), Y)


GOOD = {"a": 0.5, "b": 0.5, "c": "new text"}
BAD_CALLS = {
    "X has 2 rows, but y has 1": lambda d: d.update_many([GOOD, GOOD], [1]),
    "feature 'b' is a list": lambda d: d.update({"a": 0.5, "b": ["tag"]}, 1),
    "feature 'd' is a dict": lambda d: d.update(GOOD | {"d": {}}, "new class"),
    "feature 'a' is a complex": lambda d: d.update({"a": 1j, "b": 0.5}, 1),
    "y is a list": lambda d: d.update(GOOD, [1]),
    "y is a datetime": lambda d: d.update(ROWS[0], START),
    "has been watching rows": lambda d: d.update(0.5),
    "got a single value": lambda d: d.update_many([0.5, 0.6]),
    "row 1: got the float": lambda d: d.update_many([GOOD, 0.5]),
    "got the str 'text'": lambda d: d.update("text"),
    "row 20000: feature 'b'": lambda d: d.update_many([GOOD] * 20_000 + [{"b": ["tag"]}, GOOD]),
    "row 1: y is a tuple": lambda d: d.update_many([GOOD, GOOD], ["new class", (1, 2)]),
    "2 rows where one is expected": lambda d: d.update([[1, 2], [3, 4]]),
    "must be 1-D": lambda d: d.update(X),
    "X must be a list": lambda d: d.update_many(GOOD),
    "10,001 features, and the limit is 10,000": lambda d: d.update(np.zeros(10_001), 1),
    "20,000 features": lambda d: d.update_many(np.zeros((500, 20_000))),
    "more than 1,000 classes": lambda d: d.update_many(X, [f"class {row}" for row in range(N)]),
}


@pytest.mark.parametrize("message", BAD_CALLS)
def test_bad_input_is_named_and_changes_nothing(detector, message):
    one_by_one(detector, ROWS[:500], LABELS)
    before = state(detector)
    with pytest.raises((TypeError, ValueError), match=message):
        BAD_CALLS[message](detector)
    assert state(detector) == before


def test_a_refused_row_changes_no_wrapper():
    wrapper = RetrainingClassifier(dummy.PriorClassifier())
    through_learner(wrapper, ROWS[:200], LABELS)
    before = wrapper.predict_proba_one({}), state(wrapper.detector), state(wrapper)["state"]
    with pytest.raises(TypeError, match="feature 'a'"):
        wrapper.learn_one({"a": {}}, 1)
    after = state(wrapper.detector), state(wrapper)["state"]  # A prediction would be counted.
    assert (wrapper.predict_proba_one({}), *after) == before


def test_a_numeric_target_has_no_limit_on_its_values():
    assert KLD().update_many(X, rng(0).permutation(N)) == []
    with pytest.raises(ValueError, match="more than 1,000 classes"):
        KLD(target="classes").update_many(X, np.arange(N))


def test_the_extra_memory_of_a_batch_does_not_grow_with_it(detector):
    peaks = []
    for n in (40_000, 160_000):
        data = reversal(n, n)
        tracemalloc.start()
        detector.clone().update_many(*data)
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[1] < 1.3 * peaks[0]


def test_wide_rows_work():
    wide = reversal(N, AT, n_features=1000)
    assert found_once(KLD().update_many(*wide), AT, 50)
    assert len(ClassicKLD().scan(*wide).divergence) == N // 250 - 1

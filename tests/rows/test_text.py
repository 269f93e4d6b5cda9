"""Numbers that come as text, as `stream.iter_csv` gives them."""

import io

import numpy as np
import pytest
from helpers import dicts, found_once, one_by_one, reversal, rng, state
from hypothesis import given, settings
from hypothesis import strategies as st
from river import naive_bayes, stream

from river_kld import KLD, ClassicKLD, RetrainingClassifier, diff

N, AT = 2400, 1200
X, Y = reversal(N, AT, n_features=2)
pytestmark = pytest.mark.filterwarnings("error")


@pytest.fixture(params=[KLD(watch="both"), ClassicKLD(100, bins=2, alpha=2, mode="up")], ids=str)
def detector(request):
    return request.param.clone()


def through_csv(rows, labels):
    lines = [[*x.values(), y] for x, y in zip(rows, labels)]
    text = "\n".join(",".join("" if each is None else str(each) for each in line) for line in lines)
    read = stream.iter_csv(io.StringIO(f"{','.join(rows[0])},y\n{text}"), target="y")
    return map(list, zip(*read))


def when(drifts):
    return [(drift.index, drift.onset, drift.divergence) for drift in drifts]


@pytest.mark.parametrize("way", [one_by_one, lambda d, *data: d.update_many(*data)])
def test_a_csv_file_with_gaps_gives_what_its_numbers_give(detector, way):
    rows = [x | {"b": None} if row % 7 == 0 else x for row, x in enumerate(dicts(X))]
    labels = [None if row % 11 == 0 else y for row, y in enumerate(Y.tolist())]
    expected = detector.clone().update_many(rows, labels)
    assert when(way(detector, *through_csv(rows, labels))) == when(expected) != []


@pytest.mark.parametrize("spell", [str, " {} ".format, np.str_, lambda v: str(v).encode()])
def test_a_shift_of_one_deviation_in_text_is_found(spell):
    values = (rng(0).normal(size=N) + (np.arange(N) >= AT)).tolist()
    assert found_once(one_by_one(KLD(), [{"a": spell(value)} for value in values]), AT, 60)
    assert KLD().update_many(list(map(spell, values))) == KLD().update_many(values) != []


def test_class_labels_keep_their_spelling():
    [drift] = KLD().update_many(X, [f"0{y}" for y in Y])
    assert sorted(drift.regions[0].after) == ["00", "01"]


@pytest.mark.parametrize("target", ["auto", "numeric"])
def test_a_quantity_in_text_is_a_numeric_target(target):
    y = (X[:, 0] + rng(0).normal(0, 0.2, N) + 0.3 * (np.arange(N) >= AT)).tolist()
    expected = KLD(target=target).update_many(X, y)
    assert one_by_one(KLD(target=target), X, list(map(str, y))) == expected != []


def test_a_word_among_quantities_does_not_make_them_classes():
    y = X[:, 0] + rng(0).normal(0, 0.2, N) + 0.3 * (np.arange(N) >= AT)
    labels = ["NA" if row % 40 == 5 else str(value) for row, value in enumerate(y.tolist())]
    assert found_once(KLD().update_many(X, labels), AT, 60)


def test_a_wrapper_does_not_learn_a_blank_label():
    wrapper = RetrainingClassifier(naive_bayes.GaussianNB())
    for y in ("yes", "", "no", " "):
        wrapper.learn_one({"a": 1.0}, y)
    assert sorted(wrapper.predict_proba_one({"a": 1.0})) == ["no", "yes"]


FORMATS = {
    "1690,40": lambda v: f"{v:.2f}".replace(".", ","),
    "1,690.40": "{:,.2f}".format,
    "1.690,40": lambda v: f"{v:_.2f}".replace(".", ",").replace("_", "."),
    "1 690": lambda v: f"{v:,.0f}".replace(",", "\N{NO-BREAK SPACE}"),
    "1,690": "{:,.0f}".format,
    "$1690": "${:.0f}".format,
    "16.9%": lambda v: f"{v / 100:.1f}%",
}


@pytest.mark.parametrize("name", FORMATS)
def test_numerals_with_separators_are_refused_early(detector, name):
    texts = ["NA", *map(FORMATS[name], rng(0).uniform(500, 3000, 35))]
    rows, before = [{"price": text} for text in texts], state(detector)
    with pytest.raises(ValueError, match=r"row \d+: feature 'price' holds numerals.*converters"):
        detector.update_many(rows)
    assert state(detector) == before
    with pytest.raises(ValueError, match="feature 'price' holds numerals"):
        one_by_one(detector, rows)
    with pytest.raises(ValueError, match=r"y holds numerals.*target='classes'"):
        KLD().update_many(X[:36], texts)


CODES = {
    "a few choices": lambda row: ["1,2", "2,3", "1,3", "none"][row % 4],
    "addresses": lambda row: f"10.0.{row % 7}.{row % 250}",
    "versions": lambda row: f"1.{row % 20}.{row % 3}",
    "notes": lambda row: f"{row},5" if row % 10 == 9 else f"note {row}",
}


@pytest.mark.parametrize("name", CODES)
def test_codes_that_look_a_little_like_numerals_are_categories(name):
    detector = KLD()
    detector.update_many([{"code": CODES[name](row)} for row in range(400)])
    assert CODES[name](9) in state(detector)["state"]["codebook"]["categories"]["code"]


def test_diff_reads_text_as_numbers():
    before, after = rng(0).normal(size=(2, 500, 2))
    after[:, 1] += 1
    assert diff(before.astype(str), after) == diff(before, after)
    assert [change.name for change in diff(before, after.astype(str)).columns] == [1]


@settings(max_examples=30, derandomize=True, deadline=None)
@given(st.lists(st.floats() | st.none(), min_size=1, max_size=40))
def test_any_float_is_what_its_text_is(values):
    numbers, texts = ClassicKLD(), ClassicKLD()
    numbers.update_many([{"a": value} for value in values])
    one_by_one(texts, [{"a": "" if value is None else repr(value)} for value in values])
    assert state(texts) == state(numbers)

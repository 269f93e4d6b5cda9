"""`diff` and `KLD.diff`."""

import json
import math

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import dicts, rng, slow, state
from hypothesis import given, settings
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from river_kld import KLD, diff
from river_kld.explain.swings import inflation
from river_kld.explain.wording import roundest, shares_text


def kinds(found):
    return {column.name: column.kind for column in found.columns}


def orders(seed, n=2000):
    random = rng(seed)
    frame = pd.DataFrame({"amount": random.lognormal(3, 0.5, n), "score": random.normal(size=n)})
    return frame.assign(shop=random.choice(["Web", "App", "Store"], n, p=[0.6, 0.3, 0.1]))


EDITS = [
    ("amount", lambda v: v * 100, "scale", "amount is about 100 times larger"),
    ("amount", lambda v: v / 2.54, "scale", "amount is about 2.5 times smaller"),
    ("score", lambda v: v * 1000, "scale", "score is about 1000 times larger"),
    ("amount", lambda v: v + 20, "shift", "amount moved from a median of 19.8 to 39.9"),
    ("score", lambda v: v * 1.5, "spread", "score varies about 1.5 times more"),
    ("score", lambda v: np.sign(v) * (0.8 + v.abs() % 0.01), "shape", "score has another mix"),
    ("score", lambda v: v * 0 + 0.1 + 0.2, "stuck", "score is stuck at 0.3 in 2,000 of 2,000 rows"),
    ("amount", lambda v: v * 0 + 123_456_789, "stuck", "is stuck at 123456789 in"),
    ("amount", lambda v: v.where(v.index % 4 > 0, -1), "stuck", "at -1 in 500 of 2,000 rows"),
    ("score", lambda v: v.where(v.index < 1900), "missing", "in 100 of 2,000 rows (0 of 2,000"),
    ("score", lambda v: v.where(v.index // 200 != 4), "missing", "went missing in 200 of"),
    ("shop", lambda v: v.str.lower(), "new categories", "such as 'web', 'app', 'store'"),
    ("shop", lambda v: v * 0 + "App", "stuck", "shop is stuck at 'App'"),
    ("shop", lambda v: v.replace("Web", "Store"), "shape", "the share of 'Store' went from 0.1"),
]


@pytest.mark.parametrize(("name", "edit", "kind", "words"), EDITS)
def test_each_kind_of_change_is_told_in_the_users_terms(name, edit, kind, words):
    after = orders(1)
    [change] = diff(orders(0), after.assign(**{name: edit(after[name])})).columns
    assert (change.name, change.kind) == (name, kind)
    assert words in str(change)
    assert list(change.before) == list(change.after)
    assert [sum(change.before.values()), sum(change.after.values())] == pytest.approx([1, 1])


def test_shares_and_divergence_are_those_of_a_hand_calculation():
    before, after = ([{"c": c} for c in text * 5000] for text in ("abab", "aaab"))
    [change] = diff(before, after).columns
    assert (change.before, change.after) == ({"'a'": 0.5, "'b'": 0.5}, {"'a'": 0.75, "'b'": 0.25})
    assert change.divergence == pytest.approx(0.75 * math.log(1.5) - 0.25 * math.log(2), rel=1e-3)


FORMS = [
    pd.DataFrame.copy,
    lambda f: pl.DataFrame(f.to_dict("list")),
    lambda f: f.to_dict("records"),
]


@pytest.mark.parametrize("form", FORMS)
def test_every_container_and_column_order_gives_the_same_diff(form):
    before, after = orders(0), orders(1).assign(amount=lambda f: f.amount * 9, shop=None)
    found = diff(form(before), form(after.iloc[:, ::-1]))
    assert found == diff(before, after)
    assert list(kinds(found).items()) == [("shop", "missing"), ("amount", "scale")]


def test_arrays_and_series_have_their_usual_names():
    before, after = rng(0).normal(size=(2, 500, 3)) + np.array([[[0, 0, 0]], [[0, 1, 0]]])
    assert kinds(diff(before, after)) == {1: "shift"}
    assert kinds(diff(before[:, 1].tolist(), pd.Series(after[:, 1]))) == {"value": "shift"}
    assert not diff(before, after, ignore=[1])


def test_a_column_that_only_one_table_has_is_reported_however_few_the_rows():
    found = diff([{"a": 1, "old": 2}], [{"a": 1, "new": "x"}])
    assert sorted(map(str, found.columns)) == [
        "new is new, with a value in 1 of 1 row",
        "old went missing in 1 of 1 row (0 of 1 before)",
    ]


LIKE = {
    "one column": lambda r: r.normal(size=(2, 300, 1)),
    "wide": lambda r: r.standard_cauchy(size=(2, 200, 300)),
    "few rows after": lambda r: np.split(r.lognormal(size=(1005, 10)), [1000]),
    "few rows before": lambda r: np.split(r.lognormal(size=(1010, 10)), [10]),
    "ties and gaps": lambda r: np.where(
        r.random((2, 500, 8)) < 0.2, np.nan, r.poisson(0.3, (2, 500, 8))
    ),
    "rare categories": lambda r: [[{"c": f"c{c}"} for c in r.zipf(1.5, n)] for n in (300, 1500)],
    "ids": lambda r: [[{"id": 7 * i, "key": f"k{i}"} for i in range(s, s + 300)] for s in (0, 300)],
    "sparse keys": lambda r: [
        [{f"w{w}": 1 for w in r.zipf(2, 5)} for _ in range(200)] for _ in "ab"
    ],
}
SLOW = {
    "0.9": lambda r: np.split(slow(r, (2000, 5), 0.9), 2),
    "0.99": lambda r: np.split(slow(r, (8000, 5), 0.99), 2),
    "0.9 under noise": lambda r: np.split(slow(r, (4000, 5), 0.9) + r.normal(size=(4000, 5)), 2),
    "a short stretch": lambda r: np.split(slow(r, (2040, 5), 0.9), [2000]),
    "a shuffled past": lambda r: (r.normal(size=(5000, 5)), slow(r, (1000, 5), 0.9)),
}


@pytest.mark.parametrize("name", LIKE | SLOW)
def test_like_tables_seldom_differ(name):
    flagged = sum(bool(diff(*(LIKE | SLOW)[name](rng(seed)))) for seed in range(100))
    assert flagged < (5 if name in LIKE else 10)


def test_a_sorted_column_is_no_counter():
    before, after = np.sort(rng(0).normal(50, 5, size=(2, 900)).round()) + np.array([[0], [60]])
    assert kinds(diff(before[:, None], after[:, None])) == {0: "shift"}


@pytest.mark.parametrize("rho", [0, 0.5, 0.9])
@pytest.mark.parametrize("n", [8000, 100_000])
def test_inflation_is_about_the_long_run_variance_of_an_autoregression(rho, n):
    ratios = inflation(*slow(rng(0), (n, 30, 2), rho).T, n)
    assert 0.9 < np.median(ratios) / ((1 + rho) / (1 - rho)) < 1.6


def labelled(seed, shift=0.0, risk=0.02, n=4000):
    frame = orders(seed, n)
    frame["score"] += shift
    chance = np.where(frame.shop == "App", risk, 0.02) + 0.5 * (frame.score > 1)
    return frame, np.where(rng(seed + 999).random(n) < chance, "fraud", "fine")


def test_labels_show_where_the_concept_differs():
    (X0, y0), (X1, y1) = labelled(0), labelled(1, risk=0.2)
    found = diff(X0, X1, y0, y1)
    assert found
    assert not found.columns
    assert found.regions[0].where.startswith("shop = 'App'")
    assert found.regions[0].risen == "fraud"


@pytest.mark.parametrize("shift", [0, 1])
def test_a_move_of_the_features_alone_is_no_region(shift):
    tables = ((labelled(seed, n=1500), labelled(seed + 50, shift, n=1500)) for seed in range(40))
    assert sum(bool(diff(X0, X1, y0, y1).regions) for (X0, y0), (X1, y1) in tables) <= 2


def test_a_numeric_target_and_a_checkerboard_have_regions_too():
    X0, X1 = rng(0).normal(size=(2, 3000, 3))
    assert "x[1]" in diff(X0, X1, X0[:, 0] + X0[:, 1], X1[:, 0] - X1[:, 1]).regions[0].where
    assert not diff(X0, X1, X0[:, 0] + X0[:, 1], X1[:, 0] + X1[:, 1])
    assert diff(X0, X1, X0[:, 0] * X0[:, 1] > 0, X1[:, 0] * X1[:, 1] < 0).regions


def test_names_and_categories_stay_text():
    name = "<b>$x$</b>"
    found = diff([{name: "a", 7: 1}] * 50, [{name: "<script>", 7: None}] * 50)
    assert "&lt;script&gt;" in found._repr_html_()
    assert "<script>" not in found._repr_html_()
    assert name in str(found)
    assert (
        sorted(found.to_frame()["name"]) == sorted(found.to_frame("polars")["name"]) == ["7", name]
    )
    assert json.loads(json.dumps(found.to_dict(), allow_nan=False)) == found.to_dict()
    assert {column["name"] for column in found.to_dict()["columns"]} == {"7", name}
    same = diff(orders(0), orders(0))
    assert (str(same), len(same.to_frame())) == ("No difference.", 0)


ERRORS = {
    "before is empty": ([], orders(0)),
    "after is empty": (orders(0), orders(0)[:0]),
    "no column in common: one has 'amount'": (orders(0), orders(0).to_numpy()),
    "both y_before and y_after": (orders(0), orders(0), np.zeros(2000)),
    "after: X has 2,000 rows, but y has 3": (orders(0), orders(0), np.zeros(2000), [1, 2, 3]),
}


@pytest.mark.parametrize("message", ERRORS)
def test_bad_tables_are_refused_with_the_cause(message):
    with pytest.raises(ValueError, match=message):
        diff(*ERRORS[message])


AWKWARD = st.sampled_from([0, 1, 1 + 2e-16, -1e300, 1e-300, math.inf, math.nan]) | st.floats()
TABLES = arrays(float, st.tuples(st.integers(1, 80), st.just(2)), elements=AWKWARD)


@settings(max_examples=150, deadline=None)
@given(TABLES, TABLES)
def test_any_numbers_give_shares_that_add_up(before, after):
    found = diff(before, after, before[:, 0] > 0, after[:, 1] > 0)
    assert json.dumps(found.to_dict(), allow_nan=False)
    for column in found.columns:
        assert [sum(column.before.values()), sum(column.after.values())] == pytest.approx([1, 1])
    assert not diff(before, before)


@given(st.floats(-1e9, 1e9), st.floats(1e-3, 1e9))
def test_a_round_number_is_in_its_range(low, width):
    assert low <= roundest(low, low + width) < low + width


def test_only_none_and_all_read_as_0_and_1():
    assert shares_text(0, 9, 9, 9) == "went from 0.00 to 1.00 (9 of 9 rows)"
    assert shares_text(3, 1000, 999, 1000) == "went from 0.003 to 0.999 (999 of 1,000 rows)"


@pytest.mark.parametrize("watch", ["auto", "both", "concept"])
def test_a_detector_says_whether_it_is_still_broken_and_stays_as_it_was(watch):
    (training, y), (live, labels) = labelled(0), labelled(1, n=6000)
    live.loc[2000:3999, "amount"] *= 100
    detector = KLD(watch=watch)
    detector.update_many(live[:4000], labels[:4000])
    kept = state(detector)
    assert kinds(detector.diff(training.assign(extra="new"), y)) == {
        "amount": "scale",
        "extra": "missing",
    }
    assert state(detector) == kept
    detector.update_many(live[4000:], labels[4000:])
    assert not detector.diff(training, y)


def test_a_detectors_present_begins_at_its_last_onset():
    values, detector = rng(0).normal(size=(3000, 2)), KLD(ignore="b")
    detector.update_many(dicts(values[:2050] + 9 * (np.arange(2050) >= 2000)[:, None]))
    [change] = detector.diff(dicts(values[2050:])).columns
    assert "with 50 of 50 rows above" in str(change)
    (single := KLD()).update_many(values[:500, 0] + 1)
    assert kinds(single.diff(values[:, 1])) == {"value": "shift"}
    with pytest.raises(ValueError, match="has seen no rows"):
        KLD().diff(values)

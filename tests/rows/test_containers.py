"""Whatever holds the rows, the result is the same."""

import collections
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from helpers import dicts, found_once, indices, one_by_one, reversal, rng, state
from scipy import sparse

from river_kld import KLD, ClassicKLD, diff

N, AT = 1600, 800
X, Y = reversal(N, AT)
FRAME = pd.DataFrame(X, columns=list("abc"))
WORDS = [None if row % 5 == 0 else ["no", "yes"][y] for row, y in enumerate(Y)]
pytestmark = pytest.mark.filterwarnings("error::UserWarning")


@pytest.fixture(params=[KLD(), ClassicKLD(100, bins=2, alpha=2, mode="up")], ids=str)
def detector(request):
    return request.param.clone()


LABELS = {
    "pandas strings": lambda y: pd.Series(y, dtype="string").values,
    "pd.Categorical": pd.Categorical,
    "pd.Index": pd.Index,
    "categorical series": lambda y: pd.Series(y, dtype="category"),
    "polars categorical": lambda y: pl.Series(y, dtype=pl.Categorical),
    "pyarrow array": pa.array,
    "pyarrow dictionary": lambda y: pa.array(y).dictionary_encode(),
    "Parquet's column": lambda y: pa.chunked_array([y[:900], y[900:]]).dictionary_encode(),
    "pandas on pyarrow": lambda y: pd.Series(
        pd.arrays.ArrowExtensionArray(pa.array(y).dictionary_encode())
    ),
}


@pytest.mark.parametrize("name", LABELS)
def test_labels_with_gaps(detector, name):
    expected = detector.clone().update_many(X, WORDS)
    assert detector.update_many(X, LABELS[name](WORDS)) == expected != []


def test_whole_labels_give_the_same_when_declared(detector):
    expected = detector.clone().update_many(X, Y)
    assert detector.update_many(X, pd.Categorical(Y)) == expected != []


@pytest.mark.parametrize("unlabelled_rows", [0, 50])
def test_declared_labels_are_classes_however_many(unlabelled_rows):
    y, auto, classes = (X[:, 0] * 30).astype(int) + 30 * Y, KLD(), KLD(target="classes")
    for each in (auto, classes):
        each.update_many(X[:unlabelled_rows])
    assert auto.update_many(X, pd.Categorical(y)) == classes.update_many(X, y) != []


ROWS = {
    "iterrows": lambda frame: [row for _, row in frame.iterrows()],
    "itertuples": lambda frame: list(frame.itertuples()),
    "itertuples without the index": lambda frame: list(frame.itertuples(index=False)),
    "records": lambda frame: frame.to_records(index=False),
    "structured": lambda frame: np.asarray(frame.to_records(index=False)).view(np.ndarray),
}


@pytest.mark.parametrize("name", ROWS)
def test_rows_keep_their_names(detector, name):
    frame = FRAME.assign(noise=Y, shop=rng(0).choice(["x", "y"], N)).set_axis(rng(1).permutation(N))
    detector = detector.clone({"ignore": "noise"})
    single, batched, rows = detector.clone(), detector.clone(), ROWS[name](frame)
    expected = detector.update_many(frame, Y)
    assert one_by_one(single, rows, Y) == batched.update_many(rows, Y) == expected != []
    assert state(single) == state(batched) == state(detector)


@pytest.mark.parametrize("name", ["iterrows", "itertuples"])
def test_the_index_of_a_row_is_its_clock(name):
    frame = FRAME.set_axis(pd.date_range("2024-01-01", periods=N, freq="min"))
    detector, expected = KLD(), KLD().update_many(frame, Y)
    assert one_by_one(detector, ROWS[name](frame[:500]), Y) == []
    assert detector.update_many(frame[500:], Y[500:]) == expected
    assert expected[0].time == frame.index[expected[0].index]


def test_an_arrow_batch_and_a_series_of_vectors(detector):
    for form, like in ((pa.RecordBatch.from_pandas(FRAME), FRAME), (pl.Series(X), X)):
        assert detector.clone().update_many(form, Y) == detector.clone().update_many(like, Y) != []


def test_an_iterator_of_rows(detector):
    expected = detector.clone().update_many(FRAME, Y)
    assert detector.update_many(FRAME.itertuples(), Y) == expected
    with pytest.raises(TypeError, match="row 0: feature 1 is a Series"):
        detector.update_many(FRAME.iterrows())


@pytest.mark.parametrize("kind", [sparse.csr_matrix, sparse.csc_array, sparse.coo_matrix])
def test_a_sparse_matrix_is_its_dense_form(detector, kind):
    dense = np.where(X > 0.5, X, 0)
    expected, single = detector.clone().update_many(dense, Y), detector.clone()
    assert detector.update_many(kind(dense), Y) == expected != []
    assert one_by_one(single, (kind(row[None]) for row in dense), Y) == expected


def test_a_sparse_frame_is_its_dense_form(detector):
    dense = FRAME.where(FRAME > 0.5, 0)
    expected = detector.clone().update_many(dense, Y)
    assert detector.update_many(dense.astype(pd.SparseDtype(float, 0)), Y) == expected


def test_a_hashed_vocabulary_is_read_by_its_entries():
    words = rng(0).integers(30, size=N) * 30_000 + 7 * (np.arange(N) >= AT)
    matrix = sparse.csr_matrix((np.ones(N), (np.arange(N), words)), (N, 2**20))
    expected = KLD().update_many([{word: 1.0} for word in words.tolist()])
    assert KLD().update_many(matrix) == one_by_one(KLD(), matrix) == expected != []


# Even and odd codes trade places. As numbers, their distribution hardly moves.
CODES = 2 * rng(3).integers(14, size=N) + (np.arange(N) >= AT)
CODED = {
    "integers": lambda: pd.DataFrame({"code": pd.Categorical(CODES)}),
    "floats": lambda: pd.DataFrame({"code": pd.Categorical(CODES * 1.0)}),
    "digits": lambda: pd.DataFrame({"code": pd.Categorical(CODES.astype(str))}),
    "polars": lambda: pl.DataFrame({"code": CODES.astype(str)}).cast(pl.Categorical),
    "polars enum": lambda: pl.DataFrame({"code": CODES.astype(str)}).cast(
        pl.Enum(list(map(str, range(28))))
    ),
    "pyarrow": lambda: pa.table({"code": pa.array(CODES).dictionary_encode()}),
}


@pytest.mark.parametrize("name", CODED)
def test_a_declared_column_is_categories(name):
    [drift] = KLD().update_many(CODED[name]())
    assert drift.index - AT < 20
    assert drift.columns[0].kind == "new categories"
    assert [drift] == KLD().update_many(CODED["digits"]())


def test_postcodes_and_cuts_are_categories(detector):
    postcodes = pd.Categorical([f"{code:05}" for code in rng(0).integers(900, size=N)])
    frame = FRAME.assign(postcode=postcodes, band=pd.cut(FRAME["b"], 4))
    assert any(AT <= row < AT + 250 for row in indices(detector.update_many(frame, Y)))
    named = state(detector)["state"]["codebook"]["categories"]
    assert postcodes[0] in named["postcode"]
    assert set(named["band"]) == set(map(str, frame["band"]))
    bands = frame[["band"]]
    assert one_by_one(detector.clone(), bands.to_dict("records")) == detector.clone().update_many(
        bands
    )


@pytest.mark.parametrize("is_declared_first", [True, False])
def test_a_column_goes_on_being_read_as_it_was(is_declared_first):
    plain, detector = pd.DataFrame({"code": rng(0).integers(5, size=N)}), KLD()
    parts = [plain.astype("category"), plain][:: 1 if is_declared_first else -1]
    assert not detector.update_many(parts[0][:500]) + detector.update_many(parts[1][500:1000])
    assert not one_by_one(detector, plain[1000:].to_dict("records"))
    assert not one_by_one(detector, plain[:300].astype(float).to_dict("records"))
    assert not detector.diff(parts[0])
    assert not detector.diff(parts[1])
    assert not diff(*parts)


def test_the_nulls_of_a_dictionary_column_are_missing(detector):
    shops = [None if row >= AT and row % 2 else "xy"[y] for row, y in enumerate(Y)]
    expected = detector.clone().update_many([{"shop": shop} for shop in shops])
    assert detector.update_many(pa.table({"shop": pa.array(shops).dictionary_encode()})) == expected


VECTORS = rng(4).normal(size=(N, 12)) + (np.arange(N) >= AT)[:, None] * (np.arange(12) == 10) * 2
EMBEDDED = {
    "lists": lambda: [{"e": vector} for vector in VECTORS.tolist()],
    "arrays": lambda: [{"e": vector} for vector in VECTORS],
    "pandas": lambda: pd.DataFrame({"e": list(VECTORS)}),
    "polars Array": lambda: pl.DataFrame({"e": VECTORS}),
    "polars List": lambda: pl.DataFrame({"e": VECTORS.tolist()}),
    "pyarrow": lambda: pa.table({"e": pa.array(VECTORS.tolist(), pa.list_(pa.float64(), 12))}),
    "records": lambda: np.array([(vector,) for vector in VECTORS], [("e", float, 12)]),
}


@pytest.mark.parametrize("name", EMBEDDED)
def test_an_embedding_is_that_many_features(detector, name):
    single, spread = detector.clone(), detector.clone()
    expected = spread.update_many(dicts(VECTORS, [f"e[{place}]" for place in range(12)]))
    assert detector.update_many(EMBEDDED[name]()) == expected != []
    assert indices(expected) == indices(detector.clone().update_many(VECTORS))
    assert one_by_one(single, EMBEDDED["arrays" if name == "pandas" else "lists"]()) == expected
    assert state(single) == state(detector)


def test_embeddings_may_be_missing_short_or_partly_ignored():
    vectors = [
        None if i % 9 == 0 else each[: 11 + i % 2] for i, each in enumerate(VECTORS.tolist())
    ]
    rows = [{"e": vector} for vector in vectors]
    [drift] = KLD().update_many(pl.DataFrame({"e": vectors}))
    assert [drift] == KLD().update_many(rows) == one_by_one(KLD(), rows)
    assert list(drift.features) == ["e[10]"]
    assert KLD(ignore="e[10]").update_many(rows) == one_by_one(KLD(ignore="e[10]"), rows) == []


UNUSUAL = {
    "Int128": pl.Series(range(N), dtype=pl.Int128),
    "Struct": pl.Series([{"k": 1}] * N),
    "tags": pl.Series([["tag"]] * N),
    "Object": pl.Series([object()] * N, dtype=pl.Object),
}


@pytest.mark.parametrize("name", UNUSUAL)
@pytest.mark.parametrize("others", [{}, {"shop": pl.lit("x")}])
def test_an_ignored_column_is_unread(detector, name, others):
    frame = pl.DataFrame(X, list("abc")).with_columns(**others)
    ignoring = detector.clone({"ignore": "odd"})
    assert ignoring.update_many(frame.with_columns(odd=UNUSUAL[name]), Y) == detector.update_many(
        frame, Y
    )


@pytest.mark.parametrize("kind", [pl.Int128, pl.UInt64])
def test_the_widest_integers_are_numbers(detector, kind):
    frame = pl.DataFrame((X * 100).astype(np.int64), list("abc"))
    expected = detector.clone().update_many(frame, Y)
    assert detector.update_many(frame.cast({"a": kind}), Y) == expected


@pytest.mark.parametrize(("name", "message"), [("Struct", "a Struct"), ("tags", "other things")])
def test_a_column_that_cannot_be_watched_is_named(detector, name, message):
    with pytest.raises(TypeError, match=f"feature 'odd' is .*{message}.*`ignore`"):
        detector.update_many(pl.DataFrame({"a": X[:, 0], "odd": UNUSUAL[name]}))


@pytest.mark.parametrize("way", [one_by_one, lambda d, rows: d.update_many(pd.DataFrame(rows))])
def test_a_mistyped_name_in_ignore_is_warned_of_once(detector, way):
    detector, rows = detector.clone({"ignore": ["c", "rare", "tiem"]}), dicts(X)
    way(detector, [*rows[:500], rows[0] | {"rare": 1.0}, *rows[:498]])
    with pytest.warns(UserWarning, match="`ignore` names 'tiem', but") as caught:
        way(detector, rows[:3])
    assert len(caught) == 1
    with warnings.catch_warnings(action="error"):
        way(detector, rows)


def test_diff_warns_of_a_name_that_neither_table_has():
    assert not diff(FRAME, FRAME.assign(id=1), ignore="id")
    with pytest.warns(UserWarning, match="'tiem'.*either table"):
        diff(FRAME, FRAME, ignore="tiem")


def test_a_named_tuple_can_have_a_feature_ignored():
    Row = collections.namedtuple("Row", "steady stepping")
    rows = [Row(x[0], x[1] + (row >= AT)) for row, x in enumerate(X.tolist())]
    assert found_once(one_by_one(KLD(), rows), AT, 30)
    assert one_by_one(KLD(ignore="stepping"), rows) == []


@pytest.mark.parametrize("kind", [KLD, ClassicKLD])
def test_pairs_in_place_of_rows_are_named(kind):
    pairs = [({"a": 0.1}, True), ({"a": 0.2}, False)]
    with pytest.raises(TypeError, match=r"row 0: got an \(x, y\) pair"):
        kind().update_many(pairs)
    with pytest.raises(TypeError, match="pass the labels apart"):
        kind().update(pairs[0])
    assert kind().update_many(*zip(*pairs)) == []

import itertools

import numpy as np
import pytest
from river import datasets as river_datasets
from river.datasets import synth
from scipy.special import expit

from river_kld import datasets

STREAMS = [
    *(datasets.Synthetic(family, 2500, 2) for family in datasets.FAMILIES),
    *(datasets.ACDDMPaper(name, 300) for name in ("agrawal", "mixed", "random_tree")),
    datasets.ErrorBits(),
    datasets.KLDPaper(6, 5000, 2),
]


@pytest.mark.parametrize("stream", STREAMS, ids=lambda s: getattr(s, "family", type(s).__name__))
def test_streams_restart_follow_their_seed_and_match_their_arrays(stream):
    rows, (X, y) = list(stream), stream.arrays()
    assert rows == list(stream) != list(stream.with_seed(2))
    assert len(rows) == len(X) == stream.n_samples
    assert [list(x.values()) if X.ndim > 1 else x for x, _ in rows] == X.tolist()
    assert [label for _, label in rows] == ([None] * len(X) if y is None else y.tolist())
    assert type(stream).__name__ in repr(stream)


def test_a_huge_stream_starts_at_once():
    assert len(list(datasets.Synthetic(concept_length=10**12).take(5))) == 5


def test_a_gradual_change_takes_over_linearly_within_its_listed_rows():
    stream = datasets.Synthetic("checkerboard", 8000, 2, width=4000)
    X, y = stream.arrays()
    flipped = (y != ((X[:, 0] > 0.5) ^ (X[:, 1] > 0.5))).reshape(8, -1).mean(axis=1)
    assert stream.changes == [(8000, 12_000)]
    assert flipped == pytest.approx([0.1] * 4 + [0.3, 0.7, 0.9, 0.9], abs=0.03)


def test_autocorrelation_holds_across_chunks():
    X, _ = datasets.Synthetic("one_of_thirty", 20_000, 1, autocorrelation=0.9).arrays()
    Z = np.log(X)
    assert np.mean(Z[1:] * Z[:-1]) / Z.var() == pytest.approx(0.9, abs=0.01)
    assert np.abs(Z[4096] - Z[4095]).mean() < 0.6


def test_the_papers_stream_has_its_shape():
    stream = datasets.KLDPaper()
    assert (stream.n_samples, len(stream.changes)) == (2_500_000, 20)
    assert np.mean(stream.changes[1]) == 187_500
    X, y = next(stream.chunks())
    assert np.linalg.matrix_rank(X) == 2, "two of the four features are redundant"
    assert y.mean() == pytest.approx(0.5, abs=0.03)
    gaps = np.abs(X[y == 1].mean(axis=0) - X[y == 0].mean(axis=0))
    assert np.abs(gaps - 2).min() < 0.15, "the classes lie on opposite sides of the square"


def test_a_chain_follows_the_sigmoid_far_beyond_rivers_overflow():
    chain = datasets.Chain([[({"a": 0}, 0)], [({"a": 1}, 1)]], [20_000, 1000], width=100)
    y, rows = chain.arrays()[1], np.arange(21_000)
    expected = expit(4 * (rows - 20_000) / 100)
    assert y.reshape(-1, 100).mean(axis=1) == pytest.approx(
        expected.reshape(-1, 100).mean(1), abs=0.1
    )
    assert chain.changes == [(19_800, 20_200)]


def test_an_abrupt_chain_is_its_streams_in_turn():
    first, second = synth.SEA(0, seed=1), synth.SEA(1, seed=2)
    assert list(datasets.Chain([first, second], 50)) == [*first.take(50), *second.take(50)]


def test_an_injected_change_touches_only_its_rows():
    original = list(river_datasets.Phishing())
    swap = datasets.swap_labels(True, False, where=lambda x: x["https"] == 1)
    for row, ((x, y), (_, old)) in enumerate(
        zip(datasets.Injected(original, swap, 400, 800), original)
    ):
        assert (y != old) == (400 <= row < 800 and x["https"] == 1)
    shifted = datasets.Injected(original, datasets.shift_feature("https", by=1, scale=2), 400)
    assert list(shifted)[400][0]["https"] == 2 * original[400][0]["https"] + 1
    assert original == list(river_datasets.Phishing())


@pytest.mark.parametrize(
    ("message", "make"),
    [
        ("family must be one of", lambda: datasets.Synthetic("nonsense")),
        ("width must be", lambda: datasets.Synthetic(concept_length=10, width=11)),
        ("only once", lambda: datasets.Chain([itertools.repeat(({}, 1))], 5)),
        ("a length for each", lambda: datasets.Chain([[], []], [5])),
        ("has no rows", lambda: list(datasets.Chain([[]], 5))),
        ("never ends", lambda: datasets.Injected(synth.SEA(), datasets.swap_labels(0, 1), 5)),
        ("at must be", lambda: datasets.Injected([({}, 1)] * 5, datasets.swap_labels(0, 1), 5)),
    ],
)
def test_bad_settings_are_named(message, make):
    with pytest.raises((TypeError, ValueError), match=message):
        make()

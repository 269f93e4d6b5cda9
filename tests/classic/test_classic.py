"""ClassicKLD against loops written from the paper's equations."""

import collections
import math
import tracemalloc

import numpy as np
import pytest
from helpers import indices, one_by_one, reversal, rng, state
from hypothesis import given
from hypothesis import strategies as st
from statsmodels.nonparametric.smoothers_lowess import lowess

from river_kld import ClassicKLD


def cells_of(X, bins, bounds):
    low, high = bounds or (X.min(axis=0), X.max(axis=0))
    return [tuple(cell) for cell in ((X - low) / (high - low) * bins).clip(0, bins - 1).astype(int)]


def kl(earlier, later, outcomes, epsilon=1e-6):
    p, q = ([(side.count(o) / len(side)) or epsilon for o in outcomes] for side in (earlier, later))
    return sum(a / sum(p) * math.log(a / sum(p) / (b / sum(q))) for a, b in zip(p, q))


def naive_divergence(X, y, bins, weighted, bounds):
    cells, half = cells_of(X, bins, bounds), len(X) // 2
    if y is None:
        return kl(cells[:half], cells[half:], set(cells))
    labels = collections.defaultdict(lambda: ([], []))
    for row, cell in enumerate(cells):
        labels[cell][row >= half].append(y[row])
    return sum(
        kl(earlier, later, set(y)) * (len(earlier) / half if weighted else 1)
        for earlier, later in labels.values()
        if earlier and later
    )


@given(
    seed=st.integers(0, 1000),
    n_features=st.integers(1, 8),
    n_classes=st.sampled_from([None, 2, 3, 30]),
    bins=st.integers(2, 6),
    grid=st.sampled_from(["auto", "joint", "marginal"]),
    weighted=st.booleans(),
    bounds=st.sampled_from([None, (-1.0, 1.5)]),
)
def test_divergence_matches_the_equations(
    seed, n_features, n_classes, bins, grid, weighted, bounds
):
    X = rng(seed).normal(size=(250, n_features))
    y = n_classes and rng(seed).integers(n_classes, size=250)
    is_joint = grid == "joint" or (grid == "auto" and n_features <= 6)
    views = [X] if is_joint else np.split(X, n_features, axis=1)
    expected = []
    for pair in (slice(start, start + 120) for start in (0, 60, 120)):
        labels = None if y is None else y[pair].tolist()
        expected.append(
            np.mean([naive_divergence(v[pair], labels, bins, weighted, bounds) for v in views])
        )
    detector = ClassicKLD(60, bins, grid=grid, weighted=weighted, bounds=bounds)
    assert detector.scan(X, y).divergence == pytest.approx(expected, abs=1e-9)
    one_by_one(detector, X, y)
    assert detector.divergence == pytest.approx(expected[-1], abs=1e-9)


@pytest.mark.parametrize("window", [4, 5, 12, 31, 79])
def test_lowess_matches_statsmodels(window):
    scan = ClassicKLD(30, smoother="lowess", smoothing_window=window).scan(*reversal())
    points = np.arange(len(scan.divergence))
    expected = lowess(scan.divergence, points, frac=window / len(points), it=0)[:, 1]
    assert scan.smoothed == pytest.approx(expected, abs=1e-9)


def test_the_offline_average_is_centred_and_segments_are_runs_of_critical_slopes():
    detector = ClassicKLD(100, alpha=2.5)
    before, scan = state(detector), detector.scan(*reversal(6000, 3000, n_features=1))
    assert scan.smoothed[2:-2] == pytest.approx(np.convolve(scan.divergence, [0.2] * 5, "valid"))
    assert scan.slope == pytest.approx(np.diff(scan.smoothed))
    # The spike at chunk 30 enters the centred window two chunks early, and leaves three late.
    assert scan.segments == [(2800, 2899), (3300, 3399)]
    assert state(detector) == before


@pytest.mark.parametrize("smoother", ["moving_average", "lowess"])
@pytest.mark.parametrize("history", [None, 12])
@pytest.mark.parametrize("mode", ["both", "up", "down"])
def test_online_alarms_are_entries_into_the_critical_region(smoother, history, mode):
    X, y = reversal(4000)
    detector = ClassicKLD(40, smoother=smoother, smoothing_window=7, history=history, mode=mode)
    series, smoothed, expected, was_outside = detector.scan(X, y).divergence, [], [], False
    for end in range(1, len(series) + 1):
        recent = series[:end][-7:]
        fitted = (
            lowess(recent, np.arange(len(recent)), frac=1, it=0)[-1, 1] if end > 2 else recent[-1]
        )
        smoothed.append(fitted if smoother == "lowess" else recent.mean())
        slopes = np.diff(smoothed)[-(history or end) :]
        if len(slopes):
            excess = slopes[-1] - slopes.mean()
            outside = {"both": abs(excess), "up": excess, "down": -excess}[
                mode
            ] > 1.75 * slopes.std()
            expected += [40 * (end + 1) - 1] * int(outside and not was_outside)
            was_outside = outside
    assert indices(detector.update_many(X, y)) == expected != []


def test_alpha_can_be_changed_while_running():
    X, y = reversal(8000, 8000)
    detector = ClassicKLD(50)
    assert detector.update_many(X[:4000], y[:4000])
    detector.mutate({"alpha": 20})
    assert not detector.update_many(X[4000:], y[4000:])
    with pytest.raises(ValueError, match="alpha must be"):
        detector.mutate({"alpha": -1})
    assert detector.threshold == 20


def test_a_joint_grid_stores_only_occupied_cells():
    X = np.tile(rng(0).random((250, 60)), (2, 1))
    tracemalloc.start()
    scan = ClassicKLD(grid="joint").scan(X, np.arange(500) // 250)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert scan.divergence == pytest.approx([math.log(1e6)], rel=1e-4)
    assert peak < 5e6


def test_bounds_can_be_given_by_name_or_position():
    X, y = reversal(1000, n_features=2)
    rows = [{"b": b, "a": a} for a, b in X.tolist()]
    by_name = ClassicKLD(bounds={"a": (0, 2), "b": (0, 1)}).scan(rows, y).divergence
    assert by_name == pytest.approx(ClassicKLD(bounds=[(0, 2), (0, 1)]).scan(X, y).divergence)
    assert by_name != pytest.approx(ClassicKLD(bounds=(0, 1)).scan(X, y).divergence)

"""What KLD finds, and what it leaves alone."""

import numpy as np
import pytest
from helpers import delay, error_step, found_once, indices, one_by_one, reversal, rng
from scipy.signal import lfilter

from river_kld import KLD, datasets, evaluate

# Roughly three times the delay that each change's divergence allows at the default budget.
DELAYS = {"sine": 30, "checkerboard": 30, "blobs": 200, "wide": 200, "regression": 100}
DELAYS |= {"local": 900, "rare": 2000, "one_of_thirty": 200, "stuck_sensor": 200}


@pytest.mark.parametrize("family", datasets.FAMILIES)
def test_finds_each_kind_of_change_once(family):
    stream = datasets.Synthetic(family, n_concepts=3, seed=2)
    drifts = KLD().update_many(*stream.arrays())
    score = evaluate.score(drifts, stream.changes, stream.n_samples, DELAYS.get(family, 600))
    assert score.found == 2
    assert score.repeats <= (family == "dense")  # One of its columns may be ahead by luck.
    assert score.false_alarms <= 1


@pytest.mark.parametrize("seed", range(5))
def test_finds_both_reversals_in_a_short_stream(seed):
    X, y = reversal(1500, 500, seed)
    assert [i // 50 for i in indices(KLD().update_many(X, y ^ (np.arange(1500) >= 1000)))] == [
        10,
        20,
    ]


def test_a_slow_transition_raises_few_alarms():
    stream = datasets.KLDPaper(n_samples=500_000, n_drifts=4)
    detector = KLD()
    drifts = [drift for X, y in stream.chunks() for drift in detector.update_many(X, y)]
    score = evaluate.score(drifts, stream.changes, stream.n_samples, 2000)
    assert score.found == 4
    assert score.repeats <= 2 * 4


@pytest.mark.parametrize("seed", range(4))
def test_a_second_step_in_the_same_direction_is_not_taken_for_the_first(seed):
    X = rng(seed).random((6000, 2))
    y = X[:, 0] > np.repeat([0.2, 0.4, 0.6], 2000)
    assert [i // 200 for i in indices(KLD().update_many(X, y))] == [10, 20]


def stationary(name, n):
    random = rng(3)
    X = random.normal(size=(n, 4))
    signal = X[:, 0] + X[:, 1]
    return {
        "two classes": (X, (signal > 0) ^ (random.random(n) < 0.1)),
        "no noise": (X, signal > 0),
        "rare class": (X, signal > 3.3),
        "many classes": (X, np.rint(2 * signal + random.normal(0, 2, n)).clip(-9, 9)),
        "numeric": (X, signal + random.standard_t(3, n)),
        "ties": (random.poisson(0.3, (n, 5)), random.integers(3, size=n)),
        "no labels": (random.standard_cauchy((n, 4)), None),
        "number": (np.exp(signal), None),
        "bits": (signal > 2, None),
    }[name]


STATIONARY = ["two classes", "no noise", "rare class", "many classes", "numeric", "ties"]
STATIONARY += ["no labels", "number", "bits"]


@pytest.mark.parametrize("name", STATIONARY)
def test_keeps_the_budget_over_all_that_is_watched(name):
    assert len(KLD(2000, watch="both").update_many(*stationary(name, 40_000))) <= 20


def test_a_smaller_budget_is_spent():
    values, _ = stationary("number", 40_000)
    assert len(KLD(300).update_many(values)) > 5 + len(KLD().update_many(values))


@pytest.mark.parametrize("rho", [0.9, 0.99])
@pytest.mark.parametrize("noise", [0, 1])
def test_keeps_close_to_the_budget_on_autocorrelated_rows(rho, noise):
    X = lfilter([(1 - rho**2) ** 0.5], [1, -rho], rng(1).normal(size=(60_000, 4)), axis=0)
    X += noise * rng(2).normal(size=X.shape)
    for arguments in ((X[:, 0],), (X,), (X[:, :3], X[:, 0] + X[:, 3] > 0)):
        assert len(KLD(10_000).update_many(*arguments)) <= 12


@pytest.mark.parametrize(("rho", "budgets"), [(0.9, 1), (0.99, 2)])
def test_stays_near_the_budget_when_slow_features_linger_at_a_noisy_boundary(rho, budgets):
    streams = [datasets.Synthetic("sea", 300_000, 1, 0, rho, seed) for seed in range(1, 5)]
    assert sum(len(KLD().update_many(*stream.arrays())) for stream in streams) <= 12 * budgets


def test_a_wandering_class_balance_does_not_hide_a_reversal():
    early, delays = [], []
    for seed in range(20):
        hidden = lfilter([0.14], [1, -0.99], rng(seed).normal(size=10_100))
        X = rng(seed + 100).normal(size=(10_100, 2))
        drifts = KLD().update_many(X, (X[:, 0] + 0.7 * hidden > 0) ^ (np.arange(10_100) >= 10_000))
        early.append(sum(row < 10_000 for row in indices(drifts)))
        delays.append(delay(drifts, 10_000))
    assert np.median(delays) < 20
    assert np.quantile(delays, 0.9, method="lower") < 40
    assert np.mean(early) <= 3.5  # The first thousand rows hold only a few swings of the balance.


def errors_in_runs(n=30_000):
    hidden = lfilter([0.31], [1, -0.95], rng(0).normal(size=n))
    return rng(1).random(n) < np.where(hidden > 1.5, 0.7, 0.05)


def test_runs_of_errors_are_reported_unless_memory_is_asked_for():
    errors = errors_in_runs()
    by_default = indices(KLD().update_many(errors))
    assert by_default == indices(KLD(memory=False).update_many(errors))
    assert len(by_default) > 30
    assert len(KLD(memory=True).update_many(errors)) < 8


def test_without_memory_every_swing_is_reported():
    X = lfilter([0.2], [1, -0.98], rng(0).normal(size=(10_000, 3)), axis=0)
    for data in ((X[:, 0],), (X,), (X[:, :2], X[:, 0] + X[:, 2] > 0)):
        learned = indices(KLD(memory=True).update_many(*data))
        assert learned == indices(KLD().update_many(*data))
        assert len(KLD(memory=False).update_many(*data)) > 30 + len(learned)


def test_without_memory_a_given_season_is_still_normal():
    values = 5 * np.sin(np.arange(10_000) * np.pi / 50) + rng(0).normal(size=10_000)
    assert max(indices(KLD(memory=False, season=100).update_many(values)), default=0) < 1000


@pytest.mark.parametrize("value", ["yes", None, 0.5])
def test_memory_must_be_one_of_three(value):
    with pytest.raises(ValueError, match="memory must be one of 'auto', True, False"):
        KLD(memory=value)


def test_tells_feature_drift_from_concept_drift():
    X = rng(0).normal(size=(8000, 3))
    X[5000:, 1] += 1
    y = (X[:, 0] > 0) ^ (rng(1).random(8000) < 0.1)
    assert KLD().update_many(X, y) == []
    for watch in ("both", "features"):
        [drift] = KLD(watch=watch).update_many(X, y)
        assert (drift.kind, drift.index // 100) == ("features", 50)
    assert KLD(watch="features").update_many(*reversal()) == []
    assert KLD(watch="concept").update_many(X) == []


def test_warnings_come_before_drifts_and_are_rare_otherwise():
    detector, warned, announced = KLD(), [], []
    for error in datasets.ErrorBits([0.1, 0.25, 0.5, 0.25], 4000).arrays()[0].tolist():
        detector.update(error)
        if detector.drift_detected:
            announced.append(warned[-1])
        warned.append(detector.warning_detected)
    assert len(announced) == 3
    assert sum(announced) >= 2
    assert np.mean(warned) < 0.03


@pytest.mark.parametrize(("mode", "expected"), [("both", [1, 2, 3]), ("up", [1, 3]), ("down", [2])])
@pytest.mark.parametrize("noise", [0, 1])
def test_mode_picks_the_direction(mode, expected, noise):
    values = np.repeat([0.5, 3, 0.5, 3], 1000) + noise * rng(0).normal(size=4000)
    drifts = KLD(mode=mode).update_many(values)
    assert [divmod(i, 1000)[0] for i in indices(drifts) if i % 1000 < 30] == expected
    assert len(drifts) == len(expected)


def test_only_an_early_fall_in_error_bits_is_taken_for_learning():
    early = error_step(at=400, before=0.7, after=0.1)
    assert KLD().update_many(early) == []
    assert found_once(KLD().update_many(2.0 * early), 400, 60)
    assert found_once(KLD(mode="down").update_many(early), 400, 60)
    assert found_once(KLD().update_many(~early), 400, 60)
    assert found_once(KLD().update_many(error_step(at=1000, before=0.7, after=0.1)), 1000, 60)


@pytest.mark.parametrize(
    ("target", "scale", "is_numeric"),
    [("auto", 3, False), ("auto", 3000, True), ("numeric", 3, True), ("classes", 60, False)],
)
def test_target_decides_between_classes_and_numbers(target, scale, is_numeric):
    X = rng(0).random((6000, 2))
    y = np.rint(scale * np.where(np.arange(6000) < 5000, X[:, 0], 1 - X[:, 0]))
    [drift] = KLD(target=target).update_many(X, y)
    assert all(isinstance(key, str) == is_numeric for key in drift.regions[0].after)


def test_divergence_estimates_the_true_one():
    detector = KLD(1e15)
    detector.update_many(np.arange(4096) * 0.618 % 1 < 0.5)
    assert detector.divergence < 1e-3
    detector.update_many(np.arange(256) * 0.618 % 1 < 0.6)
    assert detector.divergence == pytest.approx(0.6 * np.log(1.2) + 0.4 * np.log(0.8), abs=0.005)


@pytest.mark.parametrize(
    "name", ["two classes", "numeric", "many classes", "no labels", "number", "bits"]
)
@pytest.mark.parametrize("watch", ["auto", "both"])
def test_memory_is_bounded(name, watch):
    X, y = stationary(name, 60_000)
    detector, limit = KLD(1e9, watch), {"bits": 20_000, "number": 200_000}.get(name, 2_000_000)
    for start in range(0, 60_000, 10_000):
        batch, rows = slice(start, start + 9000), slice(start + 9000, start + 10_000)
        detector.update_many(X[batch], None if y is None else y[batch])
        one_by_one(detector, X[rows], None if y is None else y[rows])
        assert detector._raw_memory_usage < limit


def test_an_alarm_on_bits_fits_in_the_same_memory():
    detector = KLD()
    assert detector.update_many(error_step())
    assert detector._raw_memory_usage < 20_000

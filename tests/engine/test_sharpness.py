"""Small, dense and early changes, and changes that are too small to report."""

import math

import numpy as np
import pytest
from helpers import delay, dicts, found_once, indices, one_by_one, rng, slow, state
from hypothesis import given, settings
from hypothesis import strategies as st

from river_kld import KLD
from river_kld.engine import look_back
from river_kld.engine.features import fitting as features

pytestmark = pytest.mark.slow

NATS = math.log(100_000)  # No test can expect an alarm before the rows hold this much.


def embedding(random, n, width, is_correlated=False):
    X = random.normal(size=(n, width))
    if not is_correlated:
        return X
    variances = 1 / np.arange(1, width + 1)
    return (
        X
        * np.sqrt(variances / variances.mean())
        @ np.linalg.qr(random.normal(size=(width, width)))[0]
    )


def shifted(random, X, at, norm):
    X[at:] += random.choice([-1, 1], X.shape[1]) * norm / X.shape[1] ** 0.5
    return X


@pytest.mark.parametrize(("width", "is_correlated"), [(32, False), (128, False), (128, True)])
def test_many_columns_that_each_move_a_little_raise_one_alarm(width, is_correlated):
    X = shifted(rng(1), embedding(rng(0), 4000, width, is_correlated), 2500, norm=1)
    drifts = KLD().update_many(X)
    # One column holds 1 / (2 * width) nats a row, so a test of each would need 700 rows or more.
    assert found_once(drifts, 2500, 250)
    assert abs(drifts[0].onset - 2500) < 80
    assert len(drifts[0].features) > width / 2


def test_a_column_that_has_changed_does_not_blind_the_rest():
    X = shifted(rng(1), embedding(rng(2), 3500, 32), 3000, norm=1)
    X[2900:, 7] += 3
    first, second = KLD().update_many(X)
    assert (first.index // 10, list(first.features)) == (290, [7])
    assert 3000 < second.index < 3150


UNCHANGED = {
    "wide": lambda r, n: r.normal(size=(n, 96)),
    "a skewed factor": lambda r, n: np.maximum(r.normal(size=(n, 12)) + r.normal(size=(n, 1)), 0),
    "rows of any size": lambda r, n: r.normal(size=(n, 16)) * r.lognormal(size=(n, 1)),
    "sparse": lambda r, n: np.where(r.random((n, 30)) < 0.1, r.normal(size=(n, 30)), np.nan),
    "flags": lambda r, n: 1.0 * (r.random((n, 20)) < np.linspace(0.01, 0.5, 20)),
}


@pytest.mark.parametrize("name", UNCHANGED)
def test_young_tables_keep_the_budget(name):
    tables = (UNCHANGED[name](rng(seed), 1000) for seed in range(20))
    assert sum(len(KLD(1000).update_many(X)) for X in tables) <= 20 + 2 * 20**0.5  # It is a mean.


def mean_delay(draw, at, runs, miss=2000):
    streams = (draw(rng(seed), np.arange(at + miss) >= at) for seed in range(runs))
    return np.mean([min(delay(KLD().update_many(*stream), at), miss) for stream in streams])


def test_a_boundary_that_turns_after_a_thousand_rows_is_found():
    def draw(random, after):
        X, angle = random.normal(size=(len(after), 10)), after / 2
        side = X[:, :5].sum(axis=1) * np.cos(angle) + X[:, 5:].sum(axis=1) * np.sin(angle) > 0
        return X, side ^ (random.random(len(after)) < 0.05)

    assert mean_delay(draw, 1000, 20) < 2 * 231  # Twice that of a chart on the true model's score.


@pytest.mark.parametrize(
    ("at", "shift", "spread", "nats"), [(50, 1.2, 1, 0.72), (300, 0, 1.5, 0.22)]
)
def test_an_early_step_is_not_taken_for_memory(at, shift, spread, nats):
    def draw(random, after):
        return (random.normal(size=len(after)) * spread**after + shift * after,)

    # A faint step cannot be told from a wander before the fit at row 128.
    assert mean_delay(draw, at, 100, miss=1000) < max(128 - at, 0) + 3 * NATS / nats


def test_looking_back_places_a_step_that_the_bets_let_through():
    # Evenly spread values have no luck. The 60 rows hold 60 / 2 * 0.8**2 = 19 nats at the most.
    order = rng(3).permutation
    quantiles = [order(np.sort(rng(4).normal(size=99 * n))[49::99]) for n in (60, 600)]
    [drift] = KLD().update_many(np.concatenate([quantiles[0], quantiles[1] + 0.8]))
    assert abs(drift.onset - 60) < 15


@pytest.mark.parametrize("rho", [0.3, 0.6, 0.9])
def test_looking_back_takes_no_swing_for_a_step(rho, monkeypatch):
    def alarms():
        return sum(len(KLD().update_many(slow(rng(seed), 1000, rho))) for seed in range(40))

    looking_back = alarms()
    monkeypatch.setattr(look_back, "find_steps", lambda *_: None)
    assert looking_back <= alarms() + 1


@pytest.mark.parametrize("name", ["40 weak features", "26 classes"])
def test_a_models_own_rows_raise_no_alarm_by_their_optimism(name):
    def draw(random):
        X, y = random.normal(size=(1500, 40)), random.integers(26, size=1500)
        centres = random.normal(size=(26, 12))
        return (X[:, :12] + centres[y], y) if name == "26 classes" else (X, X.sum(axis=1) > 0)

    assert sum(len(KLD(10_000).update_many(*draw(rng(seed)))) for seed in range(20)) <= 3


@pytest.mark.parametrize("floor", [0.005, 0.02, 0.125])
def test_min_divergence_is_half_the_square_of_a_shift(floor):
    size, after = math.sqrt(2 * floor), np.arange(60_000) >= 30_000
    noise = rng(5).normal(size=len(after))
    assert KLD().update_many(noise + 0.7 * size * after)
    assert not KLD(min_divergence=floor).update_many(noise + 0.7 * size * after)
    # At twice the shift, three times the floor is left over on each row.
    drifts = KLD(min_divergence=floor).update_many(noise + 2 * size * after)
    assert found_once(drifts, 30_000, 3 * NATS / (3 * floor))


@pytest.mark.parametrize(("floor", "n_alarms"), [(0.01, 1), (0.3, 0)])
def test_min_divergence_counts_a_local_change_by_its_share_of_the_rows(floor, n_alarms):
    # A reversal under 10% noise is 0.8 * log(9) = 1.76 nats, here on a tenth of the rows.
    X, after = rng(6).random((12_000, 3)), np.arange(12_000) >= 9000
    y = (X[:, 0] > 0.5) ^ (rng(7).random(12_000) < 0.1) ^ (after & (X[:, 1] > 0.9))
    assert len(KLD(min_divergence=floor).update_many(X, y)) == n_alarms


def test_min_divergence_lets_no_outage_pass():
    values = np.where(np.arange(3000) < 2500, rng(8).normal(size=3000), np.nan)
    assert found_once(KLD(min_divergence=0.5).update_many(values), 2500, 12)


@pytest.mark.parametrize("value", [-0.1, math.nan, math.inf, "0.1", None, True])
def test_min_divergence_must_be_a_size(value):
    with pytest.raises(ValueError, match="min_divergence must be a number"):
        KLD(min_divergence=value)


def test_a_large_fit_is_spread_over_rows_and_loses_no_change(monkeypatch):
    X, sizes, fit_columns = slow(rng(9), (2300, 50), 0.7), [], features.fit_columns

    def counted(tables, group, window, setting):
        sizes.append((window.end, len(group)))
        return fit_columns(tables, group, window, setting)

    monkeypatch.setattr(features, "fit_columns", counted)
    X[2049:, 49] += 20
    drifts = KLD(1e8).update_many(X)
    turns = [size for row, size in sizes if 2048 <= row < 2100]
    assert max(turns) <= 8 < 49 <= sum(turns)
    assert (drifts[-1].onset, next(iter(drifts[-1].features))) == (2049, 49)


@settings(max_examples=8, deadline=None)
@given(st.integers(0, 1000), st.integers(1, 699), st.sampled_from([3, 9, 200]))
def test_wide_rows_give_the_same_state_one_by_one_and_in_batches(seed, cut, width):
    X = shifted(rng(seed), embedding(rng(seed), 700, width), 500, norm=3)
    single, batched = KLD(5000), KLD(5000)
    drifts = batched.update_many(X[:cut]) + batched.update_many(X[cut:])
    assert indices(one_by_one(single, dicts(X, range(width)))) == indices(drifts) != []
    assert state(single) == state(batched)

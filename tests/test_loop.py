"""The compiled loop, against a naive one and against the theorem behind the budget."""

import copy
import math
import os
import re
import subprocess
import sys

import naive
import numba
import numpy as np
import pytest
from helpers import rng, slow, wave
from hypothesis import assume, given
from hypothesis import strategies as st

from river_kld import KLD
from river_kld.bets import outcomes, runs, tempering
from river_kld.engine import stepping
from river_kld.engine.state import FACTORS, GAP, OUTCOMES, OUTSIDE, RUNS, STUCK
from river_kld.forecast.memory import has_memory
from river_kld.rows.codes import MISSING

FITTED, N = 2050, 2250  # No fit falls between them.


def stream(name):
    random = rng(4)
    X, noise = random.normal(size=(N, 3)), random.normal(size=N)
    gaps = np.where(random.random(N) < 0.2, np.nan, X[:, 1])
    letters = random.choice(np.array(list("abcd"), object), N)
    codes = np.array([f"c{code}" for code in random.integers(90, size=N)], object)
    mixed = np.column_stack([X[:, 0] + X[:, 2], gaps, X[:, 2], letters, codes])
    return {
        "number": (noise, None),
        "cycle with memory": (4 * wave(N, 24.5) + slow(random, N, 0.7), None),
        "volatile": (noise * np.exp(slow(random, N, 0.95)), None),
        "table": (mixed, None),
        "common factor": (random.normal(size=(N, 8)) + 2 * noise[:, None], None),
        "checkerboard": (X, (X[:, 0] > 0) ^ (X[:, 1] > 0) ^ (noise > 1.5)),
        "classes": (mixed, np.rint(X[:, 0] + (letters == "a") + noise / 2).clip(-2, 2)),
        "hidden cause": (X, X[:, 0] + slow(random, N, 0.9) > 0),
        "quantity": (X, X[:, 0] + 2 * (X[:, 1] > 1) + slow(random, N, 0.7)),
    }[name]


NAMES = ["number", "cycle with memory", "volatile", "table", "checkerboard", "classes"]
NAMES += ["hidden cause", "quantity", "common factor"]


@pytest.mark.parametrize("name", NAMES)
@pytest.mark.parametrize("floor", [0, 0.01])
def test_the_loop_agrees_with_a_naive_one(name, floor):
    (X, y), detector, wealth = stream(name), KLD(1e15, min_divergence=floor), []
    detector.update_many(X[:FITTED], None if y is None else y[:FITTED])
    start = copy.deepcopy(detector._engine.state)
    for row in range(FITTED, N):
        detector.update(X[row], None if y is None else y[row])
        wealth.append(math.expm1(detector.statistic))
    end = detector._engine.state
    if y is None:
        expected = naive.feature_wealth(start, end.features.history[FITTED:N])
        forecast, account = (end.features.columns[0][part] for part in ("forecast", "account"))
        assert (forecast["slots"] > 0) == (name == "cycle with memory")
        assert account["is_tempered"] or name != "volatile"
        assert len(end.features.motion) == FACTORS + 1 or name != "common factor"
    else:
        expected = naive.concept_wealth(start, end.concept.history[FITTED:N], y[FITTED:])
        assert end.concept.model["has_memory"][0] == (name == "hidden cause")
    assert wealth == pytest.approx(list(expected), rel=1e-3)


UNCHANGED = {
    "number": lambda r: (r.lognormal(size=120), None),
    "bits": lambda r: (r.random(120) < 0.3, None),
    "table": lambda r: (r.normal(size=(120, 3)), None),
    "many categories": lambda r: ([{"a": f"c{code}"} for code in r.integers(60, size=120)], None),
    "classes": lambda r: (X := r.normal(size=(120, 2)), X[:, 0] + r.normal(size=120) > 0),
    "quantity": lambda r: (X := r.normal(size=(120, 2)), X[:, 0] + r.normal(size=120)),
}


@pytest.mark.parametrize("name", UNCHANGED)
def test_wealth_grows_by_at_most_one_a_row(name):
    staked = 120 if name not in ("classes", "quantity") else 120 - 32  # The model's rows are not.
    wealth = []
    for seed in range(120):
        detector = KLD(1e15)
        detector.update_many(*UNCHANGED[name](rng(seed)))
        wealth.append(math.expm1(detector.statistic))
    # Much of the mean is in rare windfalls. Without them it is lower, but known more closely.
    assert 0.3 * staked < np.minimum(wealth, 10 * staked).mean() < staked


@given(st.integers(0, 1000), st.sampled_from([outcomes.for_numbers, outcomes.for_categories]))
def test_every_bet_is_fair_on_its_reference_and_the_stakes_make_one(seed, weigh):
    counts = rng(seed).integers(50, 400, size=(3, OUTCOMES))
    weights, stakes, _ = weigh(counts)
    assert np.einsum("co,cob->cb", counts / counts.sum(axis=1, keepdims=True), weights) == (
        pytest.approx(1, abs=0.25)  # Capping the weights only lowers them.
    )
    assert (np.einsum("co,cob->cb", counts, weights) <= 1.01 * counts.sum(1, keepdims=True)).all()
    assert stakes.sum(axis=1) == pytest.approx(1)


@pytest.mark.parametrize("stay", [0.5, 0.8, 0.9])
def test_tempering_follows_the_long_run_variance_of_a_markov_chain(stay):
    found = (rng(0).random((20, 8192)) > stay).cumsum(axis=1) % 2
    weights = np.tile(np.float32([[0.95], [1.05]]), (20, 1, 32))
    measured = tempering.clustering(weights, found)
    powers, _ = tempering.powers_and_drifts(weights, found, measured)
    assert np.median(1 / powers) == pytest.approx(stay / (1 - stay), rel=0.15)
    assert ((measured["significance"] > 4) == (stay > 0.5)).all()


def test_weights_that_never_vary_do_not_cluster():
    weights = np.tile(np.linspace(0.01, 3, 32, dtype=np.float32), (1, 2, 1))
    assert tempering.clustering(weights, np.zeros((1, 8192), int))["significance"] == 0


def test_a_runs_limit_is_twice_its_record_and_at_least_eight():
    values, table = rng(0).normal(size=(1, 5000)), np.zeros(1, RUNS)
    values[0, 1000:1011], values[0, 2000:2007] = MISSING, 0.25
    repeats = np.pad(values[:, 1:] == values[:, :-1], ((0, 0), (1, 0)))
    runs.fit_runs(table, values, repeats, np.zeros((1, 1), int), 1e5)
    assert table["limits"][0, [GAP, STUCK, OUTSIDE]].tolist() == [22, 12, 8]


def run(code, **environment):
    command = [sys.executable, "-c", code]
    return subprocess.check_output(command, env=os.environ | environment, text=True).strip()


def test_the_published_detectors_work_without_numba():
    code = (
        "import pickle, sys, river_kld as k\n"
        "for make in (k.EDDM, k.ACDDM, k.ClassicKLD):\n"
        "    (detector := make()).update_many([0, 1] * 400)\n"
        "    pickle.loads(pickle.dumps(detector)).update(1)\n"
        "print('numba' in sys.modules)"
    )
    assert run(code) == "False"


def test_it_works_where_no_cache_can_be_written():
    code = (
        "import os, river_kld\n"
        "def refuse(*_, **__): raise PermissionError\n"
        "os.makedirs = refuse\n"
        "print(river_kld.KLD().update_many([0.5] * 100 + [9.0] * 20)[0].onset)\n"
        "from river_kld.engine.replay import outcomes\n"
        "print(outcomes.stats.cache_path)"
    )
    assert run(code).split() == ["100", "None"]


@given(st.lists(st.booleans(), min_size=40, max_size=80), st.lists(st.integers(1, 39), max_size=3))
def test_a_runs_record_is_that_of_a_naive_count(gaps, onsets):
    gaps, onsets = np.repeat(gaps, 3), sorted(onsets)
    values, table = np.where(gaps, MISSING, np.arange(len(gaps)))[None], np.zeros(1, RUNS)
    runs.fit_runs(table, values, np.zeros(values.shape, bool), np.array([[0, *onsets]]), 0.011)
    ended = [run.span() for run in re.finditer("1+(?=0)", "".join(map(str, 1 * gaps)))]
    is_change = {(a, b): any(a - 2 <= onset <= b for onset in onsets) for a, b in ended}
    lengths = [[b - a for a, b in ended if is_change[a, b] == kind] for kind in (False, True)]
    record = max(lengths[0] + sorted(lengths[1])[:-1], default=0)
    assume(gaps[max(onsets, default=0) :].mean() < 0.8)  # Else chance sets the limit.
    assert table["limits"][0, GAP] == max(2 * record, 8)


@given(st.integers(0, 1000), st.floats(-0.3, 0.3), st.integers(16, 1500))
def test_the_test_for_memory_agrees_with_a_naive_one(seed, rho, n):
    values = slow(rng(seed), n, rho)
    sample = np.sort(values[:: max(n // 128, 1)])
    series = values.clip(sample[len(sample) // 50], sample[-1 - len(sample) // 50])
    series, errors = series - series.mean(), []
    for lags in ([1, 2, 3], [1], [1], [1]):
        if len(series) >= 16:
            energy = series @ series / len(series) ** 0.5
            errors += [abs(series[lag:] @ series[:-lag]) / energy for lag in lags]
        series = series[len(series) % 6 :].reshape(-1, 6).sum(axis=1)
    assert has_memory(values[None])[0] == (max(errors) > 3.3)


def test_the_pinned_tables_fill_their_block_and_no_more():
    context = numba.core.registry.cpu_target.target_context
    size = context.get_abi_sizeof(context.get_value_type(stepping._UNPACKED))
    assert size == np.dtype(np.intp).itemsize * stepping._WORDS

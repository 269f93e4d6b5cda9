"""EDDM and ACDDM against worked examples and naive versions of their definitions."""

import math
import re
import statistics

import numpy as np
import pandas as pd
import pytest
from helpers import indices, one_by_one, rng, state
from hypothesis import given
from hypothesis import strategies as st

from river_kld import ACDDM, EDDM


def naive_eddm(errors, warm_start, beta):
    alarms, positions, highest = [], [], 0
    for row in np.flatnonzero(errors).tolist():
        positions.append(row)
        gaps = np.diff(positions).tolist()
        if len(gaps) >= warm_start:
            score = statistics.fmean(gaps) + 2 * np.std(gaps)
            highest = max(highest, score)
            if score / highest < beta:
                alarms.append(row)
                positions, highest = [], 0
    return alarms


def naive_acddm(errors, warm_start, stable_start, alpha, theta, beta):
    alarms, t, wrong, lowest, gap_sum, stable = [], 0, 0, math.inf, 0, False
    for row, error in enumerate(errors):
        t, wrong = t + 1, wrong + error
        if t <= warm_start:
            continue
        bound = {c: math.sqrt(math.log(1 / (1 - c)) / (2 * t)) for c in (alpha, theta, beta)}
        lowest = min(lowest, wrong / t)
        gap = wrong / t - lowest
        gap_sum += gap
        stable = stable or (t > stable_start and gap_sum / t <= bound[theta])
        if gap > bound[alpha] or (stable and gap > bound[beta]):
            alarms.append(row)
            t, wrong, lowest, gap_sum, stable = 0, 0, math.inf, 0, False
    return alarms


def wandering_errors(seed):
    random = rng(seed)
    return (random.random(3000) < random.uniform(0.02, 0.5, 6).repeat(500)).tolist()


def test_eddm_worked_example():
    detector, shortfalls, warnings = EDDM(), [], []
    for gap in [10] + [8, 12] * 15 + [4] * 36:
        for _ in range(gap - 1):
            detector.update(0)
            assert detector.warning_detected == any(warnings[-1:]), "a warning holds"
        detector.update(1)
        shortfalls.append(detector.statistic)
        warnings.append(detector.warning_detected)
    assert warnings.index(True) == 30 + 24
    assert 1 - shortfalls[30 + 30] == pytest.approx(0.9220, abs=5e-5)
    assert 1 - shortfalls[30 + 36] == pytest.approx(0.8983, abs=5e-5)
    assert (detector.last_drift.index, detector.warning_detected) == (453, False)


def test_acddm_by_hand():
    # One error on row 201 gives a gap of 1/201, and k errors k/(200 + k). The bound,
    # sqrt(ln 10 / 2t), is 0.0732 at k = 15 (gap 0.0698) and 0.0730 at k = 16 (gap 0.0741).
    assert indices(ACDDM().update_many([0] * 200 + [1] * 20)) == [215]
    # Once the rate has settled, the bound is sqrt(ln(1 / 0.9) / 2t): 17.8 errors at t = 6,018.
    assert indices(ACDDM().update_many([0] * 6000 + [1] * 20)) == [6017]


@given(st.integers(0, 1000), st.integers(1, 40), st.floats(0.71, 0.949))
def test_eddm_matches_its_definition(seed, warm_start, beta):
    errors, detector = wandering_errors(seed), EDDM(warm_start, 0.95, beta)
    expected = naive_eddm(errors, warm_start, beta)
    assert indices(detector.clone().update_many(errors)) == expected
    assert indices(one_by_one(detector, errors)) == expected


@given(st.integers(0, 1000), st.integers(0, 200), st.integers(0, 800), *[st.floats(0.02, 0.98)] * 3)
def test_acddm_matches_its_definition(seed, warm_start, stable_start, alpha, theta, beta):
    errors, settings = wandering_errors(seed), (warm_start, stable_start, alpha, theta, beta)
    expected = naive_acddm(errors, *settings)
    assert indices(ACDDM(*settings).update_many(errors)) == expected
    assert indices(one_by_one(ACDDM(*settings), errors)) == expected


@pytest.mark.parametrize("make", [EDDM, ACDDM])
@pytest.mark.parametrize("value", [0.7, 2, -1, math.nan, None, "1", pd.NA, [1], np.ones(1)])
def test_anything_but_a_bit_is_refused(make, value):
    detector = make()
    detector.update_many([0, 1] * 50)
    before, message = state(detector), re.escape(repr(value)) + ".*KLD"
    with pytest.raises(ValueError, match=message):
        detector.update(value)
    with pytest.raises(ValueError, match="row 70000: .*" + message):
        detector.update_many([1] * 70_000 + [value, 0])
    assert state(detector) == before

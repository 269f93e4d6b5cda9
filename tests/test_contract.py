"""What every detector promises, alone and inside River's learners."""

import copy
import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import dicts, error_step, indices, one_by_one, reversal, state
from hypothesis import given
from hypothesis import strategies as st
from river import base, checks, drift, ensemble, forest, naive_bayes, tree

from river_kld import ACDDM, EDDM, KLD, ClassicKLD

DETECTORS = [EDDM(), ACDDM(), KLD(), ClassicKLD(chunk_size=50)]


@pytest.fixture(params=DETECTORS, ids=str)
def detector(request):
    return request.param.clone()


def test_passes_rivers_checks(detector):
    checks.check_estimator(detector)
    assert isinstance(detector, base.DriftAndWarningDetector | base.BinaryDriftAndWarningDetector)
    assert detector, "ARF replaces a detector that is falsy"


def test_a_clone_has_the_parameters_and_none_of_the_past(detector):
    fresh = state(detector)
    assert detector.update_many(error_step())
    assert state(detector.clone()) == fresh
    assert repr(detector.clone()) == repr(detector)
    assert state(detector.clone(include_attributes=True)) == state(detector) != fresh


def test_flags_and_diagnostics_agree_on_every_row(detector):
    assert detector.last_drift is None
    alarms = []
    for row, error in enumerate(error_step().tolist()):
        assert detector.update(error) is None
        assert not (detector.drift_detected and detector.warning_detected)
        if detector.drift_detected:
            alarms.append(row)
            assert detector.statistic > detector.threshold
        elif not isinstance(detector, ClassicKLD):  # Its alarm is on entering the critical region.
            assert detector.statistic <= detector.threshold
        if alarms:
            assert detector.last_drift.index == alarms[-1]
    assert any(1500 <= row < 1700 for row in alarms)
    assert np.diff([-2, *alarms]).min() > 1


@pytest.mark.parametrize("make", [EDDM, ACDDM])
def test_only_the_row_count_survives_a_drift(make):
    used, later = make(), error_step(seed=1)
    first = make().update_many(error_step())[0].index + 1
    used.update_many(error_step()[:first])
    assert indices(used.update_many(later)) == [
        first + i for i in indices(make().update_many(later))
    ]


@pytest.mark.parametrize("template", DETECTORS, ids=str)
@given(cuts=st.lists(st.integers(0, 3000), max_size=6), seed=st.integers(0, 50))
def test_any_cut_into_batches_matches_row_by_row(template, cuts, seed):
    errors, single, batched = error_step(seed=seed), template.clone(), template.clone()
    drifts = [d for part in np.split(errors, sorted(cuts)) for d in batched.update_many(part)]
    assert drifts == one_by_one(single, errors.tolist())
    for name in ("statistic", "threshold", "drift_detected", "warning_detected"):
        assert getattr(batched, name) == getattr(single, name)
    assert state(batched) == state(single)


@pytest.mark.parametrize("container", [list, tuple, pd.Series, pl.Series])
@pytest.mark.parametrize("dtype", [bool, int, float])
def test_every_container_and_type_of_bit_gives_the_same_alarms(detector, container, dtype):
    errors = error_step()
    expected = detector.clone().update_many(errors)
    assert detector.clone().update_many(container(errors.astype(dtype).tolist())) == expected
    if container is list:
        assert one_by_one(detector, errors.astype(dtype)) == expected


@pytest.mark.parametrize("duplicate", [copy.deepcopy, lambda d: pickle.loads(pickle.dumps(d))])
def test_a_copy_goes_on_alone(detector, duplicate):
    errors = error_step()
    detector.update_many(errors[:1490])
    twin, before = duplicate(detector), state(detector)
    drifts = twin.update_many(errors[1490:])
    assert state(detector) == before
    assert drifts == detector.update_many(errors[1490:]) != []


@pytest.mark.parametrize("background", [True, False])
def test_every_alarm_swaps_the_model_in_rivers_wrapper(detector, background):
    wrapper = drift.DriftRetrainingClassifier(naive_bayes.GaussianNB(), detector, background)
    X, y = reversal()
    swaps = 0
    for x, label in zip(dicts(X), y.tolist()):
        before = wrapper.model
        wrapper.learn_one(x, label)
        assert (wrapper.model is not before) == detector.drift_detected
        swaps += detector.drift_detected
    assert swaps


LEARNERS = {
    "ARF": lambda d: forest.ARFClassifier(
        3, max_features=None, drift_detector=d, warning_detector=d.clone(), seed=1
    ),
    "SRP": lambda d: ensemble.SRPClassifier(
        n_models=3, subspace_size=3, drift_detector=d, warning_detector=d.clone(), seed=1
    ),
    "HAT": lambda d: tree.HoeffdingAdaptiveTreeClassifier(
        grace_period=50, drift_detector=d, drift_window_threshold=50, seed=1
    ),
}


@pytest.mark.parametrize("learner", LEARNERS)
def test_raises_alarms_inside_rivers_learners(detector, learner, monkeypatch):
    alarms, record = [], type(detector)._record
    monkeypatch.setattr(type(detector), "_record", lambda d, a: alarms.append(a) or record(d, a))
    model, (X, y) = LEARNERS[learner](detector), reversal()
    for row, (x, label) in enumerate(zip(dicts(X), y.tolist())):
        if row == 1200:
            alarms.clear()
        model.learn_one(x, label)
    assert alarms


def test_kld_serves_rivers_regressors():
    model = forest.ARFRegressor(2, drift_detector=KLD(), warning_detector=KLD(3000), seed=1)
    X, y = reversal()
    for x, label in zip(dicts(X), (y + 5.0 * (np.arange(len(y)) >= 1200)).tolist()):
        model.learn_one(x, label)
    assert model.n_drifts_detected() >= 2


BAD_PARAMETERS = {
    EDDM: {"warm_start": 0, "alpha": 1.5, "beta": 0.99},
    ACDDM: {"warm_start": -1, "stable_start": 2.5, "alpha": 1, "theta": 0, "beta": -0.1},
    KLD: {
        "season": 1,
        "false_alarm_every": 0,
        "watch": "all",
        "target": "y",
        "mode": "side",
        "ignore": [[]],
    },
    ClassicKLD: {"chunk_size": 1, "bins": 1, "alpha": 0, "smoother": "x", "smoothing_window": 0}
    | {"grid": "x", "bounds": (1, 0), "weighted": "yes", "epsilon": 0, "history": 1, "mode": "x"},
}


@pytest.mark.parametrize(
    ("make", "name", "value"),
    [(make, *pair) for make, bad in BAD_PARAMETERS.items() for pair in bad.items()],
)
def test_a_bad_parameter_is_refused_with_its_range(make, name, value):
    for bad in [value] if name == "ignore" else [value, float("nan"), "nonsense"]:
        with pytest.raises(ValueError, match=f"{name} must be .+, got"):
            make(**{name: bad})

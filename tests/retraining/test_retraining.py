import math
import pickle

import numpy as np
import pytest
from helpers import Tally, dicts, reversal, rng
from river import (
    checks,
    drift,
    evaluate,
    feature_extraction,
    linear_model,
    metrics,
    naive_bayes,
    preprocessing,
)

from river_kld import ACDDM, EDDM, KLD, ClassicKLD, RetrainingClassifier, RetrainingRegressor
from river_kld.retraining import core, pool


def stream(n=2400, at=1200):
    X, y = reversal(n, at)
    return list(zip(dicts(X), y.tolist()))


def hits(model, rows):
    right = []
    for x, y in rows:
        right.append(model.predict_one(x) == y)
        model.learn_one(x, y)
    return np.array(right)


@pytest.mark.parametrize("make", [RetrainingClassifier, RetrainingRegressor])
def test_passes_rivers_checks(make):
    wrapper = make(**next(make._unit_test_params()))
    checks.check_estimator(wrapper)
    assert (wrapper.detector.watch, wrapper.detector.target) == ("concept", make._TARGET)


@pytest.mark.parametrize(
    ("detector", "feed", "kind"),
    [
        (None, "auto", "concept"),
        (ClassicKLD(50, bins=2, alpha=3), "auto", "concept"),
        (None, "errors", "errors"),
        *[(d, "auto", "errors") for d in (EDDM(), ACDDM(), drift.ADWIN(), drift.binary.FHDDM())],
    ],
    ids=str,
)
def test_recovers_with_any_detector(detector, feed, kind):
    drifts = []
    model = RetrainingClassifier(naive_bayes.GaussianNB(), detector, feed, drifts.append)
    assert hits(model, stream())[1450:].mean() > 0.88
    assert model.drifts == drifts
    first = next(each for each in drifts if each.index >= 1200)
    assert first.kind == kind
    assert abs(first.onset - 1200) <= 30


@pytest.mark.parametrize("detector", [ACDDM(), drift.ADWIN(), drift.PageHinkley()], ids=str)
def test_the_early_errors_of_a_slow_learner_do_not_pass_for_the_onset(detector):
    rows = [(x, y if row >= 300 else row % 2) for row, (x, y) in enumerate(stream(1900, 1500))]
    rows[1500:] = [(x, y if row % 3 == 0 else 1 - y) for row, (x, y) in enumerate(rows[1500:])]
    model = RetrainingClassifier(Tally(), detector)
    hits(model, rows)
    assert abs(next(each.onset for each in model.drifts if each.index >= 1500) - 1500) < 30


def test_until_an_alarm_it_is_the_model_passed_in():
    inner, rows = naive_bayes.GaussianNB(), stream(1200)
    model = RetrainingClassifier(inner)
    assert (hits(model, rows) == hits(naive_bayes.GaussianNB(), rows)).all()
    assert model.model is inner
    assert sum(inner.class_counts.values()) == 1200


def test_false_alarms_cost_no_accuracy():
    rows, timer = stream(1500, 1500), drift.DummyDriftDetector(t_0=150)
    model = RetrainingClassifier(naive_bayes.GaussianNB(), timer)
    assert hits(model, rows).mean() > hits(naive_bayes.GaussianNB(), rows).mean() - 0.003
    assert len(model.drifts) >= 9


def test_a_concept_that_returns_is_recognised_at_once():
    random = rng(0)
    X = random.normal(size=(4200, 20))
    y = (X.sum(axis=1) > 0) ^ (np.arange(4200) // 2000 == 1)
    model = RetrainingClassifier(naive_bayes.GaussianNB())
    right = hits(model, zip(dicts(X, range(20)), y.tolist()))
    assert right[4030:4130].mean() > 0.88 > right[2030:2130].mean()


def test_the_race_ends_and_the_cost_is_one_model_again():
    rows, model = stream(1500 + pool.LONGEST_TRIAL), RetrainingClassifier(Tally())
    assert hits(model, rows[:1300])[-50:].mean() > 0.85
    assert model.is_racing
    hits(model, rows[1300:-100])
    Tally.calls = 0
    hits(model, rows[-100:])
    assert (model.is_racing, Tally.calls) == (False, 100)


def test_memory_is_bounded_over_many_drifts():
    model, sizes = RetrainingClassifier(Tally(), drift.DummyDriftDetector(t_0=25)), []
    rows = stream(core.BUFFERED_ROWS + 600)
    for _ in range(2):
        hits(model, rows)
        sizes.append(len(pickle.dumps(model)))
    assert sizes[1] < 1.05 * sizes[0]


@pytest.mark.parametrize("in_pipeline", [False, True])
def test_weights_reach_a_model_as_they_do_without_the_wrapper(in_pipeline):
    inner = preprocessing.MinMaxScaler() | Tally() if in_pipeline else Tally()
    model, plain = RetrainingClassifier(inner), inner.clone()
    for x, y in stream(1300):
        model.learn_one(x, y, w=2.5)
        plain.learn_one(x, y, w=2.5)
    assert model.model is not inner
    ours, theirs = ((m["Tally"] if in_pipeline else m).weights for m in (model.model, plain))
    assert ours == theirs


@pytest.mark.parametrize("scaled", [False, True])
def test_delayed_labels_and_weights_with_a_model_that_takes_none(scaled):
    inner = naive_bayes.GaussianNB()
    model = RetrainingClassifier(preprocessing.StandardScaler() | inner if scaled else inner)
    assert (
        evaluate.progressive_val_score(stream(), model, metrics.Accuracy(), delay=20).get() > 0.88
    )
    for x, y in stream()[-10:]:
        model.learn_one(x, y, w=2.0)
    assert [each.index // 50 for each in model.drifts] == [24]


@pytest.mark.parametrize("feed", ["rows", "errors"])
def test_unlabelled_rows_teach_nothing_and_keep_their_place(feed):
    model = RetrainingClassifier(naive_bayes.GaussianNB(), feed=feed)
    for row, (x, y) in enumerate(stream()):
        model.learn_one(x, [y, None, y, math.nan][row % 4])
    [found] = model.drifts
    assert abs(found.onset - 1200) < 10
    assert set(model.predict_proba_one(x)) == {0, 1}


def test_a_text_pipeline_is_watched_by_its_errors():
    model = RetrainingClassifier(feature_extraction.BagOfWords() | naive_bayes.MultinomialNB())
    rows = [("very good" if x["a"] > 0.5 else "very bad", y) for x, y in stream()]
    assert hits(model, rows)[1300:].mean() > 0.9


@pytest.mark.parametrize("detector", [None, drift.ADWIN()], ids=str)
def test_the_regressor_beats_not_adapting(detector):
    X, y = reversal()
    rows, inner = list(zip(dicts(X), (10.0 * y).tolist())), linear_model.BayesianLinearRegression()
    plain, adapted = (
        evaluate.progressive_val_score(rows, each, metrics.MAE()).get()
        for each in (inner.clone(), RetrainingRegressor(inner, detector))
    )
    assert adapted < 0.9 * plain


def test_refuses_what_it_cannot_use():
    with pytest.raises(TypeError, match="cannot take"):
        RetrainingClassifier(Tally(), EDDM(), feed="rows")
    with pytest.raises(TypeError, match="right-or-wrong"):
        RetrainingRegressor(linear_model.LinearRegression(), ACDDM())
    with pytest.raises(ValueError, match="feed must be"):
        RetrainingClassifier(Tally(), feed="both")
    with pytest.raises(TypeError, match="model must be"):
        RetrainingClassifier(KLD())

"""Races that a model's own errors start, and the models and calls that a wrapper must take."""

import pickle
import pydoc

import numpy as np
import pandas as pd
import polars as pl
import pytest
from helpers import Tally, dicts, reversal, rng, slow, state
from river import (
    bandit,
    base,
    conf,
    drift,
    ensemble,
    evaluate,
    feature_extraction,
    linear_model,
    metrics,
    model_selection,
    naive_bayes,
    preprocessing,
)
from test_retraining import hits, stream

from river_kld import KLD, RetrainingClassifier, RetrainingRegressor
from river_kld.common.models import untrained
from river_kld.retraining import pending
from river_kld.retraining.triggers import ErrorRuns


def wandering(n=5000, seed=0):
    """The boundary turns all the time, and the labels are independent of each other."""
    X, angle = rng(seed).normal(size=(n, 2)), 1.2 * slow(rng(seed + 1), n, 0.99)
    score = X[:, 0] * np.cos(angle) + X[:, 1] * np.sin(angle)
    return list(zip(dicts(X), score.tolist()))


WANDERING = [(x, score > 0) for x, score in wandering()]


def accuracy(model, rows, delay=None):
    return evaluate.progressive_val_score(rows, model, metrics.Accuracy(), delay=delay).get()


def test_errors_alone_start_races_and_raise_no_alarm():
    drifts = []
    model = RetrainingClassifier(naive_bayes.GaussianNB(), drift.NoDrift(), on_drift=drifts.append)
    assert accuracy(model, WANDERING) > accuracy(naive_bayes.GaussianNB(), WANDERING) + 0.05
    assert drifts == model.drifts == []


def test_the_alarms_are_those_of_the_detector_alone():
    hits(model := RetrainingClassifier(naive_bayes.GaussianNB()), WANDERING)
    assert model.drifts == model.detector.clone().update_many(*zip(*WANDERING))


@pytest.mark.parametrize("unit", [1e-9, 1e9])
def test_a_regressor_keeps_up_in_any_unit(unit):
    def error(model, unit):
        rows = [(x, unit * y) for x, y in wandering(3000)]
        return evaluate.progressive_val_score(rows, model, metrics.MAE()).get() / unit

    make = linear_model.BayesianLinearRegression
    ours = error(RetrainingRegressor(make(), drift.NoDrift()), unit)
    assert ours < 0.8 * error(make(), 1)
    assert ours == pytest.approx(error(RetrainingRegressor(make(), drift.NoDrift()), 1), rel=0.02)


@pytest.mark.parametrize("most_pending", [pending._MOST_PENDING, 200])
def test_late_labels_do_not_flatter_short_memories(monkeypatch, most_pending):
    monkeypatch.setattr(pending, "_MOST_PENDING", most_pending)
    model = RetrainingClassifier(naive_bayes.GaussianNB(), drift.NoDrift())
    plain = accuracy(naive_bayes.GaussianNB(), WANDERING, delay=400)
    assert accuracy(model, WANDERING, delay=400) > plain - 0.02
    assert len(model._ensemble.pending.predictions) <= most_pending


def test_predictions_for_prompt_labels_change_nothing():
    asked, unasked = (RetrainingClassifier(naive_bayes.GaussianNB()) for _ in range(2))
    hits(asked, WANDERING[:1500])
    for x, y in WANDERING[:1500]:
        unasked.learn_one(x, y)
    assert asked.is_racing
    assert asked.predict_proba_one({"a": 1, "b": 1}) == unasked.predict_proba_one({"a": 1, "b": 1})


def test_a_wrapper_with_labels_outstanding_resumes_exactly():
    def go(model, start, end):
        seen = []
        for row in range(start, end):
            seen.append(model.predict_proba_one(WANDERING[row][0]))
            model.learn_one(*WANDERING[row - 50])
        return seen

    go(model := RetrainingClassifier(naive_bayes.GaussianNB()), 50, 1500)
    assert model._ensemble.pending.predictions
    assert go(pickle.loads(pickle.dumps(model)), 1500, 2000) == go(model, 1500, 2000)


@pytest.mark.parametrize("rate", [0.01, 0.1, 0.5])
def test_independent_mistakes_seem_to_come_in_runs_for_under_two_percent_of_the_time(rate):
    trigger = ErrorRuns()
    assert np.mean([trigger.add(each) for each in (rng(0).random(100_000) < rate).tolist()]) < 0.02


def test_a_calm_stream_costs_little_more_than_one_model():
    Tally.calls = 0
    hits(RetrainingClassifier(Tally()), stream(20_000, 20_000))
    assert 20_000 <= Tally.calls < 21_000


def test_a_model_that_diverges_does_not_poison_the_vote():
    class Fragile(linear_model.BayesianLinearRegression):
        seen = 0

        def learn_one(self, x, y):
            self.seen += 1
            super().learn_one(x, y)

        def predict_one(self, x):
            return (
                [np.nan, np.inf][self.seen % 2] if 40 < self.seen < 60 else super().predict_one(x)
            )

    def error(model):
        for x, y in wandering(2000)[:60]:
            model.learn_one(x, y)
        return evaluate.progressive_val_score(wandering(2000)[60:], model, metrics.MAE()).get()

    assert error(RetrainingRegressor(Fragile())) < error(Fragile())


def members():
    return [naive_bayes.GaussianNB(), naive_bayes.GaussianNB()]


ENSEMBLES = {
    "vote": lambda: ensemble.VotingClassifier(members()),
    "in a pipeline": lambda: preprocessing.MinMaxScaler() | ensemble.VotingClassifier(members()),
    "in a wrapper": lambda: drift.DriftRetrainingClassifier(
        ENSEMBLES["bandit"](), drift.NoDrift(), False
    ),
    "bandit": lambda: model_selection.BanditClassifier(
        members(), metrics.Accuracy(), bandit.EpsilonGreedy(0.1, seed=0)
    ),
}


@pytest.mark.parametrize("name", ENSEMBLES)
def test_fresh_experts_of_an_ensemble_are_fresh(name):
    rows, trained = stream(), ENSEMBLES[name]()
    hits(trained, rows[:600])
    expected = hits(ENSEMBLES[name](), rows[1200:1500])
    assert (hits(untrained(trained), rows[1200:1500]) == expected).all()
    model = RetrainingClassifier(trained)
    assert hits(model, rows[600:])[700:].mean() > 0.88
    assert (hits(model.clone(), rows[1200:1500]) == expected).all()


def test_fresh_experts_of_a_hedge_are_fresh():
    hedge = ensemble.EWARegressor([linear_model.LinearRegression() for _ in range(2)])
    hedge.learn_one({"a": 1.0}, 5.0)
    assert hedge.predict_one({"a": 1.0}) > 0 == untrained(hedge).predict_one({"a": 1.0})


@pytest.mark.parametrize("labelled_rows", [0, 50])
def test_a_first_label_after_feature_drifts(labelled_rows):
    model, rows = RetrainingClassifier(naive_bayes.GaussianNB(), KLD()), stream(1800, 1800)
    hits(model, rows[:labelled_rows])
    for row, (x, _) in enumerate(rows[:900]):
        model.learn_one(x | {"c": x["c"] + row // 300 % 2}, None)
    assert [each.kind for each in model.drifts] == ["features"] * 2
    assert hits(model, rows[900:])[100:].mean() > 0.9


class Timed(Tally):
    def learn_one(self, x, y, t):
        super().learn_one(x, y, w=t)

    def predict_one(self, x, t=None):
        return super().predict_one(x)


@pytest.mark.parametrize("scaled", [False, True])
def test_a_model_gets_only_the_keywords_that_it_takes(scaled):
    plain, timed = RetrainingClassifier(naive_bayes.GaussianNB()), RetrainingClassifier(Timed())
    outer = preprocessing.MinMaxScaler() | plain if scaled else plain
    for row, (x, y) in enumerate(stream(1400)):
        outer.learn_one(x, y, t=row, w=2)
        timed.learn_one(x, y, t=1, w=2, source="web")
    assert plain.is_racing
    assert timed.model.weights == [1] * 10
    assert timed.predict_one({"a": 0.9}, t=1, source="web") == 0
    assert plain.predict_proba_one(x, t=1) == plain.predict_proba_one(x)


class Bare(base.Classifier):
    """River's own `predict_one` would pass every keyword on to this `predict_proba_one`."""

    def learn_one(self, x, y):
        self.last = y

    def predict_proba_one(self, x):
        return {self.last: 1.0} if hasattr(self, "last") else {}


class TimedBare(Bare):
    def predict_one(self, x, t=None):
        return super().predict_one(x)


@pytest.mark.parametrize("kind", [Bare, TimedBare])
def test_each_way_of_predicting_gets_its_own_keywords(kind):
    timed, plain = RetrainingClassifier(kind()), RetrainingClassifier(kind())
    for row, (x, y) in enumerate(stream(1400)):
        assert timed.predict_one(x, t=row) == plain.predict_one(x)
        timed.learn_one(x, y, t=row)
        plain.learn_one(x, y)
    assert timed.is_racing


def logistic():
    return preprocessing.StandardScaler() | linear_model.LogisticRegression()


def in_batches(model, X, y, size=50, **keywords):
    right = []
    for start in range(0, len(X), size):
        part, labels = X[start : start + size], y[start : start + size]
        right += (np.array(model.predict_many(part)) == np.array(labels)).tolist() if start else []
        model.learn_many(part, labels, **keywords)
    return np.array(right)


X, Y = reversal(4000, 3000)
FRAME, SERIES = pd.DataFrame(X, 7 + np.arange(4000), list("abc")), pd.Series(Y == 1)


def test_only_a_model_with_batches_gives_its_wrapper_any():
    names = "learn_many", "predict_many", "predict_proba_many"
    for wrapper, expected in (
        (RetrainingClassifier(logistic()), [True, True, True]),
        (RetrainingRegressor(linear_model.LinearRegression()), [True, True, False]),
        (RetrainingClassifier(preprocessing.StandardScaler() | Tally()), [False, False, False]),
    ):
        assert [hasattr(wrapper, name) for name in names] == expected


@pytest.mark.parametrize("feed", ["rows", "errors"])
def test_batches_are_the_plain_models_until_a_drift_and_better_after(feed):
    model, plain = RetrainingClassifier(logistic(), feed=feed), logistic()
    ours, theirs = (in_batches(each, FRAME, SERIES) for each in (model, plain))
    calm = model.drifts[0].index - 100  # The errors' fall, as the model learns, is a drift too.
    assert calm > (2000 if feed == "errors" else 2899)
    assert (ours[:calm] == theirs[:calm]).all()
    assert ours[3100:].mean() > 0.85 > theirs[3100:].mean()
    assert abs(model.drifts[-1].onset - 3000) < 10
    assert feed == "errors" or model.drifts == model.detector.clone().update_many(FRAME, SERIES)


@pytest.mark.parametrize("convert", [pd.DataFrame, pl.from_pandas])
def test_a_batch_of_predictions_in_a_race_is_that_of_its_rows(convert):
    in_batches(model := RetrainingClassifier(logistic()), FRAME, SERIES, 500)
    part, rows = convert(FRAME[:20]), dicts(X[:20])
    labels, shares = model.predict_many(part), model.predict_proba_many(part)
    assert model.is_racing
    assert list(labels) == [model.predict_one(x) for x in rows]
    name = True if convert is pd.DataFrame else "True"
    assert list(shares[name]) == [model.predict_proba_one(x)[True] for x in rows]
    assert convert is not pd.DataFrame or list(labels.index) == list(shares.index) == list(
        part.index
    )


def test_a_batch_with_weights_and_missing_labels_in_a_pipeline():
    labels = pd.Series(np.where(np.arange(4000) % 5, X[:, 0], np.nan))
    kept, weights = labels.notna().to_numpy(), pd.Series(X[:, 1])
    model, plain = (
        RetrainingRegressor(linear_model.LinearRegression()),
        linear_model.LinearRegression(),
    )
    model.learn_many(FRAME, labels, w=weights, source="web")
    plain.learn_many(FRAME[kept], labels[kept], w=weights[kept])
    assert model.model.weights == pytest.approx(plain.weights)
    pipeline = preprocessing.StandardScaler() | RetrainingClassifier(
        linear_model.LogisticRegression()
    )
    assert in_batches(pipeline, FRAME, SERIES)[3100:].mean() > 0.85


def test_batches_of_text_are_watched_by_their_errors():
    model = RetrainingClassifier(feature_extraction.BagOfWords() | naive_bayes.MultinomialNB())
    texts = pd.Series(np.where(X[:, 0] > 0.5, "very good", "very bad"))
    for start in range(2000, 4000, 100):
        model.learn_many(texts[start : start + 100], SERIES[start : start + 100])
    assert abs(model.drifts[-1].onset - 1000) < 10
    assert str(model.predict_one("very bad")) == "True"


def test_a_refused_batch_changes_nothing():
    in_batches(model := RetrainingClassifier(logistic()), FRAME[:200], SERIES[:200])
    before = pickle.dumps(state(model))
    with pytest.raises(ValueError, match="X has 9 rows, but y has 8"):
        model.learn_many(FRAME[:9], SERIES[:8])
    with pytest.raises(TypeError, match="feature 'd' is a dict"):
        model.learn_many(FRAME[:9].assign(d=[{}] * 9), SERIES[:9])
    assert pickle.dumps(state(model)) == before


def test_a_model_of_the_other_kind_is_refused_at_its_first_row():
    with pytest.raises(TypeError, match="LinearRegression is a regressor; use RetrainingRegressor"):
        RetrainingClassifier(linear_model.LinearRegression()).learn_one({"a": 1.0}, 2.5)
    with pytest.raises(TypeError, match="is a classifier; use RetrainingClassifier"):
        RetrainingRegressor(logistic()).learn_many(pd.DataFrame({"a": [1.0]}), pd.Series([True]))


def test_a_stored_wrapper_with_a_model_of_the_other_kind_opens_and_goes_on():
    model = RetrainingRegressor(linear_model.LinearRegression())
    model.learn_one({"a": 1.0}, 1.0)
    model.model = logistic()
    restored = pickle.loads(pickle.dumps(model))
    restored.learn_one({"a": 2.0}, True)
    assert state(restored)["state"]["rows"] == 2


@pytest.mark.parametrize("delay", [300, 1000])
@pytest.mark.parametrize("is_scaler_inside", [True, False])
def test_late_labels_in_runs_cost_no_accuracy(delay, is_scaler_inside):
    random, n = rng(delay), 5000
    y = np.repeat(random.random(n) < 0.4, random.geometric(1 / 100, n))[:n]
    rows = list(zip(dicts(random.normal(size=(n, 4)) + 0.8 * y[:, None]), y.tolist()))
    scaler, logistic = preprocessing.StandardScaler, linear_model.LogisticRegression
    if is_scaler_inside:
        model = RetrainingClassifier(scaler() | logistic())
    else:
        model = scaler() | RetrainingClassifier(logistic())
    assert accuracy(model, rows, delay) > accuracy(scaler() | logistic(), rows, delay) - 0.005


def racing(model):
    wrapper = RetrainingRegressor(model)
    for row, x in enumerate(rng(0).random(1100).tolist()):
        wrapper.learn_one({"a": x}, x if row < 1000 else 9 - x)
    assert wrapper.is_racing
    return wrapper


def test_an_interval_is_the_leaders_to_give():
    wrapper = racing(conf.RegressionJackknife(linear_model.LinearRegression()))
    ours, leaders = (
        each.predict_one({"a": 0.5}, with_interval=True) for each in (wrapper, wrapper.model)
    )
    assert ours.lower == leaders.lower < leaders.upper == ours.upper
    assert isinstance(wrapper.predict_one({"a": 0.5}, with_interval=False), float)


@pytest.mark.skipif(
    not hasattr(linear_model.BayesianLinearRegression, "predict_dist_one"), reason="It is new."
)
def test_a_distribution_is_the_leaders_to_give():
    wrapper = racing(preprocessing.StandardScaler() | linear_model.BayesianLinearRegression())
    assert wrapper.predict_dist_one({"a": 0.5}).mu == pytest.approx(
        wrapper.model.predict_one({"a": 0.5})
    )
    assert not hasattr(RetrainingRegressor(linear_model.LinearRegression()), "predict_dist_one")


def test_help_shows_the_batch_methods_with_their_signatures():
    text = pydoc.render_doc(RetrainingClassifier, renderer=pydoc.plaintext)
    for signature in ("learn_many(self, X: Any, y: Any", "predict_proba_many(self, X: Any"):
        assert signature in text


@pytest.mark.parametrize("calls", [1, 2])
def test_prompt_labels_are_not_taken_for_late_behind_a_step_that_changes_the_rows(calls):
    """The rows also hold a word, and a number that is often missing."""
    wrapper = RetrainingClassifier(Tally(), drift.NoDrift())
    for row, (x, y) in enumerate(WANDERING[:1500]):
        x = x | {"word": "xyz"[row % 3], "gaps": float("nan" if row % 2 else row % 7)}
        for _ in range(calls):
            wrapper.predict_one(x)
        wrapper.learn_one(x | {"b": x["b"] * (1.01 if calls > 1 else 9)}, y)
        assert not wrapper._ensemble.pending.is_late
    assert wrapper._ensemble.pool.entries > 10

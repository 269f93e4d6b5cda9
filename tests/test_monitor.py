import copy

import numpy as np
import pandas as pd
import pytest
from helpers import Tally, dicts, found_once, reversal, rng, state, wave
from river import (
    anomaly,
    checks,
    cluster,
    compose,
    drift,
    ensemble,
    evaluate,
    feature_extraction,
    linear_model,
    metrics,
    multioutput,
    preprocessing,
    time_series,
)

from river_kld import KLD, ClassicKLD, Monitor, RetrainingClassifier

X, Y = reversal()
STREAM = list(zip(dicts(X), Y.astype(bool).tolist()))


def model():
    return preprocessing.StandardScaler() | linear_model.LogisticRegression()


def test_passes_rivers_checks():
    checks.check_estimator(Monitor())
    assert repr(Monitor().detector) == repr(KLD(watch="both"))


@pytest.mark.parametrize("make", [KLD, ClassicKLD])
@pytest.mark.parametrize("delay", [None, 25])
def test_sees_each_row_once_and_changes_no_prediction(make, delay):
    drifts, alone, monitored = [], make(), make()
    watched, plain = (
        evaluate.progressive_val_score(STREAM, each, metrics.LogLoss(), delay=delay).get()
        for each in (Monitor(monitored, drifts.append) | model(), model())
    )
    assert watched == plain
    assert drifts == alone.update_many(*zip(*STREAM))
    assert state(monitored) == state(alone)


def test_learn_many_in_a_pipeline():
    drifts, frame, y = [], pd.DataFrame(X, columns=list("abc")), pd.Series(Y.astype(bool))
    pipeline = Monitor(on_drift=drifts.append) | model()
    for start in range(0, len(frame), 500):
        pipeline.learn_many(frame[start : start + 500], y[start : start + 500])
        pipeline.predict_many(frame[:10])
    assert drifts == KLD(watch="both").update_many(frame, y) != []


class Alerter:
    def __init__(self):
        self.sent = []

    def send(self, drift):
        self.sent.append(drift)


HOLDERS = {
    "pipeline": lambda send: Monitor(on_drift=send) | model(),
    "wrapper": lambda send: RetrainingClassifier(model(), on_drift=send),
    "nested": lambda send: drift.DriftRetrainingClassifier(
        RetrainingClassifier(model(), on_drift=send), drift.NoDrift(), False
    ),
    "in a list": lambda send: ensemble.VotingClassifier(
        [Monitor(on_drift=send) | model(), model()]
    ),
}


@pytest.mark.parametrize("holder", HOLDERS)
@pytest.mark.parametrize("duplicate", [lambda m: m.clone().clone(), copy.deepcopy])
def test_a_clone_calls_the_same_callback(holder, duplicate):
    alerter = Alerter()
    twin = duplicate(HOLDERS[holder](alerter.send))
    for x, y in STREAM[:1300]:
        twin.learn_one(x, y)
    assert len(alerter.sent) == 1


def test_refuses_what_it_cannot_use():
    with pytest.raises(TypeError, match="ADWIN watches a model's errors"):
        Monitor(drift.ADWIN())
    with pytest.raises(TypeError, match="an instance"):
        Monitor(KLD)
    with pytest.raises(TypeError, match="on_drift"):
        Monitor(on_drift="print")


def test_every_alarm_of_a_batch_is_delivered_before_the_callback_s_error():
    def flaky(drift):
        delivered.append(drift)
        if len(delivered) == 1:
            raise ConnectionError("the pager is down")

    delivered, y = [], Y ^ (np.arange(len(Y)) // 300 % 2 == 1)
    with pytest.raises(ConnectionError, match="pager"):
        Monitor(on_drift=flaky).learn_many(X, y)
    assert delivered == KLD(watch="both").update_many(X, y)
    assert len(delivered) > 3


def test_an_alarm_is_delivered_even_if_the_model_refuses_its_row():
    class Picky(Tally):
        def learn_one(self, x, y):
            if x == STREAM[expected.index][0]:
                raise ValueError("refused")
            super().learn_one(x, y)

    [expected], drifts = KLD(watch="concept").update_many(*zip(*STREAM)), []
    wrapper = RetrainingClassifier(Picky(), on_drift=drifts.append)
    for x, y in STREAM[: expected.index]:
        wrapper.learn_one(x, y)
    with pytest.raises(ValueError, match="refused"):
        wrapper.learn_one(*STREAM[expected.index])
    assert drifts == wrapper.drifts == [expected]


SHIFTED = [(x | {"b": x["b"] / (1 + (row >= 600))}, y) for row, (x, y) in enumerate(STREAM[:900])]


def scorer():
    return anomaly.HalfSpaceTrees(3, 4, window_size=50, seed=0)


def predictions(learner, method="predict_one"):
    seen = []
    for x, y in SHIFTED:
        seen.append(getattr(learner, method)(x))
        learner.learn_one(x, y) if learner._supervised else learner.learn_one(x)
    return seen


UNSUPERVISED = {
    "a filter": lambda step: predictions(
        anomaly.QuantileFilter(step | scorer(), 0.99), "score_one"
    ),
    "a filter in a pipeline": lambda step: predictions(
        anomaly.QuantileFilter(step | scorer(), 0.99) | model()
    ),
    "a filter after other steps": lambda step: predictions(
        compose.Pipeline(compose.Discard(), anomaly.QuantileFilter(step | scorer(), 0.99)),
        "score_one",
    ),
    "a filter with a union": lambda step: predictions(
        anomaly.QuantileFilter((step + preprocessing.MinMaxScaler()) | scorer(), 0.99) | model()
    ),
    "a filter with a union the other way": lambda step: predictions(
        anomaly.QuantileFilter(compose.Pipeline([compose.Select("a"), step], scorer()), 0.99)
        | model()
    ),
    "a clusterer": lambda step: predictions(step | cluster.KMeans(2, seed=0)),
    "a scored clusterer": lambda step: evaluate.progressive_val_score(
        SHIFTED, step | cluster.KMeans(2, seed=0), metrics.AdjustedRand()
    ).get(),
}


@pytest.mark.parametrize("name", UNSUPERVISED)
def test_an_unsupervised_pipeline_stays_so(name):
    drifts = []
    assert UNSUPERVISED[name](Monitor(on_drift=drifts.append)) == UNSUPERVISED[name](
        compose.Discard()
    )
    assert [(drift.kind, list(drift.features)) for drift in drifts] == [("features", ["b"])]


def test_a_monitor_among_transformers_still_gets_labels():
    drifts = []
    branch = Monitor(on_drift=drifts.append) | preprocessing.StandardScaler()
    assert branch._supervised
    assert not (Monitor() | cluster.KMeans())._supervised
    pipeline = (branch + compose.Select("a")) | model()
    for x, y in STREAM:
        pipeline.learn_one(x, y)
    assert [drift.kind for drift in drifts] == ["concept"]


def test_several_outputs_are_watched():
    drifts, outputs = [], [{"first": y, "second": x["b"] > 0.3} for x, y in STREAM]
    pipeline = Monitor(on_drift=drifts.append) | multioutput.ClassifierChain(model())
    for (x, _), y in zip(STREAM, outputs):
        pipeline.learn_one(x, y)
    assert found_once(drifts, 1200, 100)
    assert set(drifts[0].features) == {"a", "y[first]"}
    Monitor(on_drift=drifts.append).learn_many(pd.DataFrame(dicts(X)), pd.DataFrame(outputs))
    assert drifts[1:] == drifts[:1]
    with pytest.raises(TypeError, match="watch='concept' sees none"):
        Monitor(KLD(watch="concept")).learn_one(STREAM[0][0], outputs[0])


def test_a_forecaster_needs_no_features():
    drifts, rows = [], np.arange(1500)
    series = 3 * wave(1500, 24) + rng(0).normal(0, 0.5, 1500) + 4 * (rows >= 1200)
    pipeline = Monitor(on_drift=drifts.append) | time_series.SNARIMAX(1, 0, 0)
    for y in series.tolist():
        pipeline.learn_one(None, y)
    assert found_once(drifts, 1200, 30)
    assert len(pipeline.forecast(3)) == 3


def test_raw_text_is_sent_to_the_vectoriser():
    with pytest.raises(TypeError, match="after the vectoriser"):
        Monitor().learn_one("12", True)
    with pytest.raises(TypeError, match="after the vectoriser"):
        Monitor().learn_many(pd.Series(["some words"]), pd.Series([True]))
    drifts, texts = [], pd.Series(["good day" if x["a"] > 0.5 else "bad day" for x, _ in STREAM])
    monitor, bag = Monitor(on_drift=drifts.append), feature_extraction.BagOfWords()
    monitor.learn_many(bag.transform_many(texts), pd.Series(Y))
    assert found_once(drifts, 1200, 50)

import copy

import pandas as pd
import pytest
from helpers import dicts, reversal, state
from river import checks, drift, ensemble, evaluate, linear_model, metrics, preprocessing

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

"""Clones, copies, resets and subclasses behave as River's own do."""

import copy
import pickle

import pytest
from helpers import Tally, state
from river import preprocessing
from test_checkpoints import CASES, FIRST, STORED_AT, feed, stopped_at

from river_kld import EDDM, KLD, Monitor, RetrainingClassifier

pytestmark = pytest.mark.filterwarnings("ignore:`ignore` names 'id'")
COPIES = {
    "pickle": lambda subject: pickle.loads(pickle.dumps(subject)),
    "deepcopy": copy.deepcopy,
    "clone": lambda subject: subject.clone(include_attributes=True),
}


@pytest.mark.parametrize("way", COPIES)
@pytest.mark.parametrize("name", CASES)
def test_a_copy_keeps_what_was_learned_and_what_the_user_set(name, way):
    original, rest = stopped_at(name, STORED_AT), CASES[name][1]()[STORED_AT:]
    original.owners = ["billing"]
    twin = COPIES[way](original)
    assert twin.owners == ["billing"]
    assert twin.owners is not original.owners
    assert feed(twin, rest) == feed(original, rest)
    assert not hasattr(original.clone(), "owners")


def test_a_union_keeps_a_warm_monitor_and_gives_it_labels():
    monitor, drifts = stopped_at("monitor", FIRST), []
    monitor.on_drift = drifts.append
    pipeline = (monitor + preprocessing.Binarizer()) | Tally()
    for x, y in CASES["monitor"][1]()[FIRST:STORED_AT]:
        pipeline.learn_one(x, y)
    assert drifts == [stopped_at("monitor", STORED_AT).detector.last_drift]


def test_a_clone_with_attributes_takes_new_parameters():
    original = stopped_at("wrapper", STORED_AT)
    twin = original.clone({"feed": "rows"}, include_attributes=True)
    assert (twin.feed, twin.drifts) == ("rows", original.drifts)


class Counting(KLD):
    def __init__(self, name, **settings):
        super().__init__(**settings)
        self.name, self.settings, self.calls = name, settings, 0

    def update(self, x, y=None):
        self.calls += 1
        super().update(x, y)


class Slotted(EDDM):
    __slots__ = ("calls",)

    def update(self, x):
        self.calls = getattr(self, "calls", 0) + 1
        super().update(x)


@pytest.mark.parametrize("way", COPIES)
@pytest.mark.parametrize("make", [lambda: Counting("billing", mode="up"), Slotted])
def test_a_subclass_keeps_its_state(make, way):
    original, samples = make(), CASES["eddm"][1]()
    feed(original, samples[:STORED_AT])
    twin = COPIES[way](original)
    assert (type(twin), twin.calls, repr(twin)) == (type(original), STORED_AT, repr(original))
    assert feed(twin, samples[STORED_AT:]) == feed(original, samples[STORED_AT:])


class Logging(Monitor):
    def __init__(self):
        self.log = []
        super().__init__(on_drift=self.note)

    def note(self, drift):
        self.log.append(drift)


@pytest.mark.parametrize("way", COPIES)
def test_a_callback_that_is_a_monitors_own_method_follows_the_copy(way):
    twin = COPIES[way](original := Logging())
    feed(twin, CASES["monitor"][1]()[:STORED_AT])
    assert (len(twin.log), original.log) == (1, [])


def test_a_clone_of_a_wrapper_with_attributes_keeps_its_model():
    feed(wrapper := RetrainingClassifier(Tally()), CASES["wrapper"][1]()[:100])
    assert wrapper.clone(include_attributes=True).model.votes == wrapper.model.votes != [0, 0]


@pytest.mark.parametrize("name", ["eddm", "acddm", "kld_value", "kld_rows", "classic"])
def test_reset_forgets_the_alarm_and_every_row(name):
    make, samples = CASES[name]
    detector = make()
    for sample in samples():
        detector.update(*sample)
        if detector.drift_detected:
            break
    assert detector.drift_detected
    detector._reset()
    assert not detector.drift_detected
    assert state(detector) == state(make())

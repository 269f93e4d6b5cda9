"""A detector that is shared by threads loses no row and no alarm."""

import pickle
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from helpers import dicts, rng, state

from river_kld import ACDDM, EDDM, KLD, ClassicKLD, Monitor


@pytest.fixture(autouse=True)
def hasty_switches():
    usual = sys.getswitchinterval()
    sys.setswitchinterval(1e-5)
    yield
    sys.setswitchinterval(usual)


def in_threads(work, items):
    with ThreadPoolExecutor(4) as pool:
        list(pool.map(lambda first: [work(each) for each in items[first::4]], range(4)))


@pytest.mark.parametrize("make", [KLD, ClassicKLD, EDDM, ACDDM])
def test_every_value_is_counted(make):
    detector = make()
    in_threads(detector.update, (rng(0).random(20_000) < 0.2).tolist())
    assert state(detector)["state"]["rows"] == 20_000


@pytest.mark.parametrize("feed", [KLD.update, lambda detector, x: detector.update_many([x])])
def test_every_row_is_buffered_once_and_whole(feed):
    X, detector = rng(0).normal(size=(4000, 3)), KLD()

    def work(x):
        feed(detector, x)
        if x["a"] > 2.5:
            pickle.loads(pickle.dumps(detector))

    in_threads(work, dicts(X))
    buffered = detector._engine.latest(len(X), since=0)[:, :3]
    assert sorted(buffered.tolist()) == sorted(X.tolist())


def test_an_alarm_waits_for_the_thread_that_raised_it():
    detector = KLD()
    detector.update_many(rng(0).normal(size=500))
    while not detector.drift_detected:
        detector.update(50.0)
    with ThreadPoolExecutor(1) as other:
        assert other.submit(lambda: detector.drift_detected).result()
        assert not other.submit(lambda: detector.update(50.0) or detector.drift_detected).result()
    assert detector.drift_detected
    detector.update(50.0)
    assert not detector.drift_detected


def test_a_monitor_delivers_each_alarm_once():
    drifts = []
    monitor = Monitor(on_drift=drifts.append)
    for level in range(6):
        in_threads(monitor.learn_one, dicts(rng(level).normal(20 * level, 1, (600, 1))))
    assert np.array([drift.onset for drift in drifts]).tolist() == [600, 1200, 1800, 2400, 3000]

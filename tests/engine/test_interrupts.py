"""Ctrl-C, at any line, leaves a detector that can go on."""

import pickle
import sys

import numpy as np
import pytest
from helpers import delay, dicts, one_by_one, rng, state

from river_kld import KLD

pytestmark = pytest.mark.slow


def numbers(random, n, changed):
    return (random.normal(size=n) + 30 * changed).tolist(), None


def rows(random, n, changed):
    X = random.normal(size=(n, 2))
    labels = ((X[:, 0] > 0) ^ changed).tolist()
    X[:, 1] += 30 * changed
    # A late column, a new category and an outage of the labels: each rebuilds something.
    extras = [{"late": 1.5, "shop": "a"} if row > 80 else {} for row in range(n)]
    return [x | extra for x, extra in zip(dicts(X), extras)], labels[:-40] + [None] * 40


def lines_run(work, interrupt_at=None):
    count = 0

    def trace(frame, event, _):
        nonlocal count
        if "river_kld" not in frame.f_globals.get("__name__", ""):
            return None
        count += event == "line"
        if count == interrupt_at:
            raise KeyboardInterrupt
        return trace

    previous = sys.gettrace()
    sys.settrace(trace)
    try:
        work()
    finally:
        sys.settrace(previous)
    return count


@pytest.mark.parametrize("feed", [KLD.update_many, one_by_one])
@pytest.mark.parametrize(("make", "watch"), [(numbers, "auto"), (rows, "auto"), (rows, "both")])
def test_an_interrupted_detector_goes_on(make, watch, feed):
    first = make(rng(0), 260, np.arange(260) >= 150)
    X, y = make(rng(1), 1000, np.arange(1000) >= 900)
    feed(KLD(watch=watch), *first)  # So that compiling is not among the lines.
    n_lines = lines_run(lambda: feed(KLD(watch=watch), *first))
    for line in np.r_[rng(2).integers(1, 300, 5), rng(3).integers(1, n_lines - 100, 25)]:
        detector = KLD(watch=watch)
        with pytest.raises(KeyboardInterrupt):
            lines_run(lambda: feed(detector, *first), line)  # noqa: B023
        twin = pickle.loads(pickle.dumps(detector))
        drifts = detector.update_many(X, y)
        assert drifts == twin.update_many(X, y)
        assert delay(drifts, state(detector)["state"]["rows"] - 100) < 100

import numpy as np
from river import base
from scipy.signal import lfilter

rng = np.random.default_rng


def reversal(n=2400, at=1200, seed=0, n_features=3):
    """Uniform features, and a noisy label that is reversed from row `at` on."""
    random = rng(seed)
    X = random.random((n, n_features))
    y = (X[:, 0] > 0.5) ^ (np.arange(n) >= at) ^ (random.random(n) < 0.05)
    return X, y.astype(int)


def error_step(n=3000, at=1500, before=0.1, after=0.6, seed=0):
    return rng(seed).random(n) < np.where(np.arange(n) < at, before, after)


def slow(random, shape, rho):
    """An autoregression of unit variance."""
    return lfilter([(1 - rho**2) ** 0.5], [1, -rho], random.normal(size=shape), axis=0)


def wave(n, period):
    return np.sin(2 * np.pi * np.arange(n) / period)


def delay(drifts, at):
    """The changed rows seen up to the first alarm."""
    return min([drift.index + 1 - at for drift in drifts if drift.index >= at] + [np.inf])


def dicts(X, names="abcdefgh"):
    return [dict(zip(names, row)) for row in X.tolist()]


def one_by_one(detector, X, y=None):
    drifts = []
    for row, x in enumerate(X):
        detector.update(x) if y is None else detector.update(x, y[row])
        if detector.drift_detected:
            drifts.append(detector.last_drift)
    return drifts


def indices(drifts):
    return [drift.index for drift in drifts]


def state(detector):
    return detector.__getstate__()


def found_once(drifts, at, within):
    return len(drifts) == 1 and at <= drifts[0].index < at + within


class Tally(base.Classifier):
    """Predicts the commonest label on each side of a = 0.5, and has no probabilities."""

    calls = 0

    def __init__(self):
        self.votes, self.weights = [0, 0], []

    def learn_one(self, x, y, w=1):
        Tally.calls += 1
        self.votes[x["a"] > 0.5] += w * (2 * y - 1)
        self.weights = [*self.weights[-9:], w]

    def predict_one(self, x):
        return int(self.votes[x["a"] > 0.5] > 0)


class Mean(base.Regressor):
    def __init__(self):
        self.total = self.count = 0

    def learn_one(self, x, y):
        self.total, self.count = self.total + y, self.count + 1

    def predict_one(self, x):
        return self.total / max(self.count, 1)

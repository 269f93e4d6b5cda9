import numpy as np

rng = np.random.default_rng


def reversal(n=2400, at=1200, seed=0, n_features=3):
    """Uniform features, and a noisy label that is reversed from row `at` on."""
    random = rng(seed)
    X = random.random((n, n_features))
    y = (X[:, 0] > 0.5) ^ (np.arange(n) >= at) ^ (random.random(n) < 0.05)
    return X, y.astype(int)


def error_step(n=3000, at=1500, before=0.1, after=0.6, seed=0):
    return rng(seed).random(n) < np.where(np.arange(n) < at, before, after)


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

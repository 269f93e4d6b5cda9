"""Compiles ahead of time what streams would otherwise compile as they come to need it."""

import numpy as np

from .diffs import diff
from .kld import KLD


def warm_up() -> None:
    """Compile all of KLD and `diff`, or load them from the cache, so that no later call waits.

    Call it when a service starts, and when you build its image.
    """
    random, rows = np.random.default_rng(0), np.arange(1200)
    has_changed = rows >= 1000
    X = random.normal(size=(len(rows), 4))
    y = (X[:, 0] > 0) ^ has_changed
    daily = 5 * np.sin(rows * np.pi / 12) + X[:, 0] + 30 * has_changed
    table = [
        {"time": np.datetime64(row, "h"), "daily": daily[row], "kind": "ab"[row % 7 > 2], "x": x}
        for row, x in enumerate(X)
    ]
    KLD().update_many(daily)
    KLD().update_many(table)
    for watch in ("concept", "both"):
        KLD(watch=watch).update_many(X, y)
        KLD(watch=watch).update_many(X, X[:, 0] + daily)
    diff(X[:1000], X[1000:] + 1, y[:1000], y[1000:])

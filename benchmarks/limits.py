"""How near KLD comes to tests that are told about the change, at the same false-alarm budget."""

import functools
import math
from importlib.util import find_spec
from typing import NamedTuple

import numpy as np
from scipy.special import expit

from river_kld import KLD

from .common import in_parallel, show

MISS = 3000  # Rows.


class Drawn(NamedTuple):
    X: np.ndarray
    y: np.ndarray | None
    nats: np.ndarray  # Each row's log-likelihood ratio of after to before.
    family: str | None = None  # The FOCuS that suits this change, and what it is fed.
    series: np.ndarray | None = None


def shift(size, rng, after):
    x = rng.normal(size=len(after)) + size * after
    return Drawn(x, None, size * x - size**2 / 2, "Gaussian", x)


def variance(factor, rng, after):
    x = rng.normal(size=len(after)) * factor ** (after / 2)
    nats = (x**2 * (1 - 1 / factor) - math.log(factor)) / 2
    return Drawn(x, None, nats, "Gamma", x**2 + 1e-6)  # FOCuS fails on a square that rounds to 0.


def dense(width, rng, after):
    step = rng.choice([-1, 1], width) / width**0.5
    X = rng.normal(size=(len(after), width)) + after[:, None] * step
    return Drawn(X, None, X @ step - 0.5)


def labelled(X, old, new, rng, after):
    """From the chance of a 1 before and after. FOCuS gets the errors of the best old classifier."""
    y = rng.random(len(after)) < np.where(after, new, old)
    nats = np.log(np.where(y, new / old, (1 - new) / (1 - old)))
    return Drawn(X, y, nats, "Bernoulli", 1.0 * (y != (old > 0.5)))


def errors(rng, after):
    drawn = labelled(None, 0.1, 0.2, rng, after)
    return drawn._replace(X=drawn.y, y=None)


def turning(rng, after):
    X = rng.normal(size=(len(after), 10))
    across, along = (X @ np.linalg.qr(rng.normal(size=(10, 2)))[0]).T
    turned = across * math.cos(0.5) + along * math.sin(0.5)
    return labelled(X, 0.05 + 0.9 * (across > 0), 0.05 + 0.9 * (turned > 0), rng, after)


def rare(rng, after):
    X = rng.normal(size=(len(after), 6))
    return labelled(X, *expit(2.5 * X[:, :2].T - 6.5), rng, after)


CASES = [  # The change, and the rows at which it comes.
    ("a shift of 0.25 sd", functools.partial(shift, 0.25), (1000, 5000)),
    ("a shift of 1 sd", functools.partial(shift, 1), (50, 5000)),
    ("the variance doubles", functools.partial(variance, 2), (300, 5000)),
    ("errors from 0.1 to 0.2", errors, (5000,)),
    ("32 columns, 1 sd in all", functools.partial(dense, 32), (5000,)),
    ("384 columns, 1 sd in all", functools.partial(dense, 384), (5000,)),
    ("a boundary turns", turning, (1000, 5000)),
    ("a rare class moves", rare, (5000,)),
]


def oracle(drawn):
    """Page's CUSUM on the true likelihood ratio, which no test can beat in the worst case."""
    sums = np.append(0, drawn.nats.cumsum())
    return (sums - np.minimum.accumulate(sums))[1:]


def focus(drawn):
    import changepoint_online as peer

    family = getattr(peer, drawn.family)
    test, statistics = peer.Focus(family(shape=0.5) if family is peer.Gamma else family()), []
    for value in drawn.series.tolist():
        test.update(value)
        statistics.append(test.statistic())
    return np.array(statistics)


def alarms_of(test, draw, budget, runs):
    """Its threshold is one that a share of 1/e of unchanged runs of `budget` rows stay under."""
    unchanged = (
        draw(np.random.default_rng([1, run]), np.zeros(budget, bool)) for run in range(runs)
    )
    threshold = np.quantile([test(drawn).max() for drawn in unchanged], 1 / math.e)
    return lambda drawn: np.flatnonzero(test(drawn) > threshold)


def one_case(name, draw, rows, budget, runs):
    detectors = {
        "KLD": lambda drawn: [each.index for each in KLD(budget).update_many(drawn.X, drawn.y)]
    }
    if find_spec("changepoint_online") and draw(np.random.default_rng(), np.ones(1, bool)).family:
        detectors["FOCuS"] = alarms_of(focus, draw, budget, runs // 3)
    detectors["knows both"] = alarms_of(oracle, draw, budget, runs)
    lines = []
    for at in rows:
        line = {"change": name, "at row": at, "KLD": None, "FOCuS": None}
        for key, alarms in detectors.items():
            delays = []
            for run in range(runs):
                start = at + run * at // 1000  # So that it lines up with no fit.
                drawn = draw(np.random.default_rng([2, run]), np.arange(start + MISS) >= start)
                first = next(iter(alarms(drawn)), start + MISS - 1)
                delays += [first - start + 1] * int(first >= start)
            line[key] = float(np.mean(delays)) if delays else None
        lines.append(line)
    return lines


def near_the_limit(quick):
    cases, size = (CASES[1:2], (5000, 3)) if quick else (CASES, (100_000, 60))
    lines = in_parallel(one_case, [(*case, *size) for case in cases])
    show(
        f"Mean delay at one false alarm in {size[0]:,} rows",
        [line for own in lines for line in own],
    )

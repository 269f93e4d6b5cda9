import gc

import numpy as np
import pandas as pd
from helpers import one_by_one, rng, slow, wave

from river_kld import KLD, diff, warm_up
from river_kld.numerics.compiled import _Compiled


def signatures():
    kernels = [each for each in gc.get_objects() if type(each) is _Compiled]
    return {
        each.__name__: len(each._dispatcher.signatures) if each._dispatcher else 0
        for each in kernels
    }


def test_nothing_compiles_after_the_warm_up():
    warm_up()
    before = signatures()
    assert all(before.values())

    random, n = rng(0), 3000
    later = np.arange(n) >= 2500
    X = slow(random, (n, 5), 0.9) + 9 * later[:, None]
    table = pd.DataFrame(X).assign(
        shop=random.choice(list("abc"), n), gaps=np.where(later, None, 1)
    )
    table.index = pd.date_range("2024-01-01", periods=n, freq="15min")
    in_runs = (X[:, 0] + slow(random, n, 0.95)).round().clip(-1, 2)
    for rows, y in [
        (random.random(n) < 0.1 + 0.5 * later, None),
        ((wave(n, 50) + random.normal(size=n) + 5 * later).astype("f4"), None),
        (random.normal(size=(n, 30)) + 0.5 * later[:, None], None),
        (np.asfortranarray(X[:, :1]), None),
        (table, None),
        (table, in_runs),
        (X, X[:, 0] ** 2 + 9 * later),
        (X, [None if row % 3 else label for row, label in enumerate(in_runs)]),
    ]:
        for detector in (KLD(), KLD(5000, "both", memory=False, min_divergence=1, season=24)):
            detector.update_many(rows, y)
            assert detector.divergence >= 0
            detector.diff(rows, y)
        diff(rows[:2000], rows[2000:], *(() if y is None else (y[:2000], y[2000:])))
    one_by_one(KLD(), X, in_runs)
    assert signatures() == before

"""Time and memory, beside River's detectors in the same run."""

import gc
import os
import pickle
import subprocess
import sys
import tempfile
import time
import tracemalloc
from functools import partial

import numpy as np
import pandas as pd
import polars as pl
from river import drift, forest, tree
from scipy.signal import lfilter

from river_kld import (
    ACDDM,
    EDDM,
    KLD,
    ClassicKLD,
    Monitor,
    RetrainingClassifier,
    datasets,
    diff,
    warm_up,
)

from .common import options, seconds, show


def each_value(make, values):
    detector = make()
    for value in values:
        detector.update(value)


def each_row(make, rows):
    detector = make()
    for x, y in rows:
        detector.update(x, y)


def in_batches(make, batches):
    detector = make()
    for batch in batches:
        detector.update_many(*batch)
    return detector


def tree_with_adwin(rows):
    model, detector = tree.HoeffdingTreeClassifier(), drift.ADWIN()
    for x, y in rows:
        detector.update(model.predict_one(x) != y)
        model.learn_one(x, y)


def predict_and_learn(model, rows):
    model = model.clone()
    for x, y in rows:
        model.predict_one(x)
        model.learn_one(x, y)


def ratios(length):
    def line(name, against, n_rows, peer, one, many):
        times = {"peer µs": peer, "update µs": one, "update_many µs": many}
        per_row = {key: 1e6 * value / n_rows for key, value in times.items()}
        return {
            "ours": name,
            "against": against,
            **per_row,
            "update x": peer / one,
            "update_many x": peer / many,
        }

    rng, lines = np.random.default_rng(1), []
    series = {"bits": rng.random(20 * length) < 0.2, "numbers": rng.normal(size=20 * length)}
    for make, peer, kind in (
        (EDDM, drift.binary.EDDM, "bits"),
        (ACDDM, drift.binary.DDM, "bits"),
        (KLD, drift.PageHinkley, "bits"),
        (KLD, drift.ADWIN, "bits"),
        (KLD, drift.PageHinkley, "numbers"),
    ):
        values, name = series[kind].tolist(), f"{make.__name__}, {kind}"
        times = [seconds(each_value, each, values) for each in (peer, make)]
        times.append(seconds(in_batches, make, [(series[kind],)]))
        lines.append(line(name, peer.__name__, len(values), *times))
    for kind, stream in {
        "4 features, no drift": datasets.Synthetic("checkerboard", 20 * length, 1),
        "4 features": datasets.Synthetic("checkerboard", length),
        "50 features": datasets.Synthetic("wide", length),
    }.items():
        rows, arrays = list(stream), stream.arrays()
        peer = seconds(tree_with_adwin, rows)
        for make in (KLD, ClassicKLD):
            times = seconds(each_row, make, rows), seconds(in_batches, make, [arrays])
            lines.append(line(f"{make.__name__}, {kind}", "tree + ADWIN", len(rows), peer, *times))
    show("Per row, and times faster than the peer", lines)


def table(n_rows, n_features=4, n_classes=2, every=None):
    """Labels follow the first two features, and turn over every so many rows."""
    rng = np.random.default_rng(2)
    X = rng.normal(size=(n_rows, n_features))
    signal = (X[:, 0] + X[:, 1]) * (-1) ** (np.arange(n_rows) // (every or n_rows))
    signal += 0.3 * rng.normal(size=n_rows)
    cuts = np.quantile(signal, np.arange(1, n_classes) / n_classes) if n_classes else None
    return X, np.searchsorted(cuts, signal) if n_classes else signal


def inputs(n):
    X, y = table(n)
    yield from ((f"{p} features", *table(n if p < 500 else n // 4, p)) for p in (2, 4, 50, 500))
    yield "5,000 features", *table(n // 10, 5000)
    yield from ((f"{k} classes", *table(n, 4, k)) for k in (8, 40))
    yield "numeric target", *table(n, 4, None)
    yield "no labels", X, None
    for p, n_rows in ((50, n), (384, n // 4), (5000, n // 10)):
        yield f"no labels, {p:,} features", table(n_rows, p)[0], None
    yield "no labels, with memory", lfilter([0.44], [1, -0.9], X, axis=0), None
    yield "categories", np.array(list("abcdefgh"), object)[(X * 2).astype(int) % 8], y
    yield "10% missing", np.where(X * 1e3 % 1 < 0.1, np.nan, X), y
    yield "one more, ignored", np.column_stack([X, X[:, 0]]), y, {"ignore": [4]}
    yield "a drift every 500 rows", *table(n, every=500)


def slowest_update(detector, rows):
    slowest = 0
    gc.disable()  # A full collection over the benchmark's own rows would be charged to one update.
    for x, y in rows:
        start = time.process_time()
        detector.update(x, y)
        slowest = max(slowest, time.process_time() - start)
    gc.enable()
    return slowest


def kinds_of_input(n):
    lines = []
    for name, X, y, *settings in inputs(n):
        settings = dict(*settings)
        rows = [
            (dict(enumerate(x)), None if y is None else y[i].item())
            for i, x in enumerate(X.tolist())
        ]
        line = {"input": name}
        for make in (KLD, ClassicKLD) if name != "numeric target" else (KLD,):
            for way, work, data in (("update", each_row, rows), ("many", in_batches, [(X, y)])):
                line[f"{make.__name__} {way}"] = (
                    1e6 * seconds(work, partial(make, **settings), data, repeats=2) / len(X)
                )
        line = {
            "input": name,
            "KLD update": None,
            "KLD many": None,
            "ClassicKLD update": None,
            "ClassicKLD many": None,
        } | line
        memory = in_batches(partial(KLD, **settings), [(X, y)])._raw_memory_usage
        lines.append(
            line
            | {
                "KLD slowest ms": 1e3 * slowest_update(KLD(**settings), rows),
                "KLD kB": memory // 1000,
            }
        )
    show("µs a row, by kind of input", lines)


def containers(n):
    X, y = table(n)
    forms = {
        "array": lambda rows: (X[rows], y[rows]),
        "dicts": lambda rows: ([dict(enumerate(x)) for x in X[rows].tolist()], y[rows].tolist()),
        "pandas": lambda rows: (pd.DataFrame(X[rows], columns=list("abcd")), pd.Series(y[rows])),
        "polars": lambda rows: (
            pl.DataFrame(X[rows], list("abcd"), orient="row"),
            pl.Series(y[rows]),
        ),
    }
    lines = []
    for name, form in forms.items():
        line = {"container": name}
        for size, n_rows in ((1, n // 500), (100, n // 20), (n, n)):
            batches = [form(slice(start, start + size)) for start in range(0, n_rows, size)]
            line[f"batches of {size:,}"] = (
                1e6 * seconds(in_batches, KLD, batches, repeats=2) / n_rows
            )
        lines.append(line)
    show("KLD.update_many, µs a row", lines)


def growth(n):
    lines = []
    for n_rows in (n // 10, n, 10 * n):
        batch = [table(n_rows)]
        spent = seconds(in_batches, KLD, batch, repeats=1)
        tracemalloc.start()
        detector = in_batches(KLD, batch)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        memory = {"peak extra kB": peak // 1000, "KLD kB": detector._raw_memory_usage // 1000}
        lines.append({"rows": n_rows, "µs a row": 1e6 * spent / n_rows} | memory)
    show("One batch of 4 features", lines)


def hosts(length):
    plain = tree.HoeffdingTreeClassifier()
    models = {
        "tree": plain,
        "Monitor | tree": Monitor() | plain,
        "RetrainingClassifier": RetrainingClassifier(plain),
        "forest of 10, ADWIN": forest.ARFClassifier(seed=1),
        "forest of 10, KLD": forest.ARFClassifier(
            drift_detector=KLD(), warning_detector=KLD(3000), seed=1
        ),
    }
    streams = {
        "no drift": list(datasets.Synthetic("sea", 3 * length, 1)),
        "2 drifts": list(datasets.Synthetic("sea", length, 3)),
    }
    lines = [
        {"model": name}
        | {
            key: 1e6 * seconds(predict_and_learn, model, rows, repeats=1) / len(rows)
            for key, rows in streams.items()
        }
        for name, model in models.items()
    ]
    show("Predict and learn, µs a row", lines)


def fixed_costs():
    code = "import time, river.drift; t = time.time(); import river_kld; print(time.time() - t)"
    import_time = min(
        float(subprocess.check_output([sys.executable, "-c", code])) for _ in range(3)
    )
    used = in_batches(KLD, [table(10_000)])
    works = {
        "KLD()": KLD,
        "KLD().clone()": KLD().clone,
        "ADWIN().clone()": drift.ADWIN().clone,
        "pickle and load a used KLD": lambda: pickle.loads(pickle.dumps(used)),
    }
    lines = [{"work": name, "µs": 1e6 * seconds(work, repeats=50)} for name, work in works.items()]
    lines.append({"work": "import, after river.drift", "µs": 1e6 * import_time})
    show("Fixed costs", lines)


def diffs(n):
    lines = []
    for n_rows, width in ((n // 1000, 50), (n // 100, 500), (n, 50)):
        (before, y), after = (
            table(n_rows, width),
            np.random.default_rng(3).normal(0.01, 1, (n_rows, width)),
        )
        frames = pd.DataFrame(before), pd.DataFrame(after)
        spent = seconds(diff, *frames, y, 1 * (after[:, 0] > 0), repeats=2)
        lines.append({"rows each": n_rows, "columns": width, "seconds": spent})
    show("diff of two labelled frames", lines)


def start_up():
    """From the import to the first alarm: with an empty cache, and then with what that left."""
    code = (
        "import time, numpy as np; t = time.process_time(); from river_kld import *\n"
        "X = np.random.default_rng(0).normal(size=(3000, 4)); late = np.arange(3000) >= 2000\n"
        "{}; print(time.process_time() - t)"
    )
    works = {
        "one number": "KLD().update_many(X[:, 0] + 2 * late)[0]",
        "labelled rows": "KLD().update_many(X, (X[:, 0] > 0) ^ late)[0]",
        "warm_up()": "warm_up()",
    }
    lines = []
    for name, work in works.items():
        with tempfile.TemporaryDirectory() as cache:
            command = [sys.executable, "-c", code.format(work)]
            environment = os.environ | {"NUMBA_CACHE_DIR": cache}
            first, later = (
                float(subprocess.check_output(command, env=environment)) for _ in range(2)
            )
        lines.append({"work": name, "first process": first, "later ones": later})
    show("Start-up, in seconds", lines)


def main():
    quick = options(__doc__).quick
    warm_up()  # Compiling is timed apart.
    ratios(500 if quick else 10_007)
    kinds_of_input(1500 if quick else 20_000)
    containers(10_000 if quick else 1_000_000)
    growth(2000 if quick else 1_000_000)
    hosts(300 if quick else 10_000)
    fixed_costs()
    diffs(20_000 if quick else 1_000_000)
    if not quick:
        start_up()


if __name__ == "__main__":
    main()

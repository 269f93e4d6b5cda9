"""KLD's time on real streams in their own order, and on wide tables."""

import time

import numpy as np
from river import drift
from scipy.signal import lfilter

from river_kld import KLD, warm_up

from .common import CLASS_FILES, files, options, read_table, seconds, show
from .speed import each_row, in_batches, tree_with_adwin


def adwin_on_each_column(rows):
    detectors = {name: drift.ADWIN() for name in rows[0][0]}
    for x, _ in rows:
        for name, value in x.items():
            detectors[name].update(value)


def beside_peer(name, X, y=None):
    labels = [None] * len(X) if y is None else y.tolist()
    rows = [(dict(enumerate(x)), label) for x, label in zip(X.tolist(), labels)]
    peer = seconds(adwin_on_each_column if y is None else tree_with_adwin, rows, repeats=2)
    one = seconds(each_row, KLD, rows, repeats=2)
    many = seconds(in_batches, KLD, [(X, y)], repeats=2)
    times = {"peer µs": peer, "update µs": one, "update_many µs": many}
    line = {"stream": name, "columns": X.shape[1], "alarms": len(KLD().update_many(X, y))}
    line |= {key: 1e6 * each / len(X) for key, each in times.items()}
    return line | {"update x": peer / one, "update_many x": peer / many}


def noise(n_rows, width, correlation):
    values = np.random.default_rng(1).normal(size=(n_rows, width))
    return lfilter([(1 - correlation**2) ** 0.5], [1, -correlation], values, axis=0)


def by_width(n_rows, width, correlation):
    detector, times = KLD(), []
    for row in noise(n_rows, width, correlation):
        x, start = dict(enumerate(row.tolist())), time.process_time()
        detector.update(x)
        times.append(time.process_time() - start)
    line = {"columns": width, "rows": n_rows, "correlation": correlation}
    return line | {"µs a value": 1e6 * np.mean(times) / width, "slowest ms": 1e3 * max(times)}


def main():
    given = options(
        __doc__, files("--tables", "real tables of numbers, with no label"), CLASS_FILES
    )
    warm_up()
    lines = [beside_peer("correlation 0.9", noise(200 if given.quick else 8000, 50, 0.9))]
    for path in given.tables + given.csv:
        table, name = read_table(path), path.name.partition(".")[0]
        y = table.pop(table.columns[-1]).factorize()[0] if path in given.csv else None
        lines.append(beside_peer(name, table.to_numpy(float), y))
    show("Per row, and times faster than the peer", lines)
    sizes = [(100, 50)] if given.quick else [(20_000, 50), (300, 50), (300, 1000), (300, 10_000)]
    show("Wide rows", [by_width(*size, correlation) for size in sizes for correlation in (0, 0.9)])


if __name__ == "__main__":
    main()

"""Faults in series with memory and cycles, and the alarms on the same series left alone."""

import copy

import numpy as np
from river import datasets as river_datasets
from scipy.signal import lfilter

from river_kld import KLD

from .common import REAL_VALUED, in_parallel, options, read_table, show

PATIENCE = 300  # Rows.
DETECTORS = {"KLD": KLD()} | REAL_VALUED


def slow(rng, n, rho):
    return lfilter([(1 - rho**2) ** 0.5], [1, -rho], rng.normal(size=n))


def wave(n, period):
    return np.sin(2 * np.pi * np.arange(n) / period)


SERIES = {
    "correlation 0.9": lambda r, n: 10 + slow(r, n, 0.9),
    "correlation 0.99": lambda r, n: 10 + slow(r, n, 0.99),
    "changing volatility": lambda r, n: 10 + r.normal(size=n) * np.exp(0.5 * slow(r, n, 0.95)),
    "period 24": lambda r, n: 10 + 3 * wave(n, 24) + r.normal(size=n),
    "period 1,440": lambda r, n: 10 + wave(n, 1440) + r.normal(size=n),
    "counts, period 288": lambda r, n: r.poisson(20 + 15 * wave(n, 288)).astype(float),
}
# Each takes the values from the fault on, those before it, and a random generator.
FAULTS = {
    "stuck": lambda after, before, r: np.full(len(after), np.median(before)),
    "times 100": lambda after, before, r: 100 * after,
    "up 2 sd": lambda after, before, r: after + 2 * before.std(),
    "noise": lambda after, before, r: after + 2 * before.std() * r.normal(size=len(after)),
}


def alarms(detector, values):
    if isinstance(detector, KLD):
        return len(detector.update_many(values))
    return sum(detector.update(value) or detector.drift_detected for value in values.tolist())


def delay(detector, values):
    for row, value in enumerate(values.tolist(), 1):
        detector.update(value)
        if detector.drift_detected:
            return row
    return np.inf


def on_series(values, places):
    """Each detector runs through the series, and a copy of it meets each fault at each place."""
    outcomes = {}
    for key, template in DETECTORS.items():
        detector, rng = template.clone(), np.random.default_rng(0)
        delays, n_alarms = {fault: [] for fault in FAULTS}, 0
        for start, at in zip([0, *places], places):
            n_alarms += alarms(detector, values[start:at])
            for fault, edit in FAULTS.items():
                broken = edit(values[at : at + PATIENCE], values[:at], rng)
                delays[fault].append(delay(copy.deepcopy(detector), broken))
        outcomes[key] = 1e4 * n_alarms / places[-1], delays
    return outcomes


def summary(key, outcomes):
    """Of one detector on some series."""
    rates, delays = zip(*(each[key] for each in outcomes))
    line = {"detector": key, "alarms per 10,000": np.mean(rates)}
    for fault in FAULTS:
        found = [row for each in delays for row in each[fault] if row <= PATIENCE]
        line[fault] = f"{len(found)}" + (f" in {np.median(found):.0f}" if found else "")
    return line


def main():
    extra = {"nargs": "*", "default": [], "help": "files with a `value` column, in time order"}
    run = options(__doc__, ("--csv", extra))
    n, count = (3000, 2) if run.quick else (100_000, 20)
    series = {name: make(np.random.default_rng(1), n) for name, make in SERIES.items()}
    series["WaterFlow"] = np.array([reading for _, reading in river_datasets.WaterFlow()])
    if run.csv:
        series = {path: read_table(path)["value"].to_numpy(float) for path in run.csv}
    jobs = [
        (values, np.linspace(len(values) // 3, len(values) - PATIENCE, count).astype(int))
        for values in series.values()
    ]
    outcomes = in_parallel(on_series, jobs)
    if run.csv:
        count, lines = count * len(series), [summary(key, outcomes) for key in DETECTORS]
    else:
        lines = [
            {"series": name} | summary(key, [each])
            for name, each in zip(series, outcomes)
            for key in DETECTORS
        ]
    show(f"Faults found of {count}, and their median delay", lines)


if __name__ == "__main__":
    main()

"""The 60K and 600K rows of the ACDDM paper's Tables 2 to 4, ours beside the paper's."""

import itertools

import numpy as np
from river import drift, tree

from river_kld import ACDDM, EDDM, datasets, evaluate

from .common import in_parallel, options, show

DETECTORS = {"ACDDM": ACDDM(), "DDM": drift.binary.DDM(), "EDDM": EDDM()}
COLUMNS = ("found", "false", "delay", "accuracy")
# Yan (2020), means of 30 runs: for each detector in turn, the values of COLUMNS.
PAPER = {
    ("agrawal", 10_000): [
        (2.07, 5.6, 348, 76.02),
        (0.83, 3.93, 392, 73.01),
        (0.13, 17.63, 396, 68.67),
    ],
    ("agrawal", 100_000): [
        (4.8, 2.07, 2360, 84.85),
        (4.67, 0.53, 2820, 84.3),
        (0.43, 21.33, 3963, 75.16),
    ],
    ("mixed", 10_000): [(5, 0.23, 280, 91.67), (4.97, 2.5, 261, 91.6), (2.43, 19.8, 343, 90.46)],
    ("mixed", 100_000): [(5, 0.03, 1790, 94.66), (5, 0.33, 2012, 94.65), (1.17, 29.5, 3964, 93.64)],
    ("random_tree", 10_000): [
        (2.17, 4.33, 358, 70.71),
        (0, 5.67, 400, 71.08),
        (0, 20.7, 400, 66.07),
    ],
    ("random_tree", 100_000): [
        (5, 0.23, 2251, 83.98),
        (5, 0, 2783, 83.96),
        (0, 31.33, 4000, 81.12),
    ],
}
NOMINAL = {
    "agrawal": ["elevel", "car", "zipcode"],
    "mixed": [0, 1],
    "random_tree": [f"x_cat_{i}" for i in range(5)],
}


def one_run(name, length, seed):
    stream = datasets.ACDDMPaper(name, length, seed)
    model = tree.HoeffdingTreeClassifier(nominal_attributes=NOMINAL[name])
    table = evaluate.compare(
        DETECTORS, (list(stream), stream.changes), None, model, 0, progress=False
    )
    # The paper counts a miss as the whole window of four widths.
    return [
        (s.found, s.false_alarms, (s.total_delay + s.missed * 4 * stream.width) / 5, 100 * accuracy)
        for s, accuracy in ((result.score, result.accuracy) for result in table.results)
    ]


def main():
    quick, lines = options(__doc__).quick, []
    for (name, length), published in (
        itertools.islice(PAPER.items(), 2, 3) if quick else PAPER.items()
    ):
        n_seeds = 1 if quick else 10 if length == 10_000 else 2
        runs = in_parallel(one_run, [(name, length, seed) for seed in range(n_seeds)])
        for detector, ours, theirs in zip(DETECTORS, np.mean(runs, axis=0), published):
            cells = {
                c: f"{round(a, 0 if c == 'delay' else 1):g} ({b:g})"
                for c, a, b in zip(COLUMNS, ours, theirs)
            }
            lines.append({"stream": f"{name} {6 * length // 1000}K", "detector": detector} | cells)
    show("Ours (the paper's)", lines)


if __name__ == "__main__":
    main()

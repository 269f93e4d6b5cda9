"""The retraining wrappers against plain and adaptive Hoeffding trees."""

import itertools
from pathlib import Path

import pandas as pd
from river import drift, evaluate, metrics, tree
from river.datasets import synth

from river_kld import RetrainingClassifier, RetrainingRegressor, datasets

from .common import in_parallel, options, show

FAMILIES = ["sine", "sea", "hyperplane", "checkerboard", "local", "rare", "wide", "blobs"]
FRIEDMAN = {"lea": (0.25, 0.5, 0.75), "gra": (1 / 3, 2 / 3), "gsg": (1 / 3, 2 / 3)}


def accuracies(name, source):
    if isinstance(source, Path):
        frame = pd.read_csv(source)
        source = list(zip(frame.iloc[:, :-1].to_dict("records"), frame.iloc[:, -1].tolist()))
    plain = tree.HoeffdingTreeClassifier
    models = {
        "plain": plain(),
        "adaptive tree": tree.HoeffdingAdaptiveTreeClassifier(seed=1),
        "River's wrapper": drift.DriftRetrainingClassifier(plain(), drift.ADWIN(), False),
        "ours, ADWIN": RetrainingClassifier(plain(), drift.ADWIN()),
        "ours": RetrainingClassifier(plain()),
    }
    scores = {
        k: evaluate.progressive_val_score(source, m, metrics.Accuracy()) for k, m in models.items()
    }
    return {"stream": name} | {key: f"{100 * score.get():.2f}" for key, score in scores.items()}


def errors(kind, n_rows):
    positions = tuple(int(share * n_rows) for share in FRIEDMAN[kind])
    rows = list(synth.FriedmanDrift(kind, positions, n_rows // 15, seed=1).take(n_rows))
    models = {
        "plain": tree.HoeffdingTreeRegressor(),
        "adaptive tree": tree.HoeffdingAdaptiveTreeRegressor(seed=1),
        "ours": RetrainingRegressor(tree.HoeffdingTreeRegressor()),
    }
    scores = {k: evaluate.progressive_val_score(rows, m, metrics.MAE()) for k, m in models.items()}
    return {"drift": kind} | {key: f"{score.get():.3f}" for key, score in scores.items()}


def main():
    real = {"type": Path, "nargs": "*", "default": [], "help": "real streams, with the label last"}
    run = options(__doc__, ("--csv", real))
    length, count = (500, 1) if run.quick else (10_007, None)
    jobs = [(family, datasets.Synthetic(family, length)) for family in FAMILIES[:count]]
    jobs += [(path.name.partition(".")[0], path) for path in run.csv]
    show("Accuracy, %", in_parallel(accuracies, jobs))
    jobs = [(kind, 3 * length) for kind in itertools.islice(FRIEDMAN, count)]
    show("Mean absolute error on FriedmanDrift", in_parallel(errors, jobs))


if __name__ == "__main__":
    main()

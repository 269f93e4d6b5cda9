"""The retraining wrappers against River's plain and adaptive models."""

import functools
import time
from pathlib import Path

import numpy as np
from river import drift, dummy, forest, linear_model, naive_bayes, neighbors, preprocessing, tree
from river.datasets import synth

from river_kld import KLD, RetrainingClassifier, RetrainingRegressor, datasets

from .common import (
    BINARY,
    CLASS_FILES,
    QUANTITY_FILES,
    REAL_VALUED,
    in_parallel,
    options,
    read_table,
    show,
)

FAMILIES = ["sine", "sea", "hyperplane", "checkerboard", "local", "rare", "wide", "blobs"]
FRIEDMAN = {"lea": (0.25, 0.5, 0.75), "gra": (1 / 3, 2 / 3), "gsg": (1 / 3, 2 / 3)}
LATE = 100
OTHER_MODELS = {
    "naive Bayes": naive_bayes.GaussianNB(),
    "logistic": preprocessing.StandardScaler() | linear_model.SoftmaxRegression(),
    "neighbours": preprocessing.StandardScaler() | neighbors.KNNClassifier(),
}


def rows_of(source):
    if not isinstance(source, Path):
        return list(source)
    frame = read_table(source).drop(columns="timestamp", errors="ignore")
    return list(zip(frame.iloc[:, :-1].to_dict("records"), frame.iloc[:, -1].tolist()))


def run(model, rows, delay=0):
    """The predictions, and the microseconds that a row took."""
    predictions, start = [], time.process_time()
    for row, (x, _) in enumerate(rows):
        predictions.append(model.predict_one(x))
        if row >= delay:
            model.learn_one(*rows[row - delay])
    return predictions, (time.process_time() - start) / len(rows) * 1e6


def accuracy(model, rows, delay=0):
    return 100 * np.mean([said == y for said, (_, y) in zip(run(model, rows, delay)[0], rows)])


def mean_error(model, rows):
    return np.mean([abs((said or 0) - y) for said, (_, y) in zip(run(model, rows)[0], rows)])


def rivers_trees():
    plain = tree.HoeffdingTreeClassifier
    models = {"plain": plain(), "adaptive tree": tree.HoeffdingAdaptiveTreeClassifier(seed=1)}
    for name, detector in (REAL_VALUED | BINARY).items():
        for background in {False, hasattr(detector, "warning_detected")}:
            wrapper = drift.DriftRetrainingClassifier(plain(), detector.clone(), background)
            models[name + " with background" * background] = wrapper
    return models


def ours():
    return RetrainingClassifier(tree.HoeffdingTreeClassifier())


def ten_trees():
    return forest.ARFClassifier(10, seed=1)


def with_trees(name, source, delay=0):
    score = functools.partial(accuracy, rows=rows_of(source), delay=delay)
    rivers = {key: score(model) for key, model in rivers_trees().items()}
    best = max(rivers, key=rivers.get)
    scores = {"last label": score(dummy.NoChangeClassifier()), "plain": rivers["plain"]}
    scores |= {"River's best": rivers[best], "ours": score(ours()), "forest": score(ten_trees())}
    return {"stream": name} | {key: f"{each:.2f}" for key, each in scores.items()} | {"best": best}


def with_other_models(name, source):
    rows, line = rows_of(source), {"stream": name}
    for key, model in OTHER_MODELS.items():
        if key == "logistic" and len({y for _, y in rows}) == 2:
            model = preprocessing.StandardScaler() | linear_model.LogisticRegression()
            rows = [(x, y == rows[0][1]) for x, y in rows]
        wrapped = drift.DriftRetrainingClassifier(model.clone(), drift.ADWIN(), False)
        models = model.clone(), wrapped, RetrainingClassifier(model.clone())
        line[key] = " / ".join(f"{accuracy(each, rows):.1f}" for each in models)
    return line


def costs(name, source):
    rows = rows_of(source)

    def detect():
        detector, start = KLD(watch="concept", target="classes", memory=True), time.process_time()
        for x, y in rows:
            detector.update(x, y)
        return (time.process_time() - start) / len(rows) * 1e6

    makers = {"plain": tree.HoeffdingTreeClassifier, "ours": ours, "forest": ten_trees}
    times = {key: min(run(make(), rows)[1] for _ in range(3)) for key, make in makers.items()}
    times["of ours, the detector"] = min(detect() for _ in range(3))
    return {"stream": name} | {key: f"{each:.1f}" for key, each in times.items()}


def errors(name, source):
    rows = rows_of(source)
    models = {
        "plain": tree.HoeffdingTreeRegressor(),
        "adaptive tree": tree.HoeffdingAdaptiveTreeRegressor(seed=1),
        "ours": RetrainingRegressor(tree.HoeffdingTreeRegressor()),
        "forest": forest.ARFRegressor(10, seed=1),
    }
    return {"stream": name} | {key: f"{mean_error(each, rows):.2f}" for key, each in models.items()}


def friedman(kind, n_rows):
    positions = tuple(int(share * n_rows) for share in FRIEDMAN[kind])
    return list(synth.FriedmanDrift(kind, positions, n_rows // 15, seed=1).take(n_rows))


def main():
    given = options(__doc__, CLASS_FILES, QUANTITY_FILES)
    length, count = (300, 1) if given.quick else (10_007, None)
    real, quantities = (
        [(path.name.partition(".")[0], path) for path in paths]
        for paths in (given.csv, given.regression_csv)
    )
    made = [(family, datasets.Synthetic(family, length)) for family in FAMILIES[:count]]
    show("Accuracy with a Hoeffding tree, %", in_parallel(with_trees, real + made))
    late = [(*job, LATE) for job in real or made]
    show(f"The same with labels {LATE} rows late", in_parallel(with_trees, late))
    others = in_parallel(with_other_models, real or made[:1])
    show("Other models: plain / in River's wrapper with ADWIN / in ours", others)
    calm = "no drift", datasets.Synthetic("hyperplane", 10 * length, n_concepts=1)
    show("Microseconds a row", [costs(*job) for job in [calm, made[0], *real]])
    quantities += [
        (f"Friedman {kind}", friedman(kind, 3 * length)) for kind in list(FRIEDMAN)[:count]
    ]
    show("Mean absolute error", in_parallel(errors, quantities))


if __name__ == "__main__":
    main()

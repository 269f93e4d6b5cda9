"""Each River learner that takes a detector, with its usual ADWIN and with KLD in that place."""

import numpy as np
from river import drift, ensemble, forest, rules, tree

from river_kld import KLD, datasets, warm_up

from .adaptation import friedman, rows_of, run
from .common import CLASS_FILES, QUANTITY_FILES, geometric_mean, in_parallel, options, show


def one(is_ours):
    return {"drift_detector": KLD()} if is_ours else {}


def two(is_ours):
    return one(is_ours) | ({"warning_detector": KLD(3000)} if is_ours else {})


CLASSIFIERS = {
    "DriftRetrainingClassifier": lambda is_ours: drift.DriftRetrainingClassifier(
        tree.HoeffdingTreeClassifier(), KLD() if is_ours else drift.ADWIN(), False
    ),
    "HoeffdingAdaptiveTreeClassifier": lambda is_ours: tree.HoeffdingAdaptiveTreeClassifier(
        seed=1, **one(is_ours)
    ),
    "ARFClassifier": lambda is_ours: forest.ARFClassifier(seed=1, **two(is_ours)),
    "SRPClassifier": lambda is_ours: ensemble.SRPClassifier(seed=1, **two(is_ours)),
}
REGRESSORS = {
    "HoeffdingAdaptiveTreeRegressor": lambda is_ours: tree.HoeffdingAdaptiveTreeRegressor(
        seed=1, **one(is_ours)
    ),
    "ARFRegressor": lambda is_ours: forest.ARFRegressor(seed=1, **two(is_ours)),
    "SRPRegressor": lambda is_ours: ensemble.SRPRegressor(seed=1, **two(is_ours)),
    "OXTRegressor": lambda is_ours: forest.OXTRegressor(seed=1, **two(is_ours)),
    "AMRules": lambda is_ours: rules.AMRules(**one(is_ours)),
}


def measure(learner, rows):
    """The accuracy in percent or the mean absolute error, and the time, with ADWIN and with KLD."""
    y, results = np.array([label for _, label in rows]), []
    for is_ours in (False, True):
        said, microseconds = run((CLASSIFIERS | REGRESSORS)[learner](is_ours), rows)
        if learner in CLASSIFIERS:
            results.append((100 * np.mean(np.array(said) == y), microseconds))
        else:
            results.append((np.abs([each or 0 for each in said] - y).mean(), microseconds))
    return results


def table(learners, streams):
    jobs = [(learner, rows) for learner in learners for rows in streams.values()]
    results = np.reshape(in_parallel(measure, jobs), (len(learners), len(streams), 2, 2))
    for learner, own in zip(learners, results):
        scores = (f"{theirs:.4g} / {ours:.4g}" for theirs, ours in own[..., 0])
        times = " / ".join(f"{geometric_mean(each):.0f}" for each in own[..., 1].T)
        yield {"learner": learner} | dict(zip(streams, scores)) | {"µs a row": times}


def main():
    given = options(__doc__, CLASS_FILES, QUANTITY_FILES)
    warm_up()
    n_rows = 300 if given.quick else 10_000
    classes, quantities = (
        {path.name.partition(".")[0]: rows_of(path)[:n_rows] for path in paths}
        for paths in (given.csv, given.regression_csv)
    )
    classes["sea"] = list(datasets.Synthetic("sea", n_rows // 4, n_concepts=4))
    quantities["Friedman gra"] = friedman("gra", n_rows)
    show("Accuracy in percent, with ADWIN / with KLD", list(table(CLASSIFIERS, classes)))
    show("Mean absolute error, with ADWIN / with KLD", list(table(REGRESSORS, quantities)))


if __name__ == "__main__":
    main()

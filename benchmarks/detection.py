"""Delay and false alarms of KLD, of every River detector, and of specialist tests."""

import itertools
import random

import numpy as np
from river import datasets as river_datasets
from river import drift, naive_bayes, tree

from river_kld import ACDDM, EDDM, KLD, datasets, evaluate, plot

from .common import (
    BINARY,
    REAL_VALUED,
    geometric_mean,
    in_parallel,
    options,
    save,
    show,
    total,
)
from .limits import near_the_limit

PEERS = REAL_VALUED | BINARY
KSWIN = {"KSWIN": drift.KSWIN(seed=1)}  # Too slow for the long runs.
LEARNERS = {"tree": tree.HoeffdingTreeClassifier(), "bayes": naive_bayes.GaussianNB()}
CONCEPTS = ["sine", "sea", "hyperplane", "checkerboard", "local", "rare", "wide", "blobs"]
FEATURES = ["mean_shift", "spread", "correlation", "one_of_thirty", "dense", "stuck_sensor"]
STEPS = [(0.01, 0.05), (0.05, 0.15), (0.1, 0.2), (0.1, 0.4), (0.3, 0.4), (0.2, 0.8)]
ALLOWANCE = 1e-4  # False alarms a row that a peer may raise: ten times KLD's budget.


def resampled(name, length, seed):
    """Real rows in random order. Every other concept relabels the top fifth of one feature."""
    rows, rng = list(getattr(river_datasets, name)()), random.Random(seed)
    classes, drawn = sorted({y for _, y in rows}), []
    cuts = {key: np.quantile([x[key] for x, _ in rows], 0.8) for key in rows[0][0]}
    usable = [k for k in cuts if abs(np.mean([x[k] > cuts[k] for x, _ in rows]) - 0.2) < 0.05]
    for concept in range(5):
        key = rng.choice(usable)
        for x, y in rng.choices(rows, k=length):
            is_moved = concept % 2 and x[key] > cuts[key]
            drawn.append((x, classes[classes.index(y) - 1] if is_moved else y))
    return drawn


def peer_scores(feeds, changes, n_rows, tolerance, peers):
    """Each peer's score. It restarts at the end of each change's window, as its learner does."""
    restarts, scores = {change + tolerance for change in changes}, {}
    for feed, columns in feeds.items():
        for name, peer in peers.items():
            alarms, live = [], [peer.clone() for _ in columns]
            for row, values in enumerate(zip(*columns)):
                if row in restarts:
                    live = [peer.clone() for _ in columns]
                for detector, value in zip(live, values):
                    detector.update(not value if name == "FHDDM" else value)
                if any(detector.drift_detected for detector in live):
                    alarms.append(row)
            scores[f"{name} on {feed}"] = evaluate.score(alarms, changes, n_rows, tolerance)
    return scores


def errors_of(learner, rows, restarts):
    model, errors = learner.clone(), []
    for row, (x, y) in enumerate(rows):
        model = learner.clone() if row in restarts else model
        errors.append(model.predict_one(x) != y)
        model.learn_one(x, y)
    return errors


def one_run(name, length, tolerance, seed):
    changes = list(range(length, 5 * length, length))
    is_synthetic = name in datasets.FAMILIES
    rows = (
        list(datasets.Synthetic(name, length, seed=seed))
        if is_synthetic
        else resampled(name, length, seed)
    )
    X, y = map(list, zip(*rows))
    if name in FEATURES:
        columns = np.array([list(x.values()) for x in X]).T
        feeds, peers = {"x": columns.tolist(), "|x|": np.abs(columns).tolist()}, REAL_VALUED
    else:
        restarts = {change + tolerance for change in changes}
        feeds = {key: [errors_of(learner, rows, restarts)] for key, learner in LEARNERS.items()}
        peers = PEERS
    scores = peer_scores(feeds, changes, len(rows), tolerance, peers)
    return scores | {"KLD": evaluate.score(KLD().update_many(X, y), changes, len(rows), tolerance)}


def lateness(score, tolerance):
    """For picking the best peer: the mean delay, with a miss counted as the whole tolerance."""
    return (score.total_delay + score.missed * tolerance) / (score.found + score.missed)


def against_best(name, runs, tolerance):
    scores = {key: total(run[key] for run in runs) for key in runs[0]}
    ours = scores.pop("KLD")
    allowed = max(ALLOWANCE, min(score.false_alarm_rate for score in scores.values()))
    peer = min(
        (k for k in scores if scores[k].false_alarm_rate <= allowed),
        key=lambda k: lateness(scores[k], tolerance),
    )
    line = {"stream": name}
    for key, score in (("KLD", ours), ("peer", scores[peer])):
        line |= {"best peer": peer} if key == "peer" else {}
        line[f"{key} found"] = f"{score.found}/{score.found + score.missed}"
        line |= {f"{key} false": score.false_alarms, f"{key} delay": score.mean_delay}
    is_fair = not ours.missed and not scores[peer].missed
    return line | {"times sooner": line["peer delay"] / line["KLD delay"] if is_fair else None}


def show_against_best(title, lines):
    show(title, lines)
    for key in ("KLD", "peer"):
        counts = [line[f"{key} found"].split("/") for line in lines]
        found, changes = np.array(counts, int).sum(axis=0)
        false = sum(line[f"{key} false"] for line in lines)
        print(f"{key}: {found} of {changes} found, with {false} false alarms")
    if ratios := [line["times sooner"] for line in lines if line["times sooner"]]:
        sooner = geometric_mean(ratios)
        print(f"On the {len(ratios)} where both find every change: {sooner:.2f} times sooner")


def error_step(step, seeds):
    detectors = {"KLD": KLD()} | PEERS
    stream = datasets.ErrorBits(step)
    table = evaluate.compare(detectors, stream, seeds, tolerance=2500, progress=False)
    return {result.detector: result.score for result in table.results}


def at_threshold(detector, seeds):
    stream = datasets.ErrorBits([0.1, 0.2] * 3)
    return (
        evaluate.compare([detector], stream, seeds, tolerance=2500, progress=False).results[0].score
    )


def matched_rates(seeds, folder):
    sweeps = {
        "KLD": [KLD(every) for every in (1e3, 1e4, 1e5, 1e6)],
        "ADWIN": [drift.ADWIN(delta) for delta in (0.9, 0.5, 0.1, 0.002)],
        "PageHinkley": [drift.PageHinkley(threshold=level) for level in (10, 15, 25, 50)],
    }
    jobs = [(name, detector, seeds) for name, sweep in sweeps.items() for detector in sweep]
    scores = in_parallel(at_threshold, [job[1:] for job in jobs])
    settings = {"KLD": "false_alarm_every", "ADWIN": "delta", "PageHinkley": "threshold"}
    lines = [
        {"detector": f"{name}({getattr(detector, settings[name]):g})", "missed": score.missed}
        | {"false per 100,000": 1e5 * score.false_alarm_rate, "delay": score.mean_delay}
        for (name, detector, _), score in zip(jobs, scores)
    ]
    show("Error rates of 0.1 and 0.2 in turn, as thresholds vary", lines)
    curves = {name: scores[4 * i : 4 * i + 4] for i, name in enumerate(sweeps)}
    save(plot.tradeoff(curves).figure, folder, "tradeoff")


def at_defaults(seeds):
    detectors = {"KLD": KLD(), "ACDDM": ACDDM(), "EDDM": EDDM()}
    detectors |= {f"River's {name}": peer for name, peer in (PEERS | KSWIN).items()}
    scores = in_parallel(at_threshold, [(detector, seeds) for detector in detectors.values()])
    columns = ("found", "missed", "false_alarms", "mean_delay")
    lines = [
        {"detector": n} | {c: getattr(s, c) for c in columns} for n, s in zip(detectors, scores)
    ]
    show("Error rates of 0.1 and 0.2 in turn, with default settings", lines)


def main():
    run = options(__doc__)
    real = ["Bananas", "ImageSegments"]
    sizes = (
        [(1000, 500, [1])] if run.quick else [(10_007, 2501, [1, 2, 3]), (1000, 500, range(1, 11))]
    )
    for (length, tolerance, seeds), (title, names) in itertools.product(
        sizes, (("P(y given x)", CONCEPTS + real), ("P(x)", FEATURES))
    ):
        names = names[:: len(names) - 1] if run.quick else names
        runs = in_parallel(
            one_run, [(name, length, tolerance, seed) for name in names for seed in seeds]
        )
        by_name = {name: runs[i * len(seeds) :][: len(seeds)] for i, name in enumerate(names)}
        lines = [against_best(*item, tolerance) for item in by_name.items()]
        show_against_best(f"{title}, in concepts of {length:,} rows", lines)

    steps, repeats = (STEPS[-1:], [1]) if run.quick else (STEPS, range(20))
    runs = in_parallel(error_step, [(step, repeats) for step in steps])
    lines = [
        against_best(f"{a} to {b}", [scores], 2500) | {"ADWIN delay": scores["ADWIN"].mean_delay}
        for (a, b), scores in zip(steps, runs)
    ]
    show_against_best("Steps in an error rate", lines)
    matched_rates([1] if run.quick else range(20), run.out)
    at_defaults([1] if run.quick else range(4))
    near_the_limit(run.quick)


if __name__ == "__main__":
    main()

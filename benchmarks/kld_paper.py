"""The KLD paper's streams and figures, with KLD beside ClassicKLD."""

import itertools

import numpy as np
from matplotlib import pyplot
from scipy.stats import ks_2samp
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from river_kld import KLD, ClassicKLD, datasets, evaluate
from river_kld.classic.rule import critical_runs

from .common import options, save, show

SEEDS = (1410, 6543, 2345, 9876)  # The first four of the five in the paper's Table 1.
CHUNK = 250
REACH = 80 * CHUNK  # An alarm this near the middle of a transition finds it.
ALPHAS = np.arange(1, 3.01, 0.25)
LOWESS = ClassicKLD(smoother="lowess", smoothing_window=101)


def middles(stream):
    return [(start + end) // 2 for start, end in stream.changes]


def summary(alarms, stream):
    windows = [(max(middle - REACH, 0), middle + REACH) for middle in middles(stream)]
    score = evaluate.score(alarms, windows, stream.n_samples, 0)
    return f"{score.found} / {score.repeats} / {score.false_alarms}"


def chunk_accuracy(make, X, y):
    """Each chunk is predicted by a model fitted on the one before it."""
    chunks = list(zip(np.split(X, len(X) // CHUNK), np.split(y, len(y) // CHUNK)))
    return [make().fit(*old).score(*new) for old, new in itertools.pairwise(chunks)]


def draw_stream(stream, scan, alarms, X, y):
    figure, axes = pyplot.subplots(4, sharex=True, figsize=(9, 7), layout="constrained")
    axes[0].plot(scan.divergence, ".", color="lightblue", markersize=2)
    axes[0].plot(scan.smoothed)
    axes[1].plot(scan.slope)
    for side in (-1, 1):
        axes[1].axhline(
            scan.slope.mean() + side * LOWESS.alpha * scan.slope.std(), color="black", linewidth=0.7
        )
    for label, make in (
        ("decision tree", lambda: DecisionTreeClassifier(random_state=0)),
        ("naive Bayes", GaussianNB),
    ):
        axes[2].plot(
            np.convolve(chunk_accuracy(make, X, y), np.ones(5) / 5, "valid"),
            linewidth=0.6,
            label=label,
        )
    axes[2].legend(loc="lower left", ncols=2)
    starts = [first for first, _ in scan.segments]
    axes[3].eventplot(
        [np.divide(rows, CHUNK) for rows in (starts, alarms)], linelengths=0.7, color="#d55e00"
    )
    axes[3].set(yticks=[0, 1], yticklabels=["ClassicKLD", "KLD"], xlabel="chunk")
    for ax, label in zip(axes, ("divergence", "slope", "accuracy", "alarms")):
        ax.set_ylabel(label)
        for middle in middles(stream):
            ax.axvline(middle / CHUNK, color="grey", linestyle=":", linewidth=0.8)
    return figure


def draw_sensitivity(scans, n_drifts):
    figure, ax = pyplot.subplots(figsize=(7, 3.5), layout="constrained")
    for name, scan in scans.items():
        ax.plot(ALPHAS, [len(critical_runs(scan.slope, a, None, "up")) for a in ALPHAS], label=name)
    ax.axhline(n_drifts, color="black", linestyle=":")
    ax.set(xlabel="alpha", ylabel="crossings of the upper bound")
    ax.legend(ncols=2, fontsize="small", title="features, seed")
    return figure


def check_generator():
    """Statistics of many small streams from stream-learn's generator and from ours."""
    from strlearn.streams import StreamGenerator

    def statistics(X, y):
        start, middle = slice(2000), slice(9500, 10_500)
        model = DecisionTreeClassifier(max_depth=6, random_state=0).fit(X[start], y[start])
        return {
            "rank of a concept": np.linalg.matrix_rank(np.cov(X[start].T), 1e-6),
            "total variance": X[start].var(axis=0).sum(),
            "variance mid-change": X[middle].var(axis=0).sum(),
            "accuracy before": model.score(X[2000:8000], y[2000:8000]),
            "accuracy mid-change": model.score(X[middle], y[middle]),
            "accuracy after": model.score(X[12_000:], y[12_000:]),
        }

    ours, theirs = [], []
    for seed in range(1, 400, 2):
        ours.append(statistics(*datasets.KLDPaper(6, 20_000, 1, seed=seed).arrays()))
        generator = StreamGenerator(1, 20_000, seed, 1, 99, n_features=6, incremental=True)
        theirs.append(statistics(*generator.get_chunk()))
    lines = []
    for name in ours[0]:
        a, b = ([each[name] for each in side] for side in (ours, theirs))
        lines.append(
            {
                "statistic": name,
                "ours": np.mean(a),
                "stream-learn": np.mean(b),
                "KS p": ks_2samp(a, b).pvalue,
            }
        )
    show(f"Means over {len(ours)} seeds", lines)


def main():
    check = {"action": "store_true", "help": "only compare the generator with stream-learn's"}
    run = options(__doc__, ("--stream-learn", check))
    if run.stream_learn:
        return check_generator()
    size, seeds = ((125_000, 1), SEEDS[:1]) if run.quick else ((2_500_000, 20), SEEDS)
    lines, scans = [], {}
    for stream in (datasets.KLDPaper(p, *size, seed=seed) for p in (4, 6) for seed in seeds):
        name, (X, y) = f"{stream.n_features}, {stream.seed}", stream.arrays()
        scans[name], alarms = LOWESS.scan(X, y), [drift.index for drift in KLD().update_many(X, y)]
        found = {
            "ClassicKLD, average": [first for first, _ in ClassicKLD().scan(X, y).segments],
            "ClassicKLD, LOWESS": [first for first, _ in scans[name].segments],
            "KLD": alarms,
        }
        lines.append(
            {"features, seed": name} | {k: summary(rows, stream) for k, rows in found.items()}
        )
        if stream.seed == SEEDS[0]:
            figure = draw_stream(stream, scans[name], alarms, X, y)
            save(figure, run.out, f"kld_paper_{stream.n_features}_features")
    show(f"Found of {size[1]} / repeats / false alarms", lines)
    save(draw_sensitivity(scans, size[1]), run.out, "kld_paper_alpha")


if __name__ == "__main__":
    main()

"""False alarms on streams that never change."""

import numpy as np
from scipy.signal import lfilter

from river_kld import ACDDM, EDDM, KLD, ClassicKLD, datasets

from .common import BINARY, REAL_VALUED, batch_score, in_parallel, options, show

FAMILIES = [
    "sea",
    "rare",
    "blobs",
    "categorical",
    "regression",
    "wide",
    "spread",
    "one_of_thirty",
    "dense",
]
RUN = 50_000  # Rows. Each run includes a warm-up, as each concept does.


def per_100_000(alarms, rows):
    return 1e5 * alarms / rows


def on_family(family, detector, runs):
    if family == "regression" and isinstance(detector, ClassicKLD):
        return None  # It needs classes.
    streams = (datasets.Synthetic(family, RUN, 1, seed=seed) for seed in range(runs))
    return per_100_000(sum(batch_score(detector, s, 0).false_alarms for s in streams), runs * RUN)


def on_bits(detector, rate, runs):
    alarms = 0
    for seed in range(runs):
        live, inverts = detector.clone(), type(detector).__name__ == "FHDDM"
        for error, _ in datasets.ErrorBits([rate], RUN, seed):
            live.update(error != inverts)
            alarms += live.drift_detected
    return per_100_000(alarms, runs * RUN)


def on_dependent_rows(rho, noise, n_rows):
    rng = np.random.default_rng(1)
    X = lfilter([(1 - rho**2) ** 0.5], [1, -rho], rng.normal(size=(n_rows, 4)), axis=0)
    X += noise * rng.normal(size=X.shape)
    views = {
        "one number": (X[:, 0],),
        "features": (X,),
        "concept": (X[:, :3], (X[:, 0] + X[:, 1] > 0) ^ (rng.random(n_rows) < 0.1)),
        "hidden cause": (X[:, :3], X[:, 0] + X[:, 3] > 0),
        "5 classes": (X[:, :3], np.searchsorted([-0.9, -0.3, 0.3, 0.9], X[:, 0] + 0.4 * X[:, 3])),
        "quantity": (X[:, :3], np.sin(X[:, 0]) + X[:, 1] + 0.3 * rng.normal(size=n_rows)),
    }
    rates = {
        name: per_100_000(len(KLD().update_many(*data)), n_rows) for name, data in views.items()
    }
    return {"correlation": str(rho), "noise": noise} | rates


def main():
    run = options(__doc__)
    runs, families = (1, FAMILIES[::4]) if run.quick else (40, FAMILIES)
    detectors = {"KLD()": KLD(), "KLD(5_000)": KLD(5000), "ClassicKLD()": ClassicKLD()}
    lines = []
    for family in families:
        rates = in_parallel(on_family, [(family, d, runs) for d in detectors.values()])
        lines.append({"stream": family} | dict(zip(detectors, rates)))
    show("Per 100,000 independent rows", lines)

    detectors = {"KLD": KLD(), "EDDM": EDDM(), "ACDDM": ACDDM(), "ClassicKLD": ClassicKLD()}
    detectors |= {f"River's {name}": each for name, each in (REAL_VALUED | BINARY).items()}
    rates, lines = (0.05, 0.2, 0.4), []
    for name, detector in list(detectors.items())[: 2 if run.quick else None]:
        measured = in_parallel(on_bits, [(detector, rate, runs) for rate in rates])
        lines.append({"detector": name} | {f"rate {r}": m for r, m in zip(rates, measured)})
    show("Per 100,000 error bits", lines)

    settings = [(0.9, 0), (0.99, 0), (0.999, 0), (0.9, 1), (0.99, 1), (0.999, 1), (0.99, 3)]
    jobs = [(*each, runs * RUN // 2) for each in settings[: 1 if run.quick else None]]
    show("KLD, per 100,000 autocorrelated rows", in_parallel(on_dependent_rows, jobs))


if __name__ == "__main__":
    main()

"""What the benchmarks share."""

import argparse
import platform
import time
from concurrent.futures import ProcessPoolExecutor
from importlib.metadata import version
from pathlib import Path

import numpy as np
import pandas as pd
from river import drift

from river_kld import evaluate
from river_kld.evaluate.table import as_text

REAL_VALUED = {"ADWIN": drift.ADWIN(), "PageHinkley": drift.PageHinkley()}
BINARY = {name: getattr(drift.binary, name)() for name in ("DDM", "EDDM", "FHDDM")}
# Their names lost an underscore in later Rivers.
BINARY |= {
    name.replace("_", ""): getattr(drift.binary, name)()
    for name in drift.binary.__all__
    if name.startswith("HDDM")
}


def files(flag, holding):
    """An extra option that takes any number of paths."""
    return flag, {"type": Path, "nargs": "*", "default": [], "help": holding}


CLASS_FILES = files("--csv", "real streams of classes, with the label last")
QUANTITY_FILES = files("--regression-csv", "real streams of quantities, with the target last")


def options(description, *extra):
    """Parse the command line. Each of `extra` is a flag and its `add_argument` settings."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--quick", action="store_true", help="a small run, to check that it works")
    parser.add_argument("--out", type=Path, default=Path("build"), help="the folder for pictures")
    for flag, settings in extra:
        parser.add_argument(flag, **settings)
    parsed = parser.parse_args()
    packages = ", ".join(f"{name} {version(name)}" for name in ("river", "numpy", "numba"))
    print(f"Python {platform.python_version()}, {packages}, {platform.machine()}")
    return parsed


def read_table(path):
    """With commas, semicolons or tabs. All columns but `timestamp` and the last are numbers."""
    frame = pd.read_csv(path, sep=None, engine="python")
    words = (
        frame.iloc[:, :-1]
        .drop(columns="timestamp", errors="ignore")
        .select_dtypes(exclude=["number", "bool"])
    )
    if frame.shape[1] < 2 or frame.empty or words.shape[1]:
        raise ValueError(
            f"{path} does not parse as numeric features and then a label: it has {len(frame):,} "
            f"rows and {frame.shape[1]} columns, and these hold no numbers: {list(words)}"
        )
    return frame


def show(title, rows):
    print(f"\n{title}\n{as_text(rows)}", flush=True)


def save(figure, folder, name):
    folder.mkdir(parents=True, exist_ok=True)
    figure.savefig(folder / f"{name}.png", dpi=80)
    print(f"Saved {folder / name}.png")


def in_parallel(work, jobs):
    with ProcessPoolExecutor() as pool:
        return list(pool.map(work, *zip(*jobs)))


def seconds(work, *arguments, repeats=5):
    """The least processor time of several runs."""
    times = []
    for _ in range(repeats):
        start = time.process_time()
        work(*arguments)
        times.append(time.process_time() - start)
    return min(times)


def batch_score(detector, stream, tolerance):
    detector = detector.clone()
    drifts = [each for X, y in stream.chunks() for each in detector.update_many(X, y)]
    return evaluate.score(drifts, stream.changes, stream.n_samples, tolerance)


def total(scores):
    return sum(scores, evaluate.Score())


def geometric_mean(values):
    return float(np.exp(np.mean(np.log(values))))

"""Changes that people have marked in real series, as found by KLD, ADWIN and PageHinkley."""

import json
from pathlib import Path

import pandas as pd
from river.drift import datasets as annotated

from river_kld import KLD, evaluate

from .common import REAL_VALUED, options, show

DETECTORS = {"KLD": KLD()} | REAL_VALUED
EARLY, LATE = 5, 30  # Rows by which an alarm may come before a mark, and after it.


def bundled():
    """River's short series. A change is a row that most annotators put within five rows."""
    for name in annotated.__all__:
        if isinstance(dataset := getattr(annotated, name), type):
            series, changes = dataset(), []
            marks = list(series.annotations.values())
            for row in sorted({row for rows in marks for row in rows}):
                votes = sum(any(abs(row - other) <= 5 for other in rows) for rows in marks)
                if votes > len(marks) / 2 and (not changes or row > changes[-1] + 10):
                    changes.append(row)
            yield [(x, None) for _, x in series], changes


def in_folder(folder):
    for name, changes in json.loads((folder / "changes.json").read_text()).items():
        [path] = folder.glob(f"{name}.csv*")
        yield [(value, None) for value in pd.read_csv(path).iloc[:, -1].tolist()], changes


def summary(name, series):
    found = others = 0
    for samples, changes in series:
        alarms = [drift.index for drift in evaluate.trace(DETECTORS[name], samples).drifts]
        found += sum(any(-EARLY <= row - at < LATE for row in alarms) for at in changes)
        others += sum(not any(-EARLY <= row - at < LATE for at in changes) for row in alarms)
    missed = sum(len(changes) for _, changes in series) - found
    return {"detector": name, "found": found, "missed": missed, "other alarms": others}


def main():
    folder = {
        "type": Path,
        "help": "CSV files with the values last, and changes.json with the changed rows of each",
    }
    run = options(__doc__, ("--folder", folder))
    series = list(in_folder(run.folder) if run.folder else bundled())[: 2 if run.quick else None]
    lines = [summary(name, series) for name in DETECTORS]
    show(f"Marked changes in {len(series)} series, within {LATE} rows", lines)


if __name__ == "__main__":
    main()

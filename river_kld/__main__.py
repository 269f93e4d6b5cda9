"""`python -m river_kld`: our detectors beside River's, on real data with known changes."""

import argparse
from typing import Any

from river import datasets as river_datasets
from river import drift, metrics, tree
from river.evaluate import progressive_val_score

from . import ACDDM, EDDM, KLD, ClassicKLD, Drift, RetrainingClassifier, datasets, evaluate
from .evaluate.table import as_text
from .warming import warm_up

CHANGE_AT, TOLERANCE = 1500, 500
SWAPPED = "path", "grass"

INTRODUCTION = f"""\
Data:   ImageSegments, which comes with River: 2,310 patches of outdoor photographs in 7 classes.
Change: from row {CHANGE_AT:,} on, the labels "{SWAPPED[0]}" and "{SWAPPED[1]}" are swapped.
Model:  a Hoeffding tree in a RetrainingClassifier. The KLDs see the rows, the rest its errors.
An alarm within {TOLERANCE} rows of the change finds it. Alarms at other times are false.
"""


STUCK_AT = 600

SERIES = f"""
Data:   WaterFlow, which comes with River: 1,268 hourly readings of a pipeline, in time order.
Fault:  from row {STUCK_AT} on, for two days, the meter is stuck at its last reading.
The flow has a daily cycle, and really drops at about rows 90, 210 and 870. Each detector gets the
readings alone.
"""


def _accuracy(model: Any, rows: list[Any]) -> str:
    return f"{progressive_val_score(rows, model, metrics.Accuracy()).get():.2%}"


def _on_a_series() -> None:
    flow = [reading for _, reading in river_datasets.WaterFlow()]
    flow[STUCK_AT : STUCK_AT + 48] = [flow[STUCK_AT - 1]] * 48
    print(SERIES)
    lines: list[dict[str, Any]] = []
    detectors: list[Any] = [KLD(), drift.ADWIN(), drift.PageHinkley()]
    for detector in detectors:
        alarms = []
        for row, reading in enumerate(flow):
            detector.update(reading)
            alarms += [row] * detector.drift_detected
        score = evaluate.score(alarms, [STUCK_AT], len(flow), 48)
        delay = score.total_delay if score.found else "missed"
        rows = " ".join(map(str, alarms[:12])) + " ..." * (len(alarms) > 12)
        lines.append({"detector": str(detector), "delay": delay, "alarms": len(alarms), "at": rows})
    print(as_text(lines))
    said = [each for each in KLD().update_many(flow) if each.index >= STUCK_AT]
    print("\nWhat KLD says:", *said[:1], sep="\n  ")


def _on_labelled_rows() -> None:
    swap = datasets.swap_labels(*SWAPPED)
    rows = list(datasets.Injected(river_datasets.ImageSegments(), swap, at=CHANGE_AT))
    print(INTRODUCTION)

    lines: list[dict[str, Any]] = []
    alarms: dict[str, list[Drift]] = {}
    for detector in (KLD(), ClassicKLD(), ACDDM(), EDDM(), drift.ADWIN(), drift.PageHinkley()):
        found = alarms[str(detector)] = []
        model = RetrainingClassifier(
            tree.HoeffdingTreeClassifier(), detector, on_drift=found.append
        )
        accuracy = _accuracy(model, rows)
        score = evaluate.score(found, [CHANGE_AT], len(rows), TOLERANCE)
        delay = score.total_delay if score.found else "missed"
        line = {"alarms": len(found), "delay": delay, "false alarms": score.false_alarms}
        lines.append({"detector": str(detector), **line, "accuracy": accuracy})
    plain = {"detector": "(none)", "accuracy": _accuracy(tree.HoeffdingTreeClassifier(), rows)}
    print(as_text([*lines, dict.fromkeys(lines[0]) | plain]))
    print("\nWhat KLD says:", *alarms["KLD"], sep="\n  ")


def main() -> None:
    argparse.ArgumentParser("python -m river_kld", description=__doc__).parse_args()
    _on_labelled_rows()
    _on_a_series()
    warm_up()


if __name__ == "__main__":
    main()

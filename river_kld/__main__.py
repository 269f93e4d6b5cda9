"""`python -m river_kld`: our detectors beside River's, on real data with a known change."""

import argparse
from typing import Any

from river import datasets as river_datasets
from river import drift, metrics, tree
from river.evaluate import progressive_val_score

from . import ACDDM, EDDM, KLD, ClassicKLD, Drift, RetrainingClassifier, datasets, evaluate
from .evaluate.table import as_text

N_ROWS, CHANGE_AT, TOLERANCE = 12_000, 8000, 2000
FEATURE, ABOVE = "f7", 45

INTRODUCTION = f"""\
Data:   the first {N_ROWS:,} rows of Shuttle, NASA sensor readings that come with River.
Change: from row {CHANGE_AT:,} on, the label is flipped wherever {FEATURE} > {ABOVE} \
({{share:.0%}} of the rows).
Model:  a Hoeffding tree in a RetrainingClassifier. The KLDs see the rows, the rest its errors.
An alarm within {TOLERANCE:,} rows of the change finds it. Alarms at other times are false.
"""


def _accuracy(model: Any, rows: list[Any]) -> str:
    return f"{progressive_val_score(rows, model, metrics.Accuracy()).get():.2%}"


def main() -> None:
    argparse.ArgumentParser("python -m river_kld", description=__doc__).parse_args()
    original = list(river_datasets.Shuttle().take(N_ROWS))
    flip = datasets.swap_labels(0, 1, where=lambda x: x[FEATURE] > ABOVE)
    rows = list(datasets.Injected(original, flip, at=CHANGE_AT))
    print(INTRODUCTION.format(share=sum(x[FEATURE] > ABOVE for x, _ in rows) / N_ROWS))

    lines: list[dict[str, Any]] = []
    alarms: dict[str, list[Drift]] = {}
    for detector in (KLD(), ClassicKLD(), ACDDM(), EDDM(), drift.ADWIN(), drift.PageHinkley()):
        found = alarms[str(detector)] = []
        model = RetrainingClassifier(
            tree.HoeffdingTreeClassifier(), detector, on_drift=found.append
        )
        accuracy = _accuracy(model, rows)
        score = evaluate.score(found, [CHANGE_AT], N_ROWS, TOLERANCE)
        delay = score.total_delay if score.found else "missed"
        line = {"alarms": len(found), "delay": delay, "false alarms": score.false_alarms}
        lines.append({"detector": str(detector), **line, "accuracy": accuracy})
    plain = {"detector": "(none)", "accuracy": _accuracy(tree.HoeffdingTreeClassifier(), rows)}
    print(as_text([*lines, dict.fromkeys(lines[0]) | plain]))
    print("\nWhat KLD says:", *alarms["KLD"], sep="\n  ")


if __name__ == "__main__":
    main()

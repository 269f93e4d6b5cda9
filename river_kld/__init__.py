"""Concept-drift detectors for River that keep a false-alarm budget and say what changed."""

from . import datasets, evaluate, plot
from .binary.acddm import ACDDM
from .binary.eddm import EDDM
from .classic.detector import ClassicKLD, Scan
from .diffs import Diff, diff
from .kld import KLD
from .monitor import Monitor
from .report import ColumnChange, Drift, Region
from .retraining.classifier import RetrainingClassifier
from .retraining.regressor import RetrainingRegressor
from .warming import warm_up

__all__ = [
    "ACDDM",
    "EDDM",
    "KLD",
    "ClassicKLD",
    "ColumnChange",
    "Diff",
    "Drift",
    "Monitor",
    "Region",
    "RetrainingClassifier",
    "RetrainingRegressor",
    "Scan",
    "datasets",
    "diff",
    "evaluate",
    "plot",
    "warm_up",
]

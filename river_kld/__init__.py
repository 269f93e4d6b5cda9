"""Concept-drift detectors for River that keep a false-alarm budget and say what changed."""

from . import datasets, evaluate, plot
from .binary.acddm import ACDDM
from .binary.eddm import EDDM
from .classic.detector import ClassicKLD, Scan
from .kld import KLD
from .monitor import Monitor
from .report import Drift, Region
from .retraining.classifier import RetrainingClassifier
from .retraining.regressor import RetrainingRegressor

__all__ = [
    "ACDDM",
    "EDDM",
    "KLD",
    "ClassicKLD",
    "Drift",
    "Monitor",
    "Region",
    "RetrainingClassifier",
    "RetrainingRegressor",
    "Scan",
    "datasets",
    "evaluate",
    "plot",
]

"""Concept-drift detectors for River."""

from .binary.acddm import ACDDM
from .binary.eddm import EDDM
from .report import Drift, Region

__all__ = ["ACDDM", "EDDM", "Drift", "Region"]
from .kld import KLD

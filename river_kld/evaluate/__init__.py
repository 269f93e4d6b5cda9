"""Scores and compares drift detectors, ours and River's alike."""

from .comparison import Comparison, Result, compare
from .runs import Trace, trace
from .scores import Score, score

__all__ = ["Comparison", "Result", "Score", "Trace", "compare", "score", "trace"]

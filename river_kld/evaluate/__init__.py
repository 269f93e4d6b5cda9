"""Scores and compares drift detectors, ours and River's alike."""

from .comparison import Comparison, Result, compare
from .scores import Score, score
from .traces import Trace, trace

__all__ = ["Comparison", "Result", "Score", "Trace", "compare", "score", "trace"]

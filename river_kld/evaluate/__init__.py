"""Scores and compares drift detectors, ours and River's alike."""

from .comparison import compare
from .results import Comparison, Ranks, Result
from .scores import Score, score
from .traces import Trace, trace

__all__ = ["Comparison", "Ranks", "Result", "Score", "Trace", "compare", "score", "trace"]

"""Pictures of detectors at work. They need matplotlib: install `river_kld[plot]`.

Each function draws on `ax`, or on a new figure, and returns the axes.
"""

from .explanations import explanation
from .runs import statistic, timeline, tradeoff
from .streams import stream

__all__ = ["explanation", "statistic", "stream", "timeline", "tradeoff"]

"""Seeded River datasets that know where they change."""

from .base import Change, DriftStream
from .chain import ACDDMPaper, Chain
from .families import FAMILIES
from .injected import Injected, shift_feature, swap_labels
from .kld_paper import KLDPaper
from .synthetic import ErrorBits, Synthetic

__all__ = [
    "FAMILIES",
    "ACDDMPaper",
    "Chain",
    "Change",
    "DriftStream",
    "ErrorBits",
    "Injected",
    "KLDPaper",
    "Synthetic",
    "shift_feature",
    "swap_labels",
]

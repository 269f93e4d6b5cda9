"""Seeded River datasets that know where they change."""

from .base import Change, DriftStream
from .chain import ACDDMPaper, Chain
from .edits import missing, shift_feature, stuck, swap_labels
from .families import FAMILIES
from .injected import Injected
from .kld_paper import KLDPaper
from .series import Series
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
    "Series",
    "Synthetic",
    "missing",
    "shift_feature",
    "stuck",
    "swap_labels",
]

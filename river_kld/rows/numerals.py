"""Numerals that `float` cannot read, such as "1690,40", "1,690.40" and "$12"."""

import re
from collections.abc import Iterable

_UNIT = r"(\s?[$€£¥%]\s?)?"
_DIGITS = r"(\d{1,3}(?P<gap>[,.'\u2019\s])\d{3}((?P=gap)\d{3})*|\d+)([.,]\d+)?([eE][-+]?\d+)?"
_FORMATTED = re.compile(rf"\s*[-+]?{_UNIT}-?{_DIGITS}{_UNIT}\s*")
_TELLING = 8  # Fewer distinct ones lose nothing as categories, and may be codes such as "1,2".


def is_formatted(text: str) -> bool:
    return _FORMATTED.fullmatch(text) is not None


def are_formatted(text: str, earlier: Iterable[str]) -> bool:
    """Whether a column's categories, with this new one, are really such numerals."""
    if not is_formatted(text):
        return False
    flags = [True, *map(is_formatted, earlier)]
    is_beyond_doubt = "," in text and "." in text
    return 2 * sum(flags) > len(flags) and (is_beyond_doubt or sum(flags) >= _TELLING)

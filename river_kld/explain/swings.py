"""How much a difference of two means varies by chance, where rows resemble their neighbours."""

from ..numerics import dependence
from ..numerics.arrays import Array

_FEWEST_ROWS = 64  # A later set of fewer is taken to swing as the earlier one does.
_CLEAR = 3.0  # Standard errors.


def inflation(before: Array, after: Array | None, n_after: int) -> float:
    """As a multiple of its variance on independent rows."""
    n = len(before)
    of_before, of_after = _of_means(before[None], n, n_after)
    if after is not None and n_after >= _FEWEST_ROWS:
        # A change may have begun part of the way through, and is no swing.
        of_after = max(of_after, *_of_means(dependence.without_step(after[None])[0], n_after))
    return (of_before * n_after + of_after * n) / (n + n_after)


def _of_means(series: Array, *lengths: int) -> list[float]:
    swings = dependence.of_series(series)
    is_clear = swings.significance.item() > _CLEAR
    return [swings.inflation(length).item() if is_clear else 1.0 for length in lengths]

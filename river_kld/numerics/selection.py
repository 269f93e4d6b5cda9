"""Chooses the terms of a regression."""

import math

import numpy as np

from .arrays import Array
from .compiled import compiled


def forward_selection(
    gram: Array, n_targets: int, n_rows: int, first_price: float, price: float, signed: int = 0
) -> dict[int, float]:
    """Terms and their gains, best first, while each gains its price in twice the log-likelihood.

    `gram` holds the inner products of the terms and then the targets, all of about unit size.
    The last `signed` terms are only taken if they rise with the target.
    """
    terms, gains = np.empty(len(gram) - n_targets, np.intp), np.empty(len(gram) - n_targets)
    count = _select(gram.copy(), n_rows, float(first_price), float(price), signed, terms, gains)
    return dict(zip(terms[:count].tolist(), gains[:count].tolist()))


@compiled
def _select(
    left: Array,
    n_rows: int,
    first_price: float,
    price: float,
    signed: int,
    chosen: Array,
    gains: Array,
) -> int:
    """`left` becomes the inner products of what the chosen terms leave unexplained."""
    n_terms, tiny = len(chosen), 1e-7 * n_rows
    for count in range(n_terms):
        best, gains[count] = -1, price if count else first_price
        for term in range(n_terms):
            if left[term, term] <= tiny or (term >= n_terms - signed and left[-1, term] <= 0):
                continue
            gain = 0.0
            for target in range(n_terms, len(left)):
                explained = left[target, term] ** 2 / max(left[target, target], tiny)
                gain -= n_rows * math.log(max(1 - explained / left[term, term], 1e-12))
            if gain > gains[count]:
                best, gains[count] = term, gain
        if best < 0:
            return count
        chosen[count] = best
        for row in range(len(left)):
            if row != best:
                factor = left[row, best] / left[best, best]
                for column in range(len(left)):
                    left[row, column] -= factor * left[best, column]
        left[best, best] = 0
    return n_terms


def optimism(gain: float, price: float, parameters: int) -> float:
    """The nats by which a term fits its own rows better than new ones (Efron, 1986).

    That is one for each parameter, and most of its gain if it has only just earned its price.
    """
    return parameters + price * (price / max(gain, price)) ** 2

"""Chooses the terms of a regression."""

import numpy as np

from .arrays import Array


def forward_selection(
    gram: Array, n_targets: int, n_rows: int, first_price: float, price: float, signed: int = 0
) -> dict[int, float]:
    """Terms and their gains, best first, while each gains its price in twice the log-likelihood.

    `gram` holds the inner products of the terms and then the targets, all of about unit size.
    The last `signed` terms are only taken if they rise with the target.
    """
    left, n_terms, tiny = gram.copy(), len(gram) - n_targets, 1e-7 * n_rows
    chosen: dict[int, float] = {}
    while len(chosen) < n_terms:
        sizes = np.maximum(left.diagonal(), tiny)
        explained = left[n_terms:, :n_terms] ** 2 / sizes[n_terms:, None] / sizes[:n_terms]
        gains = -n_rows * np.log(np.maximum(1 - explained, 1e-12)).sum(axis=0)
        gains[sizes[:n_terms] == tiny] = 0
        gains[n_terms - signed :] *= left[-1, n_terms - signed : n_terms] > 0
        best = int(gains.argmax())
        if gains[best] < (price if chosen else first_price):
            break
        chosen[best] = gains[best]
        left -= left[best, :, None] * (left[best] / left[best, best])
    return chosen


def optimism(gain: float, price: float, parameters: int) -> float:
    """The nats by which a term fits its own rows better than new ones (Efron, 1986).

    That is one for each parameter, and most of its gain if it has only just earned its price.
    """
    return parameters + price * (price / max(gain, price)) ** 2

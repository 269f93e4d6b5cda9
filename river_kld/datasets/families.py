"""The kinds of change that `Synthetic` draws.

A family takes standard normal columns, each row's concept number, random numbers for the noise,
and random numbers for its own fixed structure. It returns `X` and `y`.
"""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from river.datasets.base import BINARY_CLF, MULTI_CLF, REG
from scipy.special import expit, ndtr

from ..numerics.arrays import Array

Drawn = tuple[Array, Array | None]


class Family(NamedTuple):
    draw: Callable[[Array, Array, Generator, Generator], Drawn]
    n_features: int
    task: str


FAMILIES: dict[str, Family] = {}
UNLABELLED = "Unlabelled"


def _family(n_features: int, task: str = BINARY_CLF) -> Callable[[Callable[..., Drawn]], Family]:
    def register(draw: Callable[..., Drawn]) -> Family:
        return FAMILIES.setdefault(draw.__name__, Family(draw, n_features, task))

    return register


def _noisy(y: Array, rate: float, noise: Generator) -> Array:
    return (y ^ (noise.random(len(y)) < rate)).astype(int)


def _odd(concept: Array) -> Array:
    odd: Array = concept % 2 == 1
    return odd


@_family(2)
def sine(Z: Array, concept: Array, noise: Generator, _: Generator) -> Drawn:
    """The labels on either side of a sine curve are reversed."""
    X = ndtr(Z)
    return X, _noisy((X[:, 1] < np.sin(X[:, 0])) ^ _odd(concept), 0.1, noise)


@_family(3)
def sea(Z: Array, concept: Array, noise: Generator, _: Generator) -> Drawn:
    """A threshold on the sum of two features moves."""
    X = 10 * ndtr(Z)
    return X, _noisy(X[:, 0] + X[:, 1] <= np.array([8, 9, 7, 9.5])[concept % 4], 0.1, noise)


@_family(10)
def hyperplane(Z: Array, concept: Array, noise: Generator, fixed: Generator) -> Drawn:
    """A linear boundary turns by half a radian."""
    across, along = (Z @ np.linalg.qr(fixed.normal(size=(10, 2)))[0]).T
    return Z, _noisy(across * np.cos(concept / 2) + along * np.sin(concept / 2) > 0, 0.05, noise)


@_family(4)
def checkerboard(Z: Array, concept: Array, noise: Generator, _: Generator) -> Drawn:
    """The colours of a checkerboard swap, which no single feature shows."""
    return ndtr(Z), _noisy((Z[:, 0] > 0) ^ (Z[:, 1] > 0) ^ _odd(concept), 0.1, noise)


@_family(5)
def local(Z: Array, concept: Array, noise: Generator, _: Generator) -> Drawn:
    """The labels flip in a corner that holds 5% of the rows."""
    X = ndtr(Z)
    corner = (X[:, 2:4] > 0.78).all(axis=1)
    return X, _noisy((X[:, 0] > X[:, 1]) ^ (corner & _odd(concept)), 0.05, noise)


@_family(6)
def rare(Z: Array, concept: Array, noise: Generator, _: Generator) -> Drawn:
    """A class of 2% moves from one feature to the next."""
    risk = expit(2.5 * Z[np.arange(len(Z)), concept % 6] - 6.5)
    return Z, (noise.random(len(Z)) < risk).astype(int)


@_family(50)
def wide(Z: Array, concept: Array, noise: Generator, _: Generator) -> Drawn:
    """One of the three features that matter, out of 50, is replaced."""
    return Z, _noisy(Z[:, 0] + Z[:, 1] + Z[np.arange(len(Z)), 2 + concept % 48] > 0, 0.05, noise)


@_family(6, MULTI_CLF)
def blobs(Z: Array, concept: Array, noise: Generator, fixed: Generator) -> Drawn:
    """Two of eight Gaussian classes trade places."""
    centres, cluster = 1.5 * fixed.normal(size=(8, 6)), noise.integers(8, size=len(Z))
    labels = np.tile(np.arange(8), (concept.max() + 1, 1))
    for later in range(1, len(labels)):
        pair = fixed.choice(8, 2, replace=False)
        labels[later:, pair] = labels[later:, pair[::-1]]
    return centres[cluster] + Z, labels[concept, cluster]


@_family(3)
def categorical(Z: Array, concept: Array, noise: Generator, _: Generator) -> Drawn:
    """The labels flip for one of a feature's twelve categories."""
    codes = np.minimum(12 * ndtr(Z), 11).astype(int)
    y = (codes[:, 0] % 2 == 0) ^ ((codes[:, 1] == 7) & _odd(concept))
    return np.array(list("abcdefghijkl"), object)[codes], _noisy(y, 0.1, noise)


@_family(4, REG)
def regression(Z: Array, concept: Array, noise: Generator, _: Generator) -> Drawn:
    """One feature's effect on a numeric target changes sign."""
    effect = np.where(_odd(concept), -0.5, 0.5)
    return Z, Z[:, 0] + effect * Z[:, 1] + 0.5 * noise.normal(size=len(Z))


@_family(4, UNLABELLED)
def mean_shift(Z: Array, concept: Array, *_: Generator) -> Drawn:
    """Feature 2 moves by 0.4 standard deviations."""
    Z[:, 2] += 0.4 * _odd(concept)
    return Z, None


@_family(4, UNLABELLED)
def spread(Z: Array, concept: Array, *_: Generator) -> Drawn:
    """Feature 1 widens by half."""
    Z[_odd(concept), 1] *= 1.5
    return Z, None


@_family(4, UNLABELLED)
def correlation(Z: Array, concept: Array, *_: Generator) -> Drawn:
    """Features 0 and 1 become correlated, and each keeps its own distribution."""
    Z[:, 1] = np.where(_odd(concept), 0.7 * Z[:, 0] + 0.51**0.5 * Z[:, 1], Z[:, 1])
    return Z, None


@_family(30, UNLABELLED)
def one_of_thirty(Z: Array, concept: Array, *_: Generator) -> Drawn:
    """One of 30 log-normal features doubles."""
    X = np.exp(Z)
    X[_odd(concept), 17] *= 2
    return X, None


@_family(64, UNLABELLED)
def dense(Z: Array, concept: Array, _: Generator, fixed: Generator) -> Drawn:
    """All 64 features move by 0.1 standard deviations, as those of an embedding might."""
    return Z + np.outer(_odd(concept), fixed.choice([-0.1, 0.1], 64)), None


@_family(4, UNLABELLED)
def stuck_sensor(Z: Array, concept: Array, noise: Generator, _: Generator) -> Drawn:
    """Feature 3 reads zero on 30% of the rows."""
    Z[_odd(concept) & (noise.random(len(Z)) < 0.3), 3] = 0.0
    return Z, None

"""The divergence between two samples."""

import numpy as np
import pytest
from helpers import rng

from river_kld.numerics.divergence import divergence


def test_cells_count_by_their_share_of_the_later_rows():
    before, after = np.array([[5, 5], [5, 5]]) * 10**6, np.array([[9, 1], [15, 15]]) * 10**6
    in_first = 0.9 * np.log(1.8) + 0.1 * np.log(0.2)
    assert divergence(before, after) == pytest.approx(in_first / 4, rel=1e-4)


def test_most_of_what_chance_shows_is_taken_off():
    samples = rng(0).multinomial(200, [0.1] * 10, size=(200, 2))
    plain = 9 / 200  # Half a nat for each degree of freedom and sample.
    assert 0 < np.mean([divergence(*pair) for pair in samples]) < plain / 2

"""The pool of experts, their vote, and the predictions that wait for labels."""

import math

import pytest
from helpers import Tally, rng
from hypothesis import given
from hypothesis import strategies as st

from river_kld.retraining import vote
from river_kld.retraining.pending import Pending, Prediction
from river_kld.retraining.pool import FRESH, INCUMBENT, SHORT_MEMORY, Expert, Pool


def test_leads_are_over_the_new_incumbent_once_it_is_promoted():
    old, short = Expert(None, INCUMBENT, 0, 0, 0), Expert(None, SHORT_MEMORY, 2, 0, 0, lead=3.0)
    winner = Expert(None, FRESH, 1, 0, 0, lead=10.0, variance=4.0)
    (pool := Pool([old, short])).promote(winner)
    assert pool.experts == [winner, short]
    assert (winner.role, winner.lead, short.lead) == (INCUMBENT, 0, -7)


@given(st.integers(0, 1000))
def test_luck_retires_no_expert(seed):
    equals = Pool()
    for role in range(4):
        equals.enter(Tally(), role, [], weight=1.0)
    for expert in equals.experts:
        expert.age += 3001  # No grace is left.
    for losses in (rng(seed).random((1000, 4)) < 0.1).astype(float).tolist():
        equals.score(losses, 1.0, 1.0)
        assert equals.review(is_unstable=False) is None
    assert [expert.role for expert in equals.experts] == [0, 1, 2, 3]


def experts(count):
    return [Expert(None, role, role, 0, 0, weight=1 / count) for role in range(count)]


def test_one_step_of_fixed_share_by_hand():
    vote.update(pair := experts(2), [0.0, math.log(3) / 2.5], delay=0, is_calm=False)
    assert vote.weights_of(pair) == pytest.approx([0.975 * 0.75 + 0.0125, 0.975 * 0.25 + 0.0125])


@given(st.integers(0, 1000), st.sampled_from([0, 5, 300, 4000]))
def test_weights_add_up_to_one_and_none_dies_out(seed, delay):
    pool = experts(4)
    for losses in (rng(seed).random((300, 4)) * [0, 1, 2, 3]).tolist():
        vote.update(pool, losses, delay, is_calm=seed % 2)
        assert sum(each.weight for each in pool) == pytest.approx(1)
    assert min(each.weight for each in pool) > 0


@pytest.mark.parametrize("delay", [0, 3, 200])
@pytest.mark.parametrize("rescaling", [1, 1.01])
def test_a_label_finds_its_own_prediction(delay, rescaling):
    X, pending, found = rng(0).normal(size=(900, 4)), Pending(), []
    for row, x in enumerate(X):
        pending.file(
            dict(enumerate(x.tolist())), Prediction(now := max(row - delay, 0), [], [], row)
        )
        if row >= delay:
            labelled = dict(enumerate((X[row - delay] * rescaling).tolist()))
            found.append(pending.take(labelled, now, unanswered=delay + 2))
    assert [each.blend for each in found[delay + 2 :]] == list(range(delay + 2, 900 - delay))
    assert pending.delay == pytest.approx(delay, abs=0.1)

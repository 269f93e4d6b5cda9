"""Each feature's share of a change: the posterior over the bets, handed to their features."""

import numpy as np
from scipy.special import logsumexp, softmax

from ..arrays import Array
from ..rows.buffer import FEATURES
from ..rows.codebook import MISSING
from ..sequential.concept_bets import ConceptBets, count_slots
from ..sequential.feature_watch import FeatureWatch
from ..sequential.model import BAND_BITS


def for_concept(bets: ConceptBets, before: Array, after: Array) -> tuple[Array, bool]:
    """Shares by column, and whether a change of class balance explains the rows as well."""
    columns = after.T.copy()
    places = bets.model.places(columns)
    log_odds = bets.evidence(columns, places, len(places))[0] + np.log(bets.weights)
    has_classes = bets.model.classes is not None
    fits_balance = has_classes and bool(_balance_evidence(bets, places) > logsumexp(log_odds))

    regions = bets.regions
    by_region = softmax(log_odds.astype(float)).reshape(len(regions.weights), -1).sum(axis=1)
    by_interval = by_region[: len(regions.column)]
    for side in regions.corners:
        np.add.at(by_interval, side, by_region[len(regions.column) :] / 2)
    on_feature, n_features = regions.column >= 0, after.shape[1] - 2
    shares = np.bincount(regions.column[on_feature], by_interval[on_feature], n_features)
    # The other regions are the model's own, so their blame goes to the features that it uses.
    suspicion = bets.model.importance(n_features) * _association(bets, before, after, places)
    blamed: Array = shares + by_interval[~on_feature].sum() * suspicion / (suspicion.sum() or 1)
    return blamed, fits_balance


def _balance_evidence(bets: ConceptBets, places: Array) -> float:
    """The evidence that P(y) alone has moved, which multiplies each class's odds in every cell."""
    counts, shares = count_slots(bets.model, places), bets.shares()
    usual = bets.counts.sum(axis=1) @ shares / bets.counts.sum()
    tilt = (counts.sum(axis=0) + usual) / usual
    nats = (counts * np.log(tilt / (shares @ tilt)[:, None])).sum()
    return float(nats / bets.inflation - np.count_nonzero(counts.sum(axis=0)) / 2)


def _association(bets: ConceptBets, before: Array, after: Array, places: Array) -> Array:
    """For each feature, a Bayes factor that the model's new errors lean to one side of it."""
    shares = bets.shares()
    cells, outcomes = np.divmod(places >> BAND_BITS, shares.shape[1])
    errors = np.eye(shares.shape[1])[outcomes] - shares[cells]
    sides = np.sign(after[:, FEATURES] - np.median(before[-256:, FEATURES], axis=0))
    z_squared = np.square(sides.T @ errors) / (np.square(errors).sum(axis=0) + 1e-9)
    factors: Array = np.exp(np.minimum(z_squared.max(axis=1) / 3, 50))
    return factors


def for_features(watch: FeatureWatch, before: Array, after: Array) -> Array:
    """Shares by column."""
    assert watch.singles
    assert watch.single_bets
    evidence = watch.evidence_of(watch.codes(after), len(after))[0].astype(float)
    posterior = softmax(evidence + np.log(watch.stakes + 1e-30))
    n_single = len(watch.single_bets.weights)
    by_view = posterior[:n_single].reshape(len(watch.single_bets.counts), -1).sum(axis=1)
    if watch.pairs:
        by_pair = posterior[n_single:].reshape(len(watch.pairs.first), -1).sum(axis=1)
        for side in (watch.pairs.first, watch.pairs.second):
            np.add.at(by_view, side, by_pair / 2)

    # The last view pools the rare and new features: blame those whose presence moved most.
    present = [(~np.isin(rows[:, FEATURES], (MISSING, 0))).mean(axis=0) for rows in (before, after)]
    shares: Array = np.square(present[1] - present[0])
    shares[watch.singles.unpooled] = 0
    shares *= by_view[-1] / (shares.sum() or 1)
    shares[watch.singles.columns] = by_view[:-1]
    return shares

"""Keeps a classifier current."""

import collections
from collections.abc import Iterator
from typing import Any

from river import base

from .core import Retraining


class RetrainingClassifier(Retraining, base.Classifier):
    """Keeps any River classifier or pipeline current.

    At an alarm, the current model races the best of a few earlier ones and two fresh ones, trained
    on the rows since the onset; one of those keeps rehearsing them. They vote, weighted by their
    recent record, until one has won. So a false alarm costs almost no accuracy, and a concept
    that returns is recognised at once.

    Parameters
    ----------
    model
        It is trained in place, and the `model` attribute moves on to whichever model wins.
    detector
        Any drift detector. The default is a `KLD` that watches the concept.
    feed
        `"rows"` gives the detector `(x, y)`, and `"errors"` gives it True for each mistake.
        `"auto"` gives rows to the detectors that take them.
    on_drift
        Called with each `Drift`. Clones call the same callback.

    Examples
    --------
    >>> from river import evaluate, metrics, naive_bayes
    >>> from river_kld import datasets
    >>> stream = datasets.Synthetic("sine", concept_length=1000, n_concepts=3)
    >>> model = RetrainingClassifier(naive_bayes.GaussianNB())
    >>> evaluate.progressive_val_score(stream, model, metrics.Accuracy()).get() > 0.8
    True
    >>> [drift.index // 100 for drift in model.drifts]
    [10, 20]
    """

    _TARGET = "classes"

    def _loss(self, y: Any, prediction: Any) -> float:
        return bool(prediction != y)

    def predict_proba_one(self, x: Any, **kwargs: Any) -> dict[Any, float]:
        if self._race is None:
            probabilities: dict[Any, float] = self.model.predict_proba_one(x, **kwargs)
            return probabilities
        votes: dict[Any, float] = collections.defaultdict(float)
        for model, weight in zip(self._race.models, self._race.weights()):
            for label, probability in model.predict_proba_one(x, **kwargs).items():
                votes[label] += weight * probability
        total = sum(votes.values()) or 1.0
        return {label: vote / total for label, vote in votes.items()}

    def predict_one(self, x: Any, **kwargs: Any) -> Any:
        if self._race is not None:
            try:
                return base.Classifier.predict_one(self, x, **kwargs)
            except NotImplementedError:  # A model without probabilities: the leader decides.
                pass
        return self.model.predict_one(x, **kwargs)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        from river import naive_bayes

        yield {"model": naive_bayes.GaussianNB()}

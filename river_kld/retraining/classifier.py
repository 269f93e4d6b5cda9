"""Keeps a classifier current."""

from collections.abc import Iterator
from typing import Any

from river import base

from ..common.models import accepted
from .batches import BatchRetraining, like, rows_of
from .judges import ClassJudge
from .optional import if_the_model_has_it


class RetrainingClassifier(BatchRetraining, base.Classifier):
    """Keeps any River classifier or pipeline current.

    It keeps a pool of experts. When the model's mistakes come in runs, young copies are started
    beside it. An alarm adds two fresh ones, trained on the rows since the onset, and the best of a
    few earlier ones. All vote, with more weight for those that have lately been right, until one
    is clearly the best or all is calm. So a false start costs almost no accuracy, and a concept
    that returns is recognised at once.

    Parameters
    ----------
    model
        It is trained in place, and the `model` attribute moves on to whichever model wins.
    detector
        Any drift detector. The default is a `KLD` that watches the concept, with `memory=True`.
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

    _TARGET, _JUDGE = "classes", ClassJudge

    def predict_proba_one(self, x: Any, **kwargs: Any) -> dict[Any, float]:
        self._unanswered += 1
        if self._ensemble.pool.experts:
            votes = self._vote(x, kwargs)
            total = sum(votes.values()) or 1.0
            return {label: vote / total for label, vote in votes.items()}
        keywords = kwargs and accepted(kwargs, self._keywords["predict_proba_one"])
        probabilities: dict[Any, float] = self.model.predict_proba_one(x, **keywords)
        return probabilities

    @if_the_model_has_it
    def predict_proba_many(self, X: Any, **kwargs: Any) -> Any:
        if not self.is_racing or not len(X):
            keywords = accepted(kwargs, self._keywords["predict_proba_many"])
            return self.model.predict_proba_many(X, **keywords)
        rows = [self.predict_proba_one(x, **kwargs) for x in rows_of(X)]
        labels = dict.fromkeys(label for row in rows for label in row)
        return like(X, {label: [row.get(label, 0.0) for row in rows] for label in labels})

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        from river import naive_bayes

        yield {"model": naive_bayes.GaussianNB()}

"""Keeps a regressor current."""

import math
from collections.abc import Iterator
from typing import Any

from river import base

from ..hosting import OnDrift
from .core import Retraining

_WORST_LOSS = 1e100


class RetrainingRegressor(Retraining, base.Regressor):
    """Keeps any River regressor or pipeline current, as `RetrainingClassifier` does a classifier.

    Parameters
    ----------
    model
        It is trained in place, and the `model` attribute moves on to whichever model wins.
    detector
        Any drift detector of real values. The default is a `KLD` that watches the concept.
    feed
        `"rows"` gives the detector `(x, y)`, and `"errors"` gives it each absolute error.
        `"auto"` gives rows to the detectors that take them.
    on_drift
        Called with each `Drift`. Clones call the same callback.

    Examples
    --------
    >>> import random
    >>> from river import linear_model
    >>> rng = random.Random(0)
    >>> model = RetrainingRegressor(linear_model.LinearRegression())
    >>> for row in range(2000):
    ...     x = rng.random()
    ...     model.learn_one({"x": x}, x if row < 1000 else -x)
    >>> [drift.index // 100 for drift in model.drifts]
    [10]
    """

    _TARGET = "numeric"

    def __init__(
        self, model: Any, detector: Any = None, feed: str = "auto", on_drift: OnDrift | None = None
    ) -> None:
        if isinstance(detector, base.BinaryDriftDetector):
            raise TypeError(
                f"{type(detector).__name__} takes right-or-wrong bits, which a regressor has none "
                "of; use a detector of real values, such as KLD or ADWIN"
            )
        super().__init__(model, detector, feed, on_drift)

    def _loss(self, y: Any, prediction: Any) -> float:
        error = abs(float(y) - float(prediction or 0.0))
        # A model that has diverged must lose the race, and not poison its scores.
        return _WORST_LOSS if math.isnan(error) else min(error, _WORST_LOSS)

    def predict_one(self, x: Any, **kwargs: Any) -> Any:
        if self._race is None:
            return self.model.predict_one(x, **kwargs)
        voters = [pair for pair in zip(self._race.models, self._race.weights()) if pair[1] > 0.05]
        votes = sum(weight * (model.predict_one(x, **kwargs) or 0.0) for model, weight in voters)
        return votes / sum(weight for _, weight in voters)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        from river import linear_model, preprocessing

        yield {"model": preprocessing.StandardScaler() | linear_model.LinearRegression()}

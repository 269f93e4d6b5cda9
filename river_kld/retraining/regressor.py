"""Keeps a regressor current."""

from collections.abc import Iterator
from numbers import Real
from typing import Any

from river import base

from ..common.hosting import OnDrift
from ..common.models import accepted, ask
from .batches import BatchRetraining
from .judges import NumberJudge
from .optional import if_the_model_has_it


class RetrainingRegressor(BatchRetraining, base.Regressor):
    """Keeps any River regressor or pipeline current, as `RetrainingClassifier` does a classifier.

    Parameters
    ----------
    model
        It is trained in place, and the `model` attribute moves on to whichever model wins.
    detector
        Any drift detector of real values. The default is a `KLD` that watches the concept, with
        `memory=True`.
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

    _TARGET, _JUDGE = "numeric", NumberJudge

    def __init__(
        self, model: Any, detector: Any = None, feed: str = "auto", on_drift: OnDrift | None = None
    ) -> None:
        if isinstance(detector, base.BinaryDriftDetector):
            raise TypeError(
                f"{type(detector).__name__} takes right-or-wrong bits, which a regressor has none "
                "of; use a detector of real values, such as KLD or ADWIN"
            )
        super().__init__(model, detector, feed, on_drift)

    def predict_one(self, x: Any, **kwargs: Any) -> Any:
        """The experts' blend. An answer that is no number, such as an interval, is the leader's."""
        if kwargs and self.is_racing:
            answer = self.model.predict_one(x, **accepted(kwargs, self._keywords["predict_one"]))
            if not isinstance(answer, Real):
                super().predict_one(x)  # The experts are still judged on what they would say.
                return answer
        return super().predict_one(x, **kwargs)

    @if_the_model_has_it
    def predict_dist_one(self, x: Any) -> Any:
        """The leader's distribution of the target."""
        super().predict_one(x)
        return ask(self.model, "predict_dist_one", x)

    @classmethod
    def _unit_test_params(cls) -> Iterator[dict[str, Any]]:
        from river import linear_model, preprocessing

        yield {"model": preprocessing.StandardScaler() | linear_model.LinearRegression()}

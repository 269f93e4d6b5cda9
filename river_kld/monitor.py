"""A detector as a pipeline step."""

from typing import Any, TypeVar

from river import base

from .hosting import Notifying, OnDrift, checked_detector, drift_of
from .kld import KLD

Frame = TypeVar("Frame")


class Monitor(Notifying, base.Transformer):
    """Shows each `(x, y)` to a detector when it is learned, and passes `x` on unchanged.

    Parameters
    ----------
    detector
        Any detector whose `update` takes `(x, y)`. `learn_many` needs its `update_many`. The
        default is `KLD(watch="both")`.
    on_drift
        Called with each `Drift`. Clones call the same callback.

    Examples
    --------
    >>> from river import evaluate, metrics, naive_bayes
    >>> from river_kld import datasets
    >>> drifts = []
    >>> model = Monitor(on_drift=drifts.append) | naive_bayes.GaussianNB()
    >>> stream = datasets.Synthetic("sine", concept_length=1000, n_concepts=2)
    >>> _ = evaluate.progressive_val_score(stream, model, metrics.Accuracy())
    >>> [(drift.kind, drift.index // 100) for drift in drifts]
    [('concept', 10)]
    """

    def __init__(self, detector: Any = None, on_drift: OnDrift | None = None) -> None:
        super().__init__(on_drift)
        self.detector = KLD(watch="both") if detector is None else checked_detector(detector, True)
        self._rows = 0

    @property
    def _supervised(self) -> bool:
        return True

    def learn_one(self, x: dict[Any, Any], y: Any = None) -> None:
        self.detector.update(x, y)
        self._rows += 1
        if self.detector.drift_detected:
            self._notify(drift_of(self.detector, self._rows - 1, "concept"))

    def learn_many(self, X: Any, y: Any = None) -> None:
        drifts = self.detector.update_many(X, y)
        self._rows += len(X)
        for drift in drifts:
            self._notify(drift)

    def transform_one(self, x: dict[Any, Any]) -> dict[Any, Any]:
        return x

    def transform_many(self, X: Frame) -> Frame:
        return X

    def _save(self) -> dict[str, Any]:
        return {"rows": self._rows}

    def _load(self, state: dict[str, Any]) -> None:
        self._rows = state["rows"]

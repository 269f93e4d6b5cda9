"""A detector as a pipeline step."""

from collections.abc import Iterator, Mapping
from threading import RLock
from typing import Any, TypeVar

import narwhals.stable.v2 as nw
import numpy as np
from narwhals.dependencies import is_into_dataframe
from river import base, compose
from scipy import sparse

from .common.hosting import Notifying, OnDrift, checked_detector, drift_of
from .common.models import last_step
from .kld import KLD
from .rows.codes import PLAIN_NUMBERS
from .rows.embeddings import VECTORS
from .rows.mappings import required_mapping

Frame = TypeVar("Frame")


class Monitor(Notifying, base.Transformer):
    """Shows each `(x, y)` to a detector when it is learned, and passes `x` on unchanged.

    The outputs of a multi-output `y` are watched as features, named `y[output]`.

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
        self._lock = RLock()

    @property
    def _supervised(self) -> bool:
        """So that a pipeline gives it the label. It does not make the pipeline need one."""
        return True

    def learn_one(self, x: Any, y: Any = None) -> None:
        if type(x) is not dict or type(y) not in PLAIN_NUMBERS:
            x, y = self._as_watched(x, y)
        with self._lock:  # So that each alarm is delivered once, whichever threads call.
            self.detector.update(x, y)
            self._rows += 1
            if not self.detector.drift_detected:
                return
            drift = drift_of(self.detector, self._rows - 1, "concept")
        self._notify([drift])

    def _as_watched(self, x: Any, y: Any) -> tuple[Any, Any]:
        _refuse_text(x)
        x = {} if x is None else x  # A forecaster's target is all that it has.
        y = dict(enumerate(y)) if type(y) in VECTORS else y
        if not isinstance(y, Mapping):
            return x, y
        if getattr(self.detector, "watch", None) == "concept":
            raise TypeError("several outputs are watched as features, so watch='concept' sees none")
        return {**required_mapping(x), **{f"y[{name}]": value for name, value in y.items()}}, None

    def learn_many(self, X: Any, y: Any = None) -> None:
        if not is_into_dataframe(X) and not sparse.issparse(X):
            X = list(X) if isinstance(X, Iterator) else X
            _refuse_text(next(iter(X), None))
        if is_into_dataframe(y):
            pairs = (nw.from_native(each).iter_rows(named=True) for each in (X, y))
            X, y = [self._as_watched(*pair)[0] for pair in zip(*pairs, strict=True)], None
        with self._lock:
            drifts = self.detector.update_many(X, y)
            self._rows += np.shape(X)[0] if sparse.issparse(X) else len(X)
        self._notify(drifts)

    def transform_one(self, x: dict[Any, Any]) -> dict[Any, Any]:
        return x

    def transform_many(self, X: Frame) -> Frame:
        return X

    def _save(self) -> dict[str, Any]:
        return {"rows": self._rows}

    def _load(self, state: dict[str, Any]) -> None:
        self._rows = state["rows"]


def _needs_labels(step: Any) -> bool:
    """Whether a step, or any part of it, is supervised and is no `Monitor`."""
    if isinstance(step, compose.Pipeline):
        return any(map(_needs_labels, step.steps.values()))
    if isinstance(step, compose.TransformerUnion):
        return any(map(_needs_labels, step.transformers.values()))
    return step is not None and not isinstance(step, Monitor) and step._supervised


def _is_supervised(pipeline: compose.Pipeline) -> bool:
    """As in River, but a `Monitor` counts only in a pipeline of transformers."""
    if not _BY_RIVER(pipeline):
        return False
    return isinstance(last_step(pipeline), base.Transformer) or _needs_labels(pipeline)


# River has one flag for "this step takes a label" and "this pipeline needs one", with no hook
# between them. An anomaly filter would pass `y` to a `score_one` that has no place for it. So the
# pipeline's flag is wrapped. Without a Monitor in it, its answer is River's own.
_BY_RIVER = vars(compose.Pipeline)["_supervised"].fget
compose.Pipeline._supervised = property(_is_supervised)  # type: ignore[assignment,method-assign]


def _refuse_text(x: Any) -> None:
    if isinstance(x, str):
        raise TypeError(
            "raw text has no features to watch; put Monitor after the vectoriser, as in "
            "BagOfWords() | Monitor() | model"
        )

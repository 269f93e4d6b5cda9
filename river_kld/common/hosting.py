"""What the River objects that hold a detector share: the callback, and reading any detector."""

import contextlib
import copy
import inspect
import re
from collections.abc import Callable
from typing import Any, Self

from river import drift as river_drift

from ..checkpoint.base import Checkpointed
from ..report import Drift, Kind

OnDrift = Callable[[Drift], object]
_LABELS, _ROWS = ("y", "y_true", "label", "target"), ("row", "features")


class Notifying(Checkpointed):
    """Holds `on_drift` by reference: a copy of `alerter.send` would alert a copy of `alerter`."""

    def __init__(self, on_drift: OnDrift | None) -> None:
        if on_drift is not None and not callable(on_drift):
            raise TypeError(f"on_drift must be None or take a Drift, got {on_drift!r}")
        self.on_drift = on_drift

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        new_params = new_params or {}
        on_drift = new_params.get("on_drift", self.on_drift)
        if "on_drift" in inspect.signature(type(self)).parameters:  # A subclass may set its own.
            clone = super().clone(new_params | {"on_drift": None}, include_attributes)
            Notifying.__init__(clone, on_drift)
            return clone
        return super().clone(new_params, include_attributes)

    def __deepcopy__(self, memo: dict[int, Any]) -> Self:
        memo[id(self)] = twin = type(self).__new__(type(self))
        if getattr(self.on_drift, "__self__", None) is not self:
            memo[id(self.on_drift)] = self.on_drift
        twin.__setstate__(copy.deepcopy(self.__getstate__(), memo))
        return twin

    def _notify(self, drifts: list[Drift]) -> None:
        """Every alarm is delivered, even if the callback raises on an earlier one."""
        if self.on_drift is not None:
            with contextlib.ExitStack() as calls:
                for drift in reversed(drifts):
                    calls.callback(self.on_drift, drift)


def checked_detector(detector: Any, must_take_rows: bool) -> Any:
    if isinstance(detector, type) or not hasattr(detector, "drift_detected"):
        raise TypeError(f"detector must be an instance of a drift detector, got {detector!r}")
    if must_take_rows and len(inspect.signature(detector.update).parameters) < 2:
        raise TypeError(
            f"{type(detector).__name__} watches a model's errors and cannot take (x, y); use KLD "
            "or ClassicKLD here, or give it errors in a RetrainingClassifier"
        )
    return detector


def _positional(detector: Any) -> list[inspect.Parameter]:
    parameters = inspect.signature(detector.update).parameters.values()
    return [each for each in parameters if each.kind <= each.POSITIONAL_OR_KEYWORD]


def takes_rows(detector: Any) -> bool:
    """Whether `update` asks for a label after `x`, and not, say, for a weight."""
    after_x = _positional(detector)[1:2]
    return any(each.default is each.empty or each.name in _LABELS for each in after_x)


def asks_for_features(detector: Any) -> bool:
    """Whether the first parameter of `update` is a row, by its name or its annotation."""
    return any(
        each.name in _ROWS or re.search("dict|Mapping", str(each.annotation), re.IGNORECASE)
        for each in _positional(detector)[:1]
    )


def wants_hits(detector: Any) -> bool:
    """River's FHDDM reads 1 as a correct prediction, whatever its documentation says."""
    return isinstance(detector, river_drift.binary.FHDDM)


def drift_of(detector: Any, index: int, kind: Kind) -> Drift:
    """The alarm that a detector has just raised. Other packages' detectors give no details."""
    drift = getattr(detector, "last_drift", None)
    return drift if isinstance(drift, Drift) else Drift(index, kind)

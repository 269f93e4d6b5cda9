"""What every detector in this package shares."""

from abc import abstractmethod
from typing import Any

from ..checkpoint.base import Checkpointed
from ..report import Drift


class Detector(Checkpointed):
    """Counts rows, remembers the latest alarm, and passes River's `check_estimator`."""

    def __init__(self) -> None:
        super().__init__()
        self._rows = 0
        self._rows_at_alarm = -1
        self._last_drift: Drift | None = None
        self._warning_detected = False

    @property
    def drift_detected(self) -> bool:
        """Whether the latest update raised an alarm."""
        # Derived rather than stored, so that a quiet update has no flag to clear.
        return self._rows == self._rows_at_alarm

    @property
    def last_drift(self) -> Drift | None:
        """The latest alarm, or None before the first."""
        return self._last_drift

    @property
    @abstractmethod
    def statistic(self) -> float:
        """The evidence of drift so far. An alarm is raised when it passes `threshold`."""

    @property
    @abstractmethod
    def threshold(self) -> float:
        """The level of `statistic` that raises an alarm."""

    def _reset(self) -> None:
        """Forget every row, as River's detectors do."""
        self._construct(self._parameters())

    def _record(self, drift: Drift) -> Drift:
        self._last_drift = drift
        self._rows_at_alarm = drift.index + 1
        self._warning_detected = False
        return drift

    def _new_drift(self) -> list[Drift]:
        """The alarm that the latest row raised, if any."""
        drift = self._last_drift
        return [drift] if drift and self._rows == self._rows_at_alarm else []

    def _save(self) -> dict[str, Any]:
        return {
            "rows": self._rows,
            "warning": self._warning_detected,
            "last_drift": self._last_drift and self._last_drift._fields(),
        }

    def _load(self, state: dict[str, Any]) -> None:
        if state["last_drift"]:
            self._record(Drift._from_fields(state["last_drift"]))
        self._rows = state["rows"]
        self._warning_detected = state["warning"]

    @property
    def _tags(self) -> set[str]:
        return set()

    def _unit_test_skips(self) -> set[str]:
        return set()

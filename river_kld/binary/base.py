"""Input checks and batching for detectors whose input is one bit."""

from abc import abstractmethod
from typing import Any, ClassVar

import numpy as np
from river import base

from ..checkpoint.schema import names
from ..common.detector import Detector
from ..numerics.arrays import Array, as_vector, first_true
from ..report import Drift

_BIT_TYPES = (int, float, np.bool_, np.integer, np.floating)
_SLICE = 65_536


class ErrorDetector(Detector, base.BinaryDriftAndWarningDetector):
    """A detector of 0/1 input, where 1 is an error."""

    _STORED: ClassVar[str]  # As in `checkpoint.schema`. Each field is an attribute, after a `_`.

    def update_many(self, X: Any, y: None = None) -> list[Drift]:
        """Update with each value of a list, array or series, and return the alarms."""
        if y is not None:
            raise ValueError(f"{self} takes errors and no labels; use KLD for rows with labels")
        values = as_vector(X, "X")
        starts = range(0, len(values), _SLICE)
        for start in starts:
            self._check_slice(values[start : start + _SLICE], start)
        drifts = []
        for start in starts:
            errors = values[start : start + _SLICE].astype(bool, copy=False)
            while len(errors):
                before = self._rows
                self._advance(errors)
                errors = errors[self._rows - before :]
                drifts += self._new_drift()
        return drifts

    @abstractmethod
    def _advance(self, errors: Array) -> None:
        """Take one or more of the leading values, and none after an alarm."""

    @abstractmethod
    def _restart(self) -> None:
        """Forget the current concept."""

    def _alarm(self) -> None:
        self._record(Drift(self._rows - 1, "errors"))
        self._restart()

    def _bit(self, value: Any, where: str = "") -> bool:
        if isinstance(value, _BIT_TYPES):
            is_error = bool(value)
            if type(value) is np.bool_ or value == is_error:
                return is_error
        raise ValueError(
            f"{where}{self} takes 0, 1, False or True (1 is an error), got {value!r}; "
            "use KLD for real values"
        )

    def _check_slice(self, values: Array, start: int) -> None:
        if values.dtype == bool:
            return
        if values.dtype.kind in "iuf" or set(map(type, values)) <= {bool, int, float}:
            wrong = first_true((values != 0) & (values != 1))
            suspects = [] if wrong is None else [wrong]
        else:
            suspects = list(range(len(values)))
        for row in suspects:
            self._bit(values[row], f"row {start + row}: ")

    def _save(self) -> dict[str, Any]:
        fields = names(self._STORED).items()
        return super()._save() | {key: getattr(self, f"_{field}") for key, field in fields}

    def _load(self, state: dict[str, Any]) -> None:
        super()._load(state)
        for key, field in names(self._STORED).items():
            setattr(self, f"_{field}", state[key])

"""The base of everything that can be stored."""

import copy
import functools
import inspect
from abc import ABC, abstractmethod
from typing import Any, Self

from river import base

from . import format_1, format_2, format_3

FORMAT = 4
_MIGRATIONS = format_1.migrate, format_2.migrate, format_3.migrate  # Each to the next format.


class Checkpointed(base.Base, ABC):
    """A River object that pickles as `{"format", "parameters", "state"}`."""

    @abstractmethod
    def _save(self) -> dict[str, Any]:
        """Everything learned since construction, as plain data."""

    @abstractmethod
    def _load(self, state: dict[str, Any]) -> None:
        """The reverse of `_save`, on an object that has just been constructed."""

    def __getstate__(self) -> dict[str, Any]:
        parameters = {name: getattr(self, name) for name in _parameter_names(type(self))}
        return {"format": FORMAT, "parameters": parameters, "state": self._save()}

    def __setstate__(self, stored: dict[str, Any]) -> None:
        if stored["format"] > FORMAT:
            raise ValueError(
                f"this {type(self).__name__} was stored in format {stored['format']} by a newer "
                f"river_kld; this one reads formats up to {FORMAT}. Upgrade river_kld to open it"
            )
        type(self).__init__(self, **stored["parameters"])
        state = stored["state"]
        for migrate in _MIGRATIONS[stored["format"] - 1 :]:
            state = migrate(state)
        self._load(state)

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        clone: Self = super().clone(new_params)
        if include_attributes:
            # River would copy each attribute alone, and so part objects that they share.
            clone._load(copy.deepcopy(self._save()))
        return clone


@functools.cache
def _parameter_names(cls: type) -> list[str]:
    return list(inspect.signature(cls).parameters)

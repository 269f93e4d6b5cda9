"""The base of everything that can be stored."""

import copy
import functools
import inspect
from abc import ABC, abstractmethod
from typing import Any, Self

from river import base

from . import format_1, format_3, format_4, format_5

FORMAT = 6
# Each migrates to the next format. Format 3 differs from 2 only in tables that are fitted again.
_MIGRATIONS = {1: format_1, 3: format_3, 4: format_4, 5: format_5}


class Checkpointed(base.Base, ABC):
    """A River object that pickles as `{"format", "parameters", "state", "attributes"}`.

    The attributes are those that a user or a subclass has added.
    """

    @abstractmethod
    def _save(self) -> dict[str, Any]:
        """Everything learned since construction, as plain data."""

    @abstractmethod
    def _load(self, state: dict[str, Any]) -> None:
        """The reverse of `_save`, on an object that has just been constructed."""

    def _parameters(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in _parameter_names(_own_class(type(self)))}

    def _construct(self, parameters: dict[str, Any]) -> None:
        _own_class(type(self)).__init__(self, **parameters)

    def __getstate__(self) -> dict[str, Any]:
        parameters = self._parameters()
        own = vars(_own_class(type(self))(**parameters))
        held: Any = object.__getstate__(self)  # With `__slots__`, it is a pair of dicts.
        held = held[0] | held[1] if isinstance(held, tuple) else held
        return {
            "format": FORMAT,
            "parameters": parameters,
            "state": self._save(),
            "attributes": {name: value for name, value in held.items() if name not in own},
        }

    def __setstate__(self, stored: dict[str, Any]) -> None:
        if stored["format"] > FORMAT:
            raise ValueError(
                f"this {type(self).__name__} was stored in format {stored['format']} by a newer "
                f"river_kld; this one reads formats up to {FORMAT}. Upgrade river_kld to open it"
            )
        if "attributes" in stored:
            self._construct(stored["parameters"])
        else:  # Up to format 4, a subclass was stored with its own parameters.
            type(self).__init__(self, **stored["parameters"])
        state = stored["state"]
        for version, migration in _MIGRATIONS.items():
            if version >= stored["format"]:
                state = migration.migrate(state)
        self._load(state)
        for name, value in stored.get("attributes", {}).items():
            object.__setattr__(self, name, value)

    def clone(
        self, new_params: dict[str, Any] | None = None, include_attributes: bool = False
    ) -> Self:
        clone: Self = super().clone(new_params)
        if include_attributes:
            # River would clone the detector or model afresh, and part objects that share others.
            stored = copy.deepcopy(self).__getstate__()
            for name in new_params or ():
                part = "parameters" if name in stored["parameters"] else "attributes"
                stored[part][name] = getattr(clone, name)
            clone.__setstate__(stored)
        return clone


@functools.cache
def _own_class(cls: type) -> Any:
    """The class itself, or the one of this package that a user has subclassed."""
    return next(each for each in cls.__mro__ if each.__module__.startswith("river_kld."))


@functools.cache
def _parameter_names(cls: type) -> list[str]:
    return list(inspect.signature(cls).parameters)

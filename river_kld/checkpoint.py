"""Pickling as versioned plain data that names no private class."""

import copy
import dataclasses
import functools
import inspect
import types
import typing
from abc import ABC, abstractmethod
from typing import Any, Self

import numpy as np
from river import base

from .arrays import Array

FORMAT = 1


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
        self._load(stored["state"])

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


def to_plain(value: Any, hint: Any = None) -> Any:
    """A dataclass as nested dicts. Fields outside `__init__` are caches, and are left out."""
    hint = _required(hint or value.__class__)
    if value is None:
        return None
    if _hints(hint):
        return {name: to_plain(getattr(value, name), h) for name, h in _hints(hint).items()}
    if hint == Array:
        return {"dtype": value.dtype.str, "shape": value.shape, "bytes": value.tobytes()}
    return bytes(value) if hint is bytearray else value


def from_plain(plain: Any, hint: Any) -> Any:
    """The reverse of `to_plain`. The annotations, not the data, say which classes to build."""
    hint = _required(hint)
    if plain is None:
        return None
    if _hints(hint):
        return hint(**{name: from_plain(plain[name], h) for name, h in _hints(hint).items()})
    if hint == Array:
        return np.frombuffer(plain["bytes"], plain["dtype"]).copy().reshape(plain["shape"])
    return bytearray(plain) if hint is bytearray else copy.copy(plain)


@functools.cache
def _required(hint: Any) -> Any:
    """`T` for `T | None`."""
    is_union = typing.get_origin(hint) in (typing.Union, types.UnionType)
    return typing.get_args(hint)[0] if is_union else hint


@functools.cache
def _hints(cls: Any) -> dict[str, Any]:
    """The types of a dataclass's stored fields. Any other type has none."""
    if not dataclasses.is_dataclass(cls):
        return {}
    hints = typing.get_type_hints(cls)
    return {field.name: hints[field.name] for field in dataclasses.fields(cls) if field.init}

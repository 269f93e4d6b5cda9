"""Dataclasses as plain data. Each lists in `STORED` the names under which it is stored.

A stored name never changes. A field that is renamed keeps it, by the word `stored=field`.
"""

import copy
import functools
import types
import typing
from typing import Any


@functools.cache
def names(words: str) -> dict[str, str]:
    """Each stored name, with the field that it belongs to."""
    return {word.partition("=")[0]: word.rpartition("=")[2] for word in words.split()}


def to_plain(value: Any) -> Any:
    if hasattr(value, "STORED"):
        return {key: to_plain(getattr(value, field)) for key, field in names(value.STORED).items()}
    if type(value) is list and value and hasattr(value[0], "STORED"):
        return list(map(to_plain, value))
    return bytes(value) if isinstance(value, bytearray) else value


def from_plain(plain: Any, kind: Any) -> Any:
    """The reverse of `to_plain`. The annotations, not the data, say which classes to build."""
    if typing.get_origin(kind) in (typing.Union, types.UnionType):
        kind = typing.get_args(kind)[0]
    if typing.get_origin(kind) is list and hasattr(item := typing.get_args(kind)[0], "STORED"):
        return [from_plain(each, item) for each in plain]
    if plain is None or not hasattr(kind, "STORED"):
        return bytearray(plain) if kind is bytearray else plain if kind is Any else copy.copy(plain)
    hints, fields = _hints(kind), names(kind.STORED).items()
    return kind(**{field: from_plain(plain[key], hints[field]) for key, field in fields})


_hints = functools.cache(typing.get_type_hints)

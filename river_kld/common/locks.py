"""Lets threads share a detector, by taking turns."""

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

Method = TypeVar("Method", bound=Callable[..., Any])


def locked(method: Method) -> Method:
    """For a method of an object that has a `_lock`, which one thread may take twice."""

    @functools.wraps(method)
    def in_turn(self: Any, *arguments: Any, **named: Any) -> Any:
        with self._lock:
            return method(self, *arguments, **named)

    return cast(Method, in_turn)

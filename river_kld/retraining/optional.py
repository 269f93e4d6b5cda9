"""Methods that a wrapper has only if its model does."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

from ..common.models import last_step

Method = TypeVar("Method", bound=Callable[..., Any])


class _OptionalMethod:
    def __init__(self, method: Any) -> None:
        self._method = method

    def __get__(self, wrapper: Any, owner: type | None = None) -> Any:
        if wrapper is None:  # On the class it is a plain method, for `help` and for editors.
            return self._method
        getattr(last_step(wrapper.model), self._method.__name__)
        return self._method.__get__(wrapper)


def if_the_model_has_it(method: Method) -> Method:
    """River's pipelines and checks go by whether the attribute is there."""
    return cast(Method, _OptionalMethod(method))

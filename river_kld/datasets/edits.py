"""Ready-made changes for `Injected`. A `name` of None stands for the value of a series."""

import dataclasses
from collections.abc import Callable, Hashable, Mapping
from typing import Any

Edit = Callable[[Any, Any], tuple[Any, Any]]


def _edited(x: Any, name: Hashable, edit: Callable[[Any], Any]) -> Any:
    if not isinstance(x, Mapping) and name is None:
        return edit(x)
    if not isinstance(x, Mapping) or name not in x:
        known = f"the features {list(x)!r:.100}" if isinstance(x, Mapping) else "a single value"
        raise ValueError(f"cannot change the feature {name!r} of a row with {known}")
    return {**x, name: edit(x[name])}


def swap_labels(a: Any, b: Any, where: Callable[[dict[Any, Any]], bool] | None = None) -> Edit:
    """Concept drift: labels `a` and `b` trade places, on all rows or those that `where` accepts."""
    swapped = {a: b, b: a}
    return lambda x, y: (x, swapped.get(y, y) if where is None or where(x) else y)


def shift_feature(name: Hashable = None, by: float = 0.0, scale: float = 1.0) -> Edit:
    """Feature drift: one feature is multiplied by `scale`, then moved by `by`."""
    return lambda x, y: (_edited(x, name, lambda v: None if v is None else v * scale + by), y)


def missing(name: Hashable = None) -> Edit:
    """An outage: one feature is None."""
    return lambda x, y: (_edited(x, name, lambda _: None), y)


def stuck(name: Hashable = None, value: Any = None) -> Edit:
    """A frozen sensor: one feature keeps `value`, or else the first value of the fault."""
    return Stuck(name, value)


@dataclasses.dataclass
class Stuck:
    name: Hashable
    value: Any

    def __call__(self, x: Any, y: Any) -> tuple[Any, Any]:
        return _edited(x, self.name, self._held), y

    def _held(self, value: Any) -> Any:
        if self.value is None or self.value != self.value:
            self.value = value
        return self.value

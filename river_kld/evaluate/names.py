"""Names for detectors and streams that came without any."""

import collections
import itertools
from collections.abc import Iterable, Mapping
from typing import Any

from river.datasets.base import Dataset

from ..common.models import parts_of
from ..datasets import Synthetic


def named(items: Mapping[Any, Any] | Iterable[Any]) -> dict[str, Any]:
    """Each is named by its kind, with the parameters in which others of that kind differ."""
    if isinstance(items, Mapping):
        return {str(name): item for name, item in items.items()}
    items = list(items)
    subjects = [item[0] if type(item) is tuple else item for item in items]
    kinds = collections.defaultdict(list)
    for subject in subjects:
        kinds[_kind(subject)].append(_settings(subject))
    result: dict[str, Any] = {}
    for item, subject in zip(items, subjects):
        kind, settings = _kind(subject), _settings(subject)
        shown = [
            text if place == 0 else f"{name}={text}"
            for place, (name, text) in enumerate(settings.items())
            if text and any(other.get(name) != text for other in kinds[kind])
        ]
        name = f"{kind}({', '.join(shown)})" if shown else kind
        numbered = (f"{name} {n}" for n in itertools.count(2))
        result[next(n for n in itertools.chain([name], numbered) if n not in result)] = item
    return result


def _has_settings(subject: Any) -> bool:
    return isinstance(subject, Dataset) or hasattr(subject, "drift_detected")


def _kind(subject: Any) -> str:
    if isinstance(subject, Synthetic):
        return subject.family
    return type(subject).__name__ if _has_settings(subject) else "data"


def _settings(subject: Any) -> dict[str, str]:
    """As text, which is blank for whatever is too big to show."""
    parts = parts_of(subject) if _has_settings(subject) else {}
    return {name: _text(value) for name, value in parts.items()}


def _text(value: Any) -> str:
    if isinstance(value, float) and value.is_integer() and abs(value) < 1e16:
        return str(int(value))
    is_small = type(value) is list and len(value) <= 4 and all(map(_text, value))
    return repr(value) if is_small or isinstance(value, int | float | str | None) else ""

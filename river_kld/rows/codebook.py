"""Reads values and labels as codes, and remembers how."""

import copy
import datetime
import enum
import math
import uuid
import warnings
from collections.abc import Container, Hashable, Mapping
from dataclasses import dataclass, field
from typing import Any

from ..numerics.arrays import Array, type_name
from . import clocks, numerals
from .codes import (
    LARGEST,
    MAX_FEATURES,
    MISSING,
    PLAIN_NUMBERS,
    category_code,
    check_width,
    number_code,
    plain,
    text_code,
)

MAX_CLASSES = 1_000
MAX_NAMED_CATEGORIES = 200  # For each feature. Later ones are told apart, but not named.
_MAX_NAMED_NUMERIC_LABELS = 64
_MOST_ZONES = 64
_LONGEST_NAMED_TEXT = 200

LABEL_KEY = ("(label)",)  # Stands for `y` among the names of features.
_NONE: dict[str, float] = {}


def _is_category(value: Any) -> bool:
    """The intervals are those of `pd.cut`, and pandas may not be installed."""
    return isinstance(value, str | bytes | enum.Enum | uuid.UUID) or type_name(value) == "Interval"


def _category_as_number(value: Any) -> float | None:
    is_text = isinstance(value, str | bytes) and not isinstance(value, enum.Enum)
    return text_code(value) if is_text else None


def _spelling(value: Any) -> str:
    """As a category, or blank if it is missing. A column with gaps turns 7 into 7.0."""
    code = number_code(value)
    if code == MISSING and not (isinstance(value, clocks.TYPES) and value == value):
        return ""
    is_whole = code is not None and type_name(value).startswith("float") and code.is_integer()
    return f"{value:.0f}" if is_whole else str(value)


@dataclass(slots=True)
class Codebook:
    """Encodes values and labels, and remembers enough to name them again.

    Its tables only grow, which is what lets a failed call be undone.
    """

    STORED = "target ignored categories labels clock zones declared met"

    target: str
    ignored: list[Hashable]
    categories: dict[Hashable, dict[str, float]] = field(default_factory=dict)
    labels: dict[Hashable, float] = field(default_factory=dict)
    clock: dict[Hashable, None] = field(default_factory=dict)  # Its one key names the feature.
    zones: dict[float, clocks.Zone] = field(default_factory=dict)  # From each time on.
    declared: dict[Hashable, None] = field(default_factory=dict)  # Categories, whatever they hold.
    met: dict[Hashable, None] = field(default_factory=dict)  # Of `ignored`: seen, or warned of.
    _additions: list[tuple[dict[Any, Any], Hashable]] = field(init=False, default_factory=list)

    def __enter__(self) -> None:
        """What is learned inside a `with` block is undone if the block fails."""

    def __exit__(self, failure: type[BaseException] | None, *_: object) -> None:
        while self._additions:
            table, key = self._additions.pop()
            if failure:
                del table[key]

    def _add(self, table: dict[Any, Any], key: Hashable, value: Any) -> None:
        table[key] = value
        self._additions.append((table, key))

    def declare(self, name: Hashable) -> None:
        if name not in self.declared:
            self._add(self.declared, plain(name), None)

    @property
    def label_kind(self) -> str:
        return "classes" if self.target == "auto" and LABEL_KEY in self.declared else self.target

    @property
    def unmet(self) -> list[Hashable]:
        return [name for name in self.ignored if name not in self.met]

    def meet(self, names: Container[Hashable]) -> None:
        for name in self.ignored:
            if name not in self.met and name in names:
                self._add(self.met, name, None)

    def warn_of_unmet(self, where: str) -> None:
        if unmet := self.unmet:
            warnings.warn(
                f"`ignore` names {', '.join(map(repr, unmet))}, but there is no such feature in "
                f"{where}; check the spelling",
                stacklevel=3,
            )
            self.meet(unmet)

    def row(self, x: Mapping[Any, Any]) -> dict[Hashable, float]:
        """The codes of the features that are present and not ignored."""
        check_width(len(x))
        codes, ignored, declared = dict(x), self.ignored, self.declared
        for name, value in x.items():
            if type(value) is not float or not -LARGEST < value < LARGEST or name in declared:
                codes[name] = code = MISSING if name in ignored else self.value(name, value)
                if code == MISSING:
                    del codes[name]
        if ignored:
            self.meet(x)
            for name in ignored:
                codes.pop(name, None)
        return codes

    def clock_of(self, x: Mapping[Any, Any], codes: dict[Hashable, float]) -> float:
        """The time of a row. The first feature to hold a date is the clock from then on."""
        for name in () if len(codes) == len(x) else self.clock or x:  # A date has no code.
            if (
                name not in codes
                and type(value := x.get(name)) not in PLAIN_NUMBERS
                and name not in self.ignored
            ):
                time = clocks.microseconds(value)
                if not math.isnan(time):
                    self.take_as_clock(name)
                    self.note_zone(time, clocks.zone_of(value))
                    return time
        return MISSING

    def take_as_clock(self, name: Hashable) -> None:
        if not self.clock:
            self._add(self.clock, plain(name), None)

    def note_zone(self, time: float, zone: clocks.Zone) -> None:
        if (
            (zone is not None or self.zones)
            and zone != self._zone_at(time)
            and len(self.zones) < _MOST_ZONES
        ):
            self._add(self.zones, time, zone)

    def _zone_at(self, time: float) -> clocks.Zone:
        since = max((start for start in self.zones if start <= time), default=None)
        return None if since is None else self.zones[since]

    def time_of(self, times: Array) -> datetime.datetime | None:
        """The last of these clocks. It has no zone if the rows' zones are too mixed to tell."""
        if not len(times) or times[-1] == MISSING:
            return None
        zone = self._zone_at(times[-1]) if len(self.zones) < _MOST_ZONES else None
        return clocks.as_datetime(times[-1], zone, is_repeated=times.max() > times[-1])

    def reading_alike(self) -> "Codebook":
        """A copy with no clock, which gives each value the code that this one would."""
        tables = copy.deepcopy((self.categories, self.labels))
        return Codebook(self.target, self.ignored, *tables, declared=dict(self.declared))

    def with_names_of(self, other: "Codebook") -> "Codebook":
        """A copy that can name the categories and labels of both."""
        names = self.categories.keys() | other.categories.keys()
        categories = {
            name: self.categories.get(name, {}) | other.categories.get(name, {}) for name in names
        }
        return Codebook(self.target, self.ignored, categories, other.labels | self.labels)

    def value(self, name: Hashable, value: Any) -> float:
        if type(value) is str and (code := self.categories.get(name, _NONE).get(value)):
            return code
        if name in self.declared:
            text = _spelling(value)
            return self._category(name, text) if text.strip() else MISSING
        if type(value) is str:
            code = text_code(value)
            return self._word(name, value) if code is None else code
        if type(value) not in PLAIN_NUMBERS and _is_category(value):
            code = self.categories.get(name, _NONE).get(str(value)) or _category_as_number(value)
            return self._word(name, str(value)) if code is None else code
        code = number_code(value)
        if code is None:
            raise TypeError(
                f"feature {name!r} is a {type_name(value)}, but must be a number, a string, a "
                "datetime, a list of numbers or None; flatten it or add it to `ignore`"
            )
        return code

    def _word(self, name: Hashable, text: str) -> float:
        if clocks.is_iso(text):
            return MISSING
        known = self.categories.get(name, _NONE)
        if len(known) < MAX_NAMED_CATEGORIES and numerals.are_formatted(text, known):
            raise ValueError(
                f"feature {name!r} holds numerals with separators or units, such as {text!r}; "
                "convert them (pandas.read_csv takes `decimal` and `thousands`, and "
                "stream.iter_csv takes `converters`), or if they are codes, declare the column "
                "categorical or give them a prefix"
            )
        return self._category(name, text)

    def _category(self, name: Hashable, text: str) -> float:
        known = self.categories.get(name, {})
        if text in known:
            return known[text]
        code = category_code(text)
        if len(known) < MAX_NAMED_CATEGORIES and len(text) <= _LONGEST_NAMED_TEXT:
            if not known and len(self.categories) < MAX_FEATURES:
                self._add(self.categories, plain(name), known)
            self._add(known, text, code)
        return code

    def label(self, y: Any) -> float:
        is_category = type(y) not in PLAIN_NUMBERS and _is_category(y)
        code = _category_as_number(y) if is_category else number_code(y)
        if not is_category and (code is None or (isinstance(y, clocks.TYPES) and y == y)):
            raise TypeError(f"y is a {type_name(y)}, but must be a class, a number or None")
        if (is_category or code != MISSING) and y in self.labels:
            return self.labels[y]
        if code == MISSING:
            return MISSING
        is_class = code is None or self.label_kind == "classes"
        code = self._class_code(y) if code is None else code + 0.0  # As a label, -0.0 is 0.0.
        if is_class and len(self.labels) == MAX_CLASSES:
            raise ValueError(
                f"y has more than {MAX_CLASSES:,} classes, the limit, with {y!r}; if it is a "
                "quantity, pass it as a number to KLD(target='numeric')"
            )
        if is_class or not self.names_no_more_numbers:
            self._add(self.labels, plain(y), code)
        return code

    def _class_code(self, y: Any) -> float:
        if self.target == "numeric":
            raise TypeError(f"y is {y!r}, but the target is numeric; convert it to a number")
        words = (str(label) for label, code in self.labels.items() if code > LARGEST)
        if self.label_kind == "auto" and numerals.are_formatted(str(y), words):
            raise ValueError(
                f"y holds numerals with separators or units, such as {y!r}; convert them, or if "
                "they are classes, pass target='classes'"
            )
        return category_code(str(y))

    def lone_label(self, y: Any) -> float:
        """`label`, where nothing else can fail and so nothing needs undoing."""
        if type(y) is float and -LARGEST < y < LARGEST and self.names_no_more_numbers:
            return y + 0.0
        with self:
            return self.label(y)

    @property
    def names_no_more_numbers(self) -> bool:
        return self.label_kind != "classes" and len(self.labels) >= _MAX_NAMED_NUMERIC_LABELS

    def label_of(self, code: float) -> Hashable:
        unnamed = int(code) if code.is_integer() else code
        return next((label for label, known in self.labels.items() if known == code), unnamed)

    def category_of(self, name: Hashable, code: float) -> str | None:
        known = self.categories.get(name, {})
        return next((text for text in known if known[text] == code), None)

"""One float for each value. Every check of a user's data is made here.

The floats are finite and ordered: missing, then the numbers, then the categories. So a single
list of edges can bin any feature, and no later step meets a NaN.
"""

import datetime
import enum
import hashlib
import math
import uuid
from collections.abc import Hashable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from ..arrays import Array, type_name
from . import clocks

MISSING = -1e300
LARGEST = 1e150  # Numbers are clipped here, so that their squares can still be summed.
FIRST_CATEGORY = 1e300

MAX_FEATURES = 10_000
MAX_CLASSES = 1_000
MAX_NAMED_CATEGORIES = 200  # For each feature. Later ones are told apart, but not named.
_MAX_NAMED_NUMERIC_LABELS = 64
_MOST_ZONES = 64
_LONGEST_NAMED_TEXT = 200

PLAIN_NUMBERS = frozenset(
    [float, int, bool, np.bool_, np.float64, np.float32, np.int64, np.int32, np.int8, np.uint8]
)
_CATEGORIES = (str, bytes, enum.Enum, uuid.UUID)
_NONE: dict[str, float] = {}


def hash_of(text: str) -> int:
    """48 bits that, unlike `hash`, are the same in every process."""
    digest = hashlib.blake2s(text.encode(errors="surrogatepass"), digest_size=6).digest()
    return int.from_bytes(digest)


def plain(key: Hashable) -> Hashable:
    """A name or label without its NumPy type."""
    return key.item() if isinstance(key, np.generic) else key


def is_number(codes: Array) -> Array:
    return np.abs(codes) <= LARGEST


def number_code(value: Any) -> float | None:
    """The code of a number or a missing value. Anything else gives None."""
    if type(value) not in PLAIN_NUMBERS:
        # pandas' NA has no public base class, and pandas may not be installed.
        if value is None or isinstance(value, clocks.TYPES) or type_name(value) == "NAType":
            return MISSING
        if isinstance(value, datetime.timedelta | np.timedelta64):
            value = np.timedelta64(value) / np.timedelta64(1, "s")
        elif not isinstance(value, Real | Decimal):
            return None
    try:
        number = float(value)
    except OverflowError:
        number = math.inf if value > 0 else -math.inf
    except ValueError:  # A Decimal's signalling NaN.
        return MISSING
    if -LARGEST < number < LARGEST:
        return number
    return MISSING if math.isnan(number) else math.copysign(LARGEST, number)


def number_codes(values: Array) -> Array:
    """`number_code` for a numeric array. The result may be the array itself."""
    numbers = values.astype(float, copy=False)
    if values.dtype.kind != "f" or not numbers.size:
        return numbers
    if numbers.min() > -LARGEST and numbers.max() < LARGEST:
        return numbers
    return np.where(np.isnan(numbers), MISSING, numbers.clip(-LARGEST, LARGEST))


def check_width(n_features: int) -> None:
    if n_features > MAX_FEATURES:
        raise ValueError(
            f"a row has {n_features:,} features, and the limit is {MAX_FEATURES:,}; "
            "select or hash features first"
        )


def _category_code(text: str) -> float:
    return FIRST_CATEGORY * (1 + hash_of(text) / 2**48)


def _is_numeral(text: str) -> bool:
    try:
        float(text)
    except ValueError:
        return False
    return True


@dataclass(slots=True)
class Codebook:
    """Encodes values and labels, and remembers enough to name them again.

    Its tables only grow, which is what lets a failed call be undone.
    """

    STORED = "target ignored categories labels clock zones"

    target: str
    ignored: list[Hashable]
    categories: dict[Hashable, dict[str, float]] = field(default_factory=dict)
    labels: dict[Hashable, float] = field(default_factory=dict)
    clock: dict[Hashable, None] = field(default_factory=dict)  # Its one key names the feature.
    zones: dict[float, clocks.Zone] = field(
        default_factory=dict
    )  # Of the clock, from each time on.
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

    def row(self, x: Mapping[Any, Any]) -> dict[Hashable, float]:
        """The codes of the features that are present and not ignored."""
        check_width(len(x))
        codes, ignored = dict(x), self.ignored
        for name, value in x.items():
            if type(value) is not float or not -LARGEST < value < LARGEST:
                codes[name] = code = MISSING if name in ignored else self.value(name, value)
                if code == MISSING:
                    del codes[name]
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

    def with_names_of(self, other: "Codebook") -> "Codebook":
        """A copy that can name the categories and labels of both."""
        names = self.categories.keys() | other.categories.keys()
        categories = {
            name: self.categories.get(name, {}) | other.categories.get(name, {}) for name in names
        }
        return Codebook(self.target, self.ignored, categories, other.labels | self.labels)

    def value(self, name: Hashable, value: Any) -> float:
        if type(value) is str:
            return self.categories.get(name, _NONE).get(value) or self._category(name, value)
        if type(value) not in PLAIN_NUMBERS and isinstance(value, _CATEGORIES):
            return self._category(name, str(value))
        code = number_code(value)
        if code is None:
            raise TypeError(
                f"feature {name!r} is a {type_name(value)}, but must be a number, a string, a "
                "datetime or None; flatten it or add it to `ignore`"
            )
        return code

    def _category(self, name: Hashable, text: str) -> float:
        known = self.categories.get(name, {})
        if text in known:
            return known[text]
        if clocks.is_iso(text):
            return MISSING
        code = _category_code(text)
        if len(known) == MAX_NAMED_CATEGORIES or len(text) > _LONGEST_NAMED_TEXT:
            return code
        is_last = len(known) == MAX_NAMED_CATEGORIES - 1
        if is_last and sum(map(_is_numeral, known)) > len(known) / 2:
            raise ValueError(
                f"feature {name!r} holds numbers as strings, such as {text!r}; convert them "
                f"(stream.iter_csv takes converters={{{name!r}: float}}) or add it to `ignore`"
            )
        if not known and len(self.categories) < MAX_FEATURES:
            self._add(self.categories, plain(name), known)
        self._add(known, text, code)
        return code

    def label(self, y: Any) -> float:
        is_category = isinstance(y, _CATEGORIES)
        code = None if is_category else number_code(y)
        if not is_category and (code is None or (isinstance(y, clocks.TYPES) and y == y)):
            raise TypeError(f"y is a {type_name(y)}, but must be a class, a number or None")
        if code == MISSING:
            return MISSING
        if y in self.labels:
            return self.labels[y]
        if code is None:
            if self.target == "numeric":
                raise TypeError(f"y is {y!r}, but the target is numeric; convert it to a number")
            code = _category_code(str(y))
        code += 0.0  # As a label, -0.0 is 0.0.
        if is_category or self.target == "classes":
            if len(self.labels) == MAX_CLASSES:
                raise ValueError(
                    f"y has more than {MAX_CLASSES:,} classes, the limit, with {y!r}; if it is a "
                    "quantity, pass it as a number to KLD(target='numeric')"
                )
        elif self.names_no_more_numbers:
            return code
        self._add(self.labels, plain(y), code)
        return code

    def lone_label(self, y: Any) -> float:
        """`label`, where nothing else can fail and so nothing needs undoing."""
        if type(y) is float and -LARGEST < y < LARGEST and self.names_no_more_numbers:
            return y + 0.0
        with self:
            return self.label(y)

    @property
    def names_no_more_numbers(self) -> bool:
        return self.target != "classes" and len(self.labels) >= _MAX_NAMED_NUMERIC_LABELS

    def label_of(self, code: float) -> Hashable:
        unnamed = int(code) if code.is_integer() else code
        return next((label for label, known in self.labels.items() if known == code), unnamed)

    def category_of(self, name: Hashable, code: float) -> str | None:
        known = self.categories.get(name, {})
        return next((text for text in known if known[text] == code), None)

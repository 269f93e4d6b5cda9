"""One float for each value.

The floats are finite and ordered: missing, then the numbers, then the categories. So a single
list of edges can bin any feature, and no later step meets a NaN.
"""

import datetime
import hashlib
import math
from collections.abc import Hashable
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np

from ..numerics.arrays import Array, type_name
from . import clocks

MISSING = -1e300
LARGEST = 1e150  # Numbers are clipped here, so that their squares can still be summed.
FIRST_CATEGORY = 1e300
MAX_FEATURES = 10_000
_MOST_WHOLE_CLASSES = 50

PLAIN_NUMBERS = frozenset(
    [float, int, bool, np.bool_, np.float64, np.float32, np.int64, np.int32, np.int8, np.uint8]
)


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


def text_code(text: str | bytes) -> float | None:
    """The code of a numeral or of blank text. Other text gives None."""
    try:
        return number_code(float(text))
    except ValueError:
        return None if text.strip() else MISSING


def as_number(value: Any) -> float | None:
    """`number_code`, with numerals and blank text."""
    return text_code(value) if isinstance(value, str | bytes) else number_code(value)


def is_missing(value: Any) -> bool:
    return as_number(value) == MISSING


def are_quantities(labels: Array) -> bool:
    """Of labels' codes. Words, and up to 50 distinct whole numbers, are classes."""
    numbers = labels[labels <= LARGEST]
    distinct = np.unique(numbers)
    if len(distinct) > _MOST_WHOLE_CLASSES:  # A quantity may have the odd "n/a".
        return 2 * len(numbers) > len(labels)
    return len(numbers) == len(labels) and bool((distinct % 1).any())


def category_code(text: str) -> float:
    return FIRST_CATEGORY * (1 + hash_of(text) / 2**48)


def check_width(n_features: int) -> None:
    if n_features > MAX_FEATURES:
        raise ValueError(
            f"a row has {n_features:,} features, and the limit is {MAX_FEATURES:,}; "
            "select or hash features first"
        )

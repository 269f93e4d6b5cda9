"""The model whose errors a detector gets, if the user names none."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from river import compose
from river.datasets.base import BINARY_CLF, MULTI_CLF, REG

from ..rows.clocks import is_iso
from ..rows.codes import FIRST_CATEGORY, LARGEST, MISSING, are_quantities, as_number, hash_of
from ..rows.embeddings import flat_row
from .streams import Stream

_TELLING_LABELS = 1000


def task_of(stream: Stream) -> str | None:
    """`"classes"`, `"numeric"`, or None for a stream with no label at all."""
    if not (labels := stream.first_labels(_TELLING_LABELS)):
        return None
    declared = {REG: "numeric", BINARY_CLF: "classes", MULTI_CLF: "classes"}
    codes = np.array([FIRST_CATEGORY if code is None else code for code in map(as_number, labels)])
    guessed = "numeric" if are_quantities(codes) else "classes"
    return declared.get(getattr(stream.samples, "task", ""), guessed)


def default_model(task: str) -> Any:
    from river import preprocessing, tree  # Slow to import.

    if task == "classes":
        return compose.Pipeline(as_numbers, tree.HoeffdingTreeClassifier())
    # The regression tree's leaves are linear models, which diverge on unscaled features.
    return compose.Pipeline(
        as_numbers, preprocessing.StandardScaler(), tree.HoeffdingTreeRegressor()
    )


def as_numbers(x: Any) -> dict[Any, float]:
    """For River's trees, which take no gaps, dates or undeclared text. A category gets a code."""
    if isinstance(x, str) and as_number(x) is None:
        raise TypeError("the default model cannot learn from raw text; pass a model that can")
    numbers = {}
    for name, value in flat_row(x, ()).items() if isinstance(x, Mapping) else [("value", x)]:
        code = value if type(value) is float and abs(value) < LARGEST else as_number(value)
        if code is None and not is_iso(str(value)):
            numbers[name] = hash_of(str(value)) / 2**48
        elif code is not None and code != MISSING:
            numbers[name] = code
    return numbers

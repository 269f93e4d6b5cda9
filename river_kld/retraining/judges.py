"""What differs between a pool of classifiers and one of regressors.

An opinion is what an expert brings to the vote: the probability of each class, or a number.
"""

import math
from dataclasses import dataclass
from operator import mul
from typing import Any, Protocol

from ..common.models import ByMethod

_UNHEARD = 0.01  # A weight that is not worth the time to count.
_WORST_ERROR = 1e100
_SCALE_RATE, _LARGE, _WILD = 0.01, 1.5, 6.0  # The last two are in usual errors.


class Judge(Protocol):
    def opinions(self, models: list[Any], x: Any, keywords: ByMethod) -> list[Any]: ...

    def blend(self, opinions: list[Any], weights: list[float]) -> Any: ...

    def decision(self, opinion: Any) -> Any:
        """The prediction that it stands for."""

    def error(self, prediction: Any, y: Any) -> float:
        """As a detector gets it."""

    def is_wrong(self, prediction: Any, y: Any) -> bool: ...

    def note(self, prediction: Any, y: Any) -> bool:
        """`is_wrong`, for the one prediction of each row that the user got."""

    def losses(self, opinions: list[Any], y: Any) -> list[float]:
        """Of about 0 to 1."""


@dataclass(slots=True)
class ClassJudge:
    STORED = ""

    def opinions(self, models: list[Any], x: Any, keywords: ByMethod) -> list[Any]:
        try:
            if own := keywords["predict_proba_one"]:
                return [model.predict_proba_one(x, **own) for model in models]
            # Unpacking none would cost a tenth as much as a tree's prediction.
            return [model.predict_proba_one(x) for model in models]
        except NotImplementedError:  # A model without probabilities is sure of its class.
            labels = (model.predict_one(x, **keywords["predict_one"]) for model in models)
            return [{} if label is None else {label: 1.0} for label in labels]

    def blend(self, opinions: list[Any], weights: list[float]) -> dict[Any, float]:
        blend = dict.fromkeys(opinions[0], 0.0)  # The incumbent knows every class.
        for opinion, weight in zip(opinions, weights):
            for label, share in opinion.items() if weight > _UNHEARD else ():
                if share > 0:  # And so not NaN.
                    blend[label] = blend.get(label, 0.0) + weight * share
        return blend

    def decision(self, opinion: dict[Any, float]) -> Any:
        return max(opinion, key=opinion.__getitem__) if opinion else None

    def is_wrong(self, prediction: Any, y: Any) -> bool:
        return bool(prediction != y)

    error = note = is_wrong

    def losses(self, opinions: list[Any], y: Any) -> list[float]:
        return [(1 - share) ** 2 if (share := each.get(y, 0)) > 0 else 1.0 for each in opinions]


@dataclass(slots=True)
class NumberJudge:
    """Measures errors by their usual size, so that the target's unit does not matter."""

    STORED = "rows scale low high"

    rows: int = 0
    scale: float = 0.0
    low: float = math.inf  # Of the targets so far.
    high: float = -math.inf

    def opinions(self, models: list[Any], x: Any, keywords: ByMethod) -> list[Any]:
        """A challenger that has diverged goes along with the incumbent, which is kept in range."""
        reach = self.high - self.low
        low, high = self.low - reach, self.high + reach
        if not low <= high:
            low, high = -_WORST_ERROR, _WORST_ERROR
        own = keywords["predict_one"]
        first, *others = (model.predict_one(x, **own) or 0.0 for model in models)
        first = high if first > high else first if first > low else low
        return [first, *(each if low <= each <= high else first for each in others)]

    def blend(self, opinions: list[Any], weights: list[float]) -> float:
        return float(sum(map(mul, opinions, weights)))

    def decision(self, opinion: float) -> float:
        return opinion

    def error(self, prediction: Any, y: Any) -> float:
        error = abs(float(y) - float(prediction or 0.0))
        return error if error < _WORST_ERROR else _WORST_ERROR

    def is_wrong(self, prediction: Any, y: Any) -> bool:
        return self.error(prediction, y) > _LARGE * self.scale

    def note(self, prediction: Any, y: Any) -> bool:
        error, scale, y = self.error(prediction, y), self.scale, float(y)
        self.rows += 1
        # A wild error would hide all others for thousands of rows.
        usable = min(error, 10 * scale or error, 10 * (max(self.high, y) - min(self.low, y)))
        self.scale += (usable - scale) * max(1 / self.rows, _SCALE_RATE)
        if math.isfinite(y):
            self.low, self.high = min(self.low, y), max(self.high, y)
        return error > _LARGE * scale

    def losses(self, opinions: list[Any], y: Any) -> list[float]:
        scale = self.scale or 1.0
        return [min(self.error(each, y) / scale, _WILD) / 2 for each in opinions]

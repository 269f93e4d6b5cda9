"""What an alarm says."""

from collections.abc import Hashable
from dataclasses import dataclass, field, fields
from typing import Any, Literal, Self

Kind = Literal["concept", "features", "value", "errors"]

_OPENINGS = {
    "concept": "Concept drift",
    "features": "Feature drift",
    "value": "Value drift",
    "errors": "Error-rate drift",
}
EVERYWHERE = "everywhere"


@dataclass(frozen=True)
class Region:
    """A part of the feature space, and what changed in it.

    Attributes
    ----------
    where
        The region in the stream's own names and units, or `"everywhere"`.
    before, after
        For concept drift, the share of each class (or range of a numeric target) inside the
        region. Otherwise the shares of rows `"inside"` and `"outside"` it.
    n_before, n_after
        The numbers of rows that those shares were counted on.
    """

    where: str
    before: dict[Hashable, float] = field(hash=False)
    after: dict[Hashable, float] = field(hash=False)
    n_before: int
    n_after: int

    @property
    def risen(self) -> Hashable:
        """The class or range that gained most, or `"inside"`."""
        if list(self.after) == ["inside", "outside"]:
            return "inside"
        return max(self.after, key=lambda outcome: self.after[outcome] - self.before[outcome])


@dataclass(frozen=True)
class Drift:
    """One alarm. `str(drift)` is a sentence for an alert.

    Attributes
    ----------
    index
        The 0-based row that raised the alarm, counted over the detector's life.
    kind
        `"concept"`, `"features"`, `"value"` or `"errors"`.
    onset
        The estimated first changed row, where the detector knows it.
    divergence
        The Kullback-Leibler divergence across the change, in nats.
    features
        Each blamed feature's share of the change, largest first.
    regions
        Where the change is clearest, clearest first.
    balance_only
        Whether the classes only became more or less common. Then no feature is blamed.

    Examples
    --------
    >>> region = Region("amount > 212", {"fraud": 0.02}, {"fraud": 0.31}, 900, 40)
    >>> print(Drift(140, "concept", regions=(region,)))
    Concept drift at row 140: where amount > 212, P(fraud) went from 0.02 to 0.31.
    """

    index: int
    kind: Kind
    onset: int | None = None
    divergence: float | None = None
    features: dict[Hashable, float] = field(default_factory=dict, hash=False)
    regions: tuple[Region, ...] = ()
    balance_only: bool = False

    def __str__(self) -> str:
        sentence = f"{_OPENINGS[self.kind]} at row {self.index:,}"
        if self.onset is not None:
            sentence += f", since about row {self.onset:,}"
        if self.regions:
            sentence += f": {self._change_in(self.regions[0])}"
        return sentence + "."

    def _change_in(self, region: Region) -> str:
        risen = region.risen
        went = f"went from {_share(region.before[risen])} to {_share(region.after[risen])}"
        if self.kind != "concept":
            return f"the share of rows where {region.where} {went}"
        change = f"{outcome_text(risen)} {went}"
        if region.where != EVERYWHERE:
            return f"where {region.where}, {change}"
        return f"only the class balance moved, {change}" if self.balance_only else change

    def to_dict(self) -> dict[str, Any]:
        """Plain data for `json.dumps`. Feature names and labels become strings."""
        plain: dict[str, Any] = _with_string_keys(self._fields())
        return plain

    def _fields(self) -> dict[str, Any]:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        return values | {"regions": [dict(vars(region)) for region in self.regions]}

    @classmethod
    def _from_fields(cls, values: dict[str, Any]) -> Self:
        regions: dict[str, Any] = {"regions": tuple(Region(**each) for each in values["regions"])}
        return cls(**values | regions)


def feature_text(name: Hashable) -> str:
    return name if isinstance(name, str) else f"x[{name!r}]"


def outcome_text(outcome: Hashable) -> str:
    return f"P({outcome})" if isinstance(outcome, str) else f"P(y = {outcome})"


def _share(value: float) -> str:
    return f"{value:.1g}" if 0 < value < 0.01 else f"{value:.2f}"


def _with_string_keys(data: Any) -> Any:
    if isinstance(data, dict):
        return {str(key): _with_string_keys(value) for key, value in data.items()}
    return [_with_string_keys(each) for each in data] if isinstance(data, list) else data

"""What an alarm says."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, field, fields, is_dataclass, replace
from datetime import datetime
from typing import Any, Literal, Self

from .explain.wording import shares_text
from .rows import clocks

Kind = Literal["concept", "features", "value", "errors"]
ChangeKind = Literal["missing", "stuck", "new categories", "scale", "shift", "spread", "shape"]

_OPENINGS = {
    "concept": "Concept drift",
    "features": "Feature drift",
    "value": "Value drift",
    "errors": "Error-rate drift",
}
EVERYWHERE = "everywhere"
MOST_COLUMNS = 500  # That an alarm describes. Each takes half a millisecond.
_LISTED = 4  # Columns in a sentence.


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

    def label_text(self) -> str:
        change = f"{outcome_text(self.risen)} {self._went()}"
        return change if self.where == EVERYWHERE else f"where {self.where}, {change}"

    def share_text(self) -> str:
        return f"the share of rows where {self.where} {self._went()}"

    def _went(self) -> str:
        n, m = self.n_before, self.n_after
        return shares_text(self.before[self.risen] * n, n, self.after[self.risen] * m, m)


@dataclass(frozen=True)
class ColumnChange:
    """How one column differs between two sets of rows. `str(change)` says it in words.

    Attributes
    ----------
    name
        The column's name. That of a single value is `"value"`.
    kind
        `"missing"`, `"stuck"`, `"new categories"`, `"scale"`, `"shift"`, `"spread"` or `"shape"`.
    divergence
        The Kullback-Leibler divergence of `after` from `before`, in nats.
    before, after
        The share of rows in each bin, by the bin's label.
    text
        What `str` gives.
    """

    name: Hashable
    kind: ChangeKind
    divergence: float
    before: dict[str, float] = field(hash=False)
    after: dict[str, float] = field(hash=False)
    text: str = ""

    def __str__(self) -> str:
        return self.text or f"{feature_text(self.name)}: {self.kind}"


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
        Whether the classes only became more or less common, alike everywhere. Then no feature is
        blamed.
    columns
        Each column that differs across the onset, largest first. At most 500 are described.
    time, onset_time
        Those of the alarm's row and of the onset, where rows have a datetime.

    Examples
    --------
    >>> region = Region("amount > 212", {"fraud": 0.02}, {"fraud": 0.3}, 900, 40)
    >>> print(Drift(140, "concept", regions=(region,)))
    Concept drift at row 140: where amount > 212, P(fraud) went from 0.02 to 0.30 (12 of 40 rows).
    """

    index: int
    kind: Kind
    onset: int | None = None
    divergence: float | None = None
    features: dict[Hashable, float] = field(default_factory=dict, hash=False)
    regions: tuple[Region, ...] = ()
    balance_only: bool = False
    columns: tuple[ColumnChange, ...] = ()
    time: datetime | None = None
    onset_time: datetime | None = None

    def __str__(self) -> str:
        sentence = f"{_OPENINGS[self.kind]} at row {self.index:,}{_when(self.time)}"
        if self.onset is not None:
            sentence += f", since about row {self.onset:,}{_when(self.onset_time)}"
        clauses = self._of_concept() if self.kind == "concept" else self._of_features()
        return f"{sentence}: {'; '.join(clauses)}." if clauses else f"{sentence}."

    def _of_concept(self) -> list[str]:
        clauses = self._suspect()
        if self.regions:
            text = self.regions[0].label_text()
            if self.balance_only:
                text = f"only the class balance moved, {text}"
            elif self.regions[0].where == EVERYWHERE:
                text = f"the place is not yet known, but over all rows {text}"
            clauses.append(text)
        inputs = _listed(self.columns)
        return clauses + [f"among the inputs, {text}" for text in inputs[:1]] + inputs[1:]

    def _of_features(self) -> list[str]:
        lead = list(self.features)[:1]
        columns = sorted(self.columns, key=lambda column: [column.name] != lead)
        if columns and lead in ([], [columns[0].name]):
            clauses = _listed(columns)
        else:
            shares = [region.share_text() for region in self.regions[:1]]
            clauses = self._suspect() + shares + _listed(columns)
        listed = {column.name for column in columns}
        others = [feature_text(name) for name in self.features if name not in listed]
        if len(others) > 2 and self.regions:
            clauses.append("many columns moved together")
        elif len(others) == 2 and self.regions:
            clauses.append(f"{others[0]} and {others[1]} changed together")
        return clauses

    def _suspect(self) -> list[str]:
        """The first of `features`, unless the first region opens with it anyway."""
        opening = self.regions[0].where.split(" and ")[0] if self.regions else ""
        names = map(feature_text, list(self.features)[:1])
        return [
            f"{name} is the likeliest cause" for name in names if f" {name} " not in f" {opening} "
        ]

    def to_dict(self) -> dict[str, Any]:
        """Plain data for `json.dumps`. Names and labels become strings, and times ISO text."""
        plain: dict[str, Any] = as_json(self)
        return plain

    def _fields(self) -> dict[str, Any]:
        values = {each.name: getattr(self, each.name) for each in fields(self)}
        values |= {name: [dict(vars(each)) for each in values[name]] for name in _PARTS}
        return values | {name: values[name] and _stored_time(values[name]) for name in _TIMES}

    @classmethod
    def _from_fields(cls, values: dict[str, Any]) -> Self:
        """Formats before 4 have no columns or times."""
        parts: dict[str, Any] = {
            name: tuple(kind(**each) for each in values.get(name, ()))
            for name, kind in _PARTS.items()
        }
        parts |= {name: clocks.as_datetime(*values[name]) for name in _TIMES if values.get(name)}
        return cls(**values | parts)


_PARTS: dict[str, Any] = {"regions": Region, "columns": ColumnChange}
_TIMES = "time", "onset_time"


def _stored_time(time: datetime) -> tuple[float, clocks.Zone, bool]:
    return clocks.microseconds(time), clocks.zone_of(time), bool(time.fold)


def _when(time: datetime | None) -> str:
    return f" ({time.isoformat(' ', 'seconds' if time.second else 'minutes')})" if time else ""


def _listed(columns: Sequence[ColumnChange]) -> list[str]:
    more = len(columns) - _LISTED
    at_least = "at least " if len(columns) >= MOST_COLUMNS else ""
    rest = (
        [f"{at_least}{more:,} more column{'s differ' if more > 1 else ' differs'}"]
        if more > 0
        else []
    )
    return [str(column) for column in columns[:_LISTED]] + rest


def feature_text(name: Hashable) -> str:
    return name if isinstance(name, str) else f"x[{name!r}]"


def outcome_text(outcome: Hashable) -> str:
    return f"P({outcome})" if isinstance(outcome, str) else f"P(y = {outcome})"


def as_json(data: Any) -> Any:
    if isinstance(data, ColumnChange):
        data = replace(data, name=str(data.name))
    if is_dataclass(data):
        data = {each.name: getattr(data, each.name) for each in fields(data)}
    if isinstance(data, dict):
        return {str(key): as_json(value) for key, value in data.items()}
    if isinstance(data, datetime):
        return data.isoformat()
    return [as_json(each) for each in data] if isinstance(data, tuple) else data

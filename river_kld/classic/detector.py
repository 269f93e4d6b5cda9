"""ClassicKLD: Algorithm 1 of the paper, online and offline."""

import collections
from collections.abc import Hashable, Iterable
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from ..checkpoint.schema import from_plain, to_plain
from ..common import parameters
from ..numerics.arrays import Array
from ..report import Drift, Kind
from ..rows.buffer import FEATURES, LABEL, POSITION, Buffer, Row, with_labels
from ..rows.codes import MISSING
from ..rows.detector import RowDetector
from . import bounds as fixed_bounds
from . import smoothing
from .divergence import Measure
from .rule import SlopeRule, critical_runs


@dataclass(frozen=True, eq=False)
class Scan:
    """The offline curves. Point `i` of `divergence` and `smoothed` compares chunks `i` and `i + 1`.

    `slope[i]` is `smoothed[i + 1] - smoothed[i]`, and belongs to chunk `i + 2`. Each of `segments`
    is the first and last row of a run of chunks whose slopes are critical.
    """

    divergence: Array
    smoothed: Array
    slope: Array
    segments: list[tuple[int, int]]


class _Point(NamedTuple):
    """The divergence of a pair of chunks, with the first and last row of the later one."""

    nats: float
    first: int
    last: int
    kind: Kind


@dataclass(slots=True)
class _Series:
    """The last full chunk and the open one, and the rule that their divergences go to."""

    STORED = "rows rule size"

    rows: Buffer = field(default_factory=lambda: Buffer(2))
    rule: SlopeRule = field(default_factory=SlopeRule)
    size: int = 0


class ClassicKLD(RowDetector):
    """The KLD paper's detector, exactly. For a false-alarm budget and less delay, use `KLD`.

    It sums the KL divergence between the class distributions of consecutive chunks over the cells
    of a regular grid, smooths that series, and alarms when its slope becomes unusual. Without a
    label it compares the histograms of `x`. It never warns, and an alarm clears nothing.

    Parameters
    ----------
    chunk_size
        Rows in a chunk.
    bins
        Bins along each feature.
    alpha
        Standard deviations from the mean slope that raise an alarm. `mutate` can change it.
    smoother
        `"moving_average"` or `"lowess"`.
    smoothing_window
        The number of divergences that are smoothed together.
    grid
        `"joint"`, `"marginal"` (each feature on its own), or `"auto"`: joint up to six features.
    bounds
        A fixed `(low, high)` for the grid, or a list or dict of them by feature. By default the
        grid spans each pair of chunks.
    weighted
        Whether cells count by their share of the earlier chunk (eq. 6) or equally (eq. 5).
    epsilon
        The mass of a class that a cell lacks.
    history
        How many of the latest slopes give the mean and deviation. None is all of them.
    mode
        Whether a rising slope (`"up"`), a falling one (`"down"`) or `"both"` is critical.
    ignore
        Features to leave out.

    Examples
    --------
    >>> import numpy as np
    >>> X = np.random.default_rng(0).random((8000, 2))
    >>> y = (X[:, 0] > 0.4) ^ (np.arange(8000) >= 5000)
    >>> print(ClassicKLD(alpha=3, mode="up").update_many(X, y)[-1])
    Concept drift at row 5,249.

    References
    ----------
    Basterrech and Woźniak (2022). Tracking changes using Kullback-Leibler divergence for the
    continual learning.
    """

    def __init__(
        self,
        chunk_size: int = 250,
        bins: int = 5,
        alpha: float = 1.75,
        smoother: str = "moving_average",
        smoothing_window: int = 5,
        grid: str = "auto",
        bounds: Any = None,
        weighted: bool = True,
        epsilon: float = 1e-6,
        history: int | None = None,
        mode: str = "both",
        ignore: Iterable[Hashable] | None = None,
    ) -> None:
        self.chunk_size = parameters.whole_number("chunk_size", chunk_size, 2)
        self.bins = parameters.whole_number("bins", bins, 2)
        self.alpha = alpha
        self.smoother = parameters.one_of("smoother", smoother, "moving_average", "lowess")
        self.smoothing_window = parameters.whole_number("smoothing_window", smoothing_window, 1)
        self.grid = parameters.one_of("grid", grid, "auto", "joint", "marginal")
        self.bounds = fixed_bounds.checked(bounds)
        self.weighted = parameters.one_of("weighted", weighted, True, False)
        self.epsilon = parameters.number("epsilon", epsilon, 1e-300, 1)
        self.history = None if history is None else parameters.whole_number("history", history, 2)
        self.mode = parameters.one_of("mode", mode, "both", "up", "down")
        self.ignore = parameters.feature_names("ignore", ignore)
        super().__init__("classes", self.ignore)
        self._labelled, self._unlabelled = _Series(), _Series()
        self._statistic = self._divergence = 0.0
        self._measure: Measure | None = None

    @property
    def alpha(self) -> float:
        return self._alpha

    @alpha.setter
    def alpha(self, alpha: float) -> None:
        # River's `mutate` does not check what it sets.
        self._alpha = parameters.number("alpha", alpha, 0)

    @property
    def _mutable_attributes(self) -> set[str]:
        return {"alpha"}

    @property
    def statistic(self) -> float:
        """The latest slope, in standard deviations from the mean slope."""
        return self._statistic

    @property
    def threshold(self) -> float:
        """`alpha`."""
        return self.alpha

    @property
    def divergence(self) -> float:
        """The divergence between the last two full chunks, in nats."""
        return self._divergence

    def scan(self, X: Any, y: Any = None) -> Scan:
        """The paper's offline form, with a centred window. The detector is left as it is.

        If any row has a label, rows without one are skipped.
        """
        recorder = _Recorder(**self._get_params())
        recorder.update_many(X, y)
        points = recorder.points["concept"] or recorder.points[recorder._unlabelled_kind]
        divergence = np.array([point.nats for point in points])
        smoothed = smoothing.centred(divergence, self.smoother, self.smoothing_window)
        slope = np.diff(smoothed)
        runs = critical_runs(slope, self.alpha, self.history, self.mode)
        segments = [(points[first + 1].first, points[last + 1].last) for first, last in runs]
        return Scan(divergence, smoothed, slope, segments)

    @property
    def _unlabelled_kind(self) -> Kind:
        return "value" if self._takes_values else "features"

    def _new_measure(self) -> Measure:
        names = [self._layout.name_of(column) for column in range(self._layout.width)]
        low, high = fixed_bounds.by_column(self.bounds, [0] if self._takes_values else names)
        settings = self.chunk_size, self.bins, self.grid, self.weighted, self.epsilon
        return Measure(*settings, low, high, skips_counters=not self._takes_values)

    def _begin(self, takes_values: bool) -> None:
        if takes_values:
            self._unlabelled.rows.widen(1)

    def _follow_layout(self) -> None:
        for series in (self._labelled, self._unlabelled):
            if series.rows.width < self._layout.width + 2:
                self._measure = None
                series.rows.widen(self._layout.width)

    def _add_value(self, value: float) -> None:
        self._add_row((value,), MISSING, MISSING)

    def _add_row(self, values: Row, label: float, clock: float) -> None:
        series = self._unlabelled if label == MISSING else self._labelled
        rows = series.rows
        rows.data += rows.pack(*values + (label, self._rows - 1))
        series.size += 1
        if series.size == 2 * self.chunk_size:
            self._decide(self._close_chunks(series, series.rows.last(series.size)))

    def _add_many(self, codes: Array, labels: Array, clocks: Array) -> list[Drift]:
        rows = with_labels(codes, labels, self._rows)
        has_label, points = rows[:, LABEL] != MISSING, []
        for series, wanted in ((self._labelled, has_label), (self._unlabelled, ~has_label)):
            own = rows if wanted.all() else rows[wanted]
            if series.size + len(own) < 2 * self.chunk_size:
                series.rows.extend(own)
                series.size += len(own)
            else:
                held = series.rows.last(series.size)
                points += self._close_chunks(series, np.concatenate([held, own]))
        self._rows += len(rows)
        return self._decide(sorted(points, key=lambda point: point.last))

    def _close_chunks(self, series: _Series, rows: Array) -> list[_Point]:
        size, is_labelled = self.chunk_size, series is self._labelled
        self._measure = self._measure or self._new_measure()
        nats = self._measure.between_chunks(
            rows[:, FEATURES], rows[:, LABEL] if is_labelled else None
        )
        series.size = size + len(rows) % size
        series.rows.keep_last(0)
        series.rows.extend(rows[-series.size :])
        positions = rows[size:, POSITION].astype(int)
        firsts, lasts = positions[::size].tolist(), positions[size - 1 :: size].tolist()
        kind: Kind = "concept" if is_labelled else self._unlabelled_kind
        return [_Point(*point, kind) for point in zip(nats, firsts, lasts)]

    def _decide(self, points: list[_Point]) -> list[Drift]:
        drifts = []
        for divergence, _, index, kind in points:
            rule = (self._labelled if kind == "concept" else self._unlabelled).rule
            rule.add(divergence, self.smoother, self.smoothing_window, self.history, self.mode)
            self._divergence, self._statistic = divergence, rule.statistic
            if rule.enters_critical_region(self.alpha):
                drifts.append(self._record(Drift(index, kind, divergence=divergence)))
        return drifts

    def _save(self) -> dict[str, Any]:
        return super()._save() | {
            "labelled": to_plain(self._labelled),
            "unlabelled": to_plain(self._unlabelled),
            "statistic": self._statistic,
            "divergence": self._divergence,
        }

    def _load(self, state: dict[str, Any]) -> None:
        super()._load(state)
        self._labelled = from_plain(state["labelled"], _Series)
        self._unlabelled = from_plain(state["unlabelled"], _Series)
        self._statistic, self._divergence = state["statistic"], state["divergence"]


class _Recorder(ClassicKLD):
    """Collects the divergences for `scan`, and decides nothing."""

    def __init__(self, **settings: Any) -> None:
        super().__init__(**settings)
        self.points: dict[Kind, list[_Point]] = collections.defaultdict(list)

    def _decide(self, points: list[_Point]) -> list[Drift]:
        for point in points:
            self.points[point.kind].append(point)
        return []

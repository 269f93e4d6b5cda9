"""The `update` and `update_many` of both KLDs."""

from abc import abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from math import hypot
from threading import RLock, get_ident
from typing import Any

from river import base

from ..checkpoint.schema import from_plain, to_plain
from ..common.detector import Detector
from ..common.locks import locked
from ..numerics.arrays import Array
from ..report import Drift
from .batches import Batch, Slice
from .buffer import Row
from .codebook import Codebook
from .codes import LARGEST, MISSING, PLAIN_NUMBERS
from .embeddings import flat_row
from .layout import Layout
from .mappings import as_mapping, single_value

_LOWEST, _EXACT = -LARGEST, 2**53
_ROWS_TO_MEET_IGNORED = 1000


class RowDetector(Detector, base.DriftAndWarningDetector):
    """Checks and encodes input in full before a subclass sees any of it."""

    def __init__(self, target: str, ignore: list[Hashable] | None) -> None:
        super().__init__()
        self._codebook = Codebook(target, ignore or [])
        self._layout = Layout()
        self._takes_values: bool | None = None  # The first input decides: values or rows.
        self._plain_width = -1  # The size of the rows, while all that is watched is numbers.
        self._ignored_keys: set[Hashable] | None = None  # The ignored features of those rows.
        self._lock = RLock()
        self._alarmed_threads: tuple[int, ...] = ()  # Those whose latest update raised an alarm.

    @property
    def drift_detected(self) -> bool:
        """Whether the latest update raised an alarm, or else this thread's latest did."""
        if self._alarmed_threads and get_ident() in self._alarmed_threads:
            return True
        return self._rows == self._rows_at_alarm

    def _record(self, drift: Drift) -> Drift:
        self._alarmed_threads += (get_ident(),)
        return super()._record(drift)

    def _forget_alarm(self) -> None:
        self._alarmed_threads = tuple(set(self._alarmed_threads) - {get_ident()})

    @abstractmethod
    def _begin(self, takes_values: bool) -> None:
        """Set up for the kind of input that came first."""

    @abstractmethod
    def _follow_layout(self) -> None:
        """Catch up with the layout, if it has other columns by now."""

    @abstractmethod
    def _add_value(self, value: float) -> None:
        """Take one value, which `_rows` already counts."""

    @abstractmethod
    def _add_row(self, values: Row, label: float, clock: float) -> None:
        """Take one row, which `_rows` already counts."""

    @abstractmethod
    def _add_many(self, codes: Array, labels: Array, clocks: Array) -> list[Drift]:
        """Take one or more of the leading rows, count them in `_rows`, and return their alarms."""

    def update(self, x: Any, y: Any = None) -> None:
        """Update with a number, or with a row, such as a dict, and perhaps its label."""
        lock = self._lock
        try:
            lock.acquire()  # `with` takes twice as long.
            if self._alarmed_threads:
                self._forget_alarm()
            if self._takes_values:
                kind = type(x)
                if y is None and (
                    _LOWEST < x < LARGEST
                    if kind is float
                    else kind is bool or (kind is int and abs(x) < _EXACT)
                ):
                    self._rows += 1
                    return self._add_value(x)
            elif type(x) is dict and len(x) == self._plain_width:
                try:
                    values = self._layout.values_of(x)
                    # One C call finds any NaN, infinity or non-number.
                    is_plain = hypot(*values) < LARGEST
                    if self._ignored_keys and not x.keys() >= self._ignored_keys:
                        is_plain = False
                    label = MISSING if y is None else self._codebook.labels.get(y)
                except (KeyError, TypeError, ValueError, OverflowError):
                    is_plain = False
                if is_plain:
                    if label is None:
                        label = self._codebook.lone_label(y)
                    self._rows += 1
                    return self._add_row(values, label, MISSING)
            self._update_with_checks(x, y)
        finally:
            try:  # noqa: SIM105, as `suppress` would take longer than the update.
                lock.release()
            except RuntimeError:  # Ctrl-C came before it was taken.
                pass

    def _update_with_checks(self, x: Any, y: Any) -> None:
        row = None if type(x) in PLAIN_NUMBERS else as_mapping(x)
        if row is None:
            value = single_value(x)
            if not self._takes_values or y is not None:
                with self._codebook:
                    self._expect(takes_values=True, labelled=self._codebook.label(y) != MISSING)
            self._rows += 1
            return self._add_value(value)
        row = flat_row(row, self._codebook.ignored)
        with self._codebook:
            codes, label = self._codebook.row(row), self._codebook.label(y)
            clock = self._codebook.clock_of(row, codes)
            if self._takes_values is not False:
                self._expect(takes_values=False)
            if self._codebook.ignored:
                self._warn_of_unmet(1)
        self._place_and_add(codes, label, clock)
        self._note_whether_plain(row, codes)

    def _warn_of_unmet(self, n_rows: int) -> None:
        if self._rows + n_rows >= _ROWS_TO_MEET_IGNORED:
            self._codebook.warn_of_unmet(f"the first {_ROWS_TO_MEET_IGNORED:,} rows")

    def _note_whether_plain(self, row: Mapping[Any, Any], codes: dict[Hashable, float]) -> None:
        self._plain_width, codebook = -1, self._codebook
        is_full = len(codes) == self._layout.width and not self._layout.pooling
        if is_full and PLAIN_NUMBERS.issuperset(map(type, map(row.get, codes))):
            if codebook.unmet or not codebook.declared.keys().isdisjoint(codes):
                return
            self._ignored_keys = row.keys() & codebook.ignored
            self._plain_width = len(codes) + len(self._ignored_keys)

    def _place_and_add(self, codes: dict[Hashable, float], label: float, clock: float) -> None:
        layout = self._layout.admitting(codes)
        if layout is not self._layout:
            self._plain_width, self._layout = -1, layout
        self._follow_layout()
        self._rows += 1
        self._add_row(layout.place(codes), label, clock)

    def _expect(self, takes_values: bool, labelled: bool = False) -> None:
        if takes_values and self._takes_values is False:
            raise TypeError(f"got a single value, but this {self} has been watching rows")
        if takes_values and labelled:
            raise TypeError("a label needs a row of features, such as {'x': 0.3} or a 2-D X")
        if self._takes_values and not takes_values:
            raise TypeError(f"got a row, but this {self} has been watching single values")
        if self._takes_values is None:
            self._begin(takes_values)
            self._takes_values = takes_values

    @locked
    def update_many(self, X: Any, y: Any = None) -> list[Drift]:
        """Update with a list, an array or a dataframe, and return the alarms.

        The alarms and the final state are those of row-by-row updates. If any row is refused,
        none is taken.
        """
        drifts: list[Drift] = []
        try:
            for piece in self._checked(X, y):
                done = 0
                while done < len(piece.codes):
                    done += self._feed(piece, done, drifts)
        finally:
            self._forget_alarm()  # A batch returns its alarms.
        return drifts

    def _checked(self, X: Any, y: Any) -> Iterable[Slice]:
        with self._codebook:
            batch = Batch(X, y, self._codebook, self._layout.columns)
            # A long batch is encoded twice, so that it never has to be held whole.
            slices = list(batch) if batch.is_one_slice else batch
            takes_values, labelled = None, False
            for names, _, labels, _ in slices:
                takes_values = names is None
                labelled = labelled or (takes_values and y is not None and labels.max() > MISSING)
            if takes_values is not None:
                self._expect(takes_values, labelled)
            if takes_values is False:
                self._warn_of_unmet(len(batch))
        return slices

    def _feed(self, piece: Slice, start: int, drifts: list[Drift]) -> int:
        """Add rows from `start` on, for as long as the layout holds, and return how many."""
        names, (codes, labels, clocks) = piece.names, (each[start:] for each in piece[1:])
        layout, first, placed = self._layout, self._rows, codes
        if names is not None:
            self._follow_layout()
            placed = layout.place_many(names, codes[:256] if layout.pooling else codes)
            if not len(placed):
                row = zip(names, codes[0].tolist())
                present = {name: code for name, code in row if code != MISSING}
                self._place_and_add(present, float(labels[0]), float(clocks[0]))
                drifts += self._new_drift()
        if len(placed):
            drifts += self._add_many(placed, labels[: len(placed)], clocks[: len(placed)])
        return self._rows - first

    @locked
    def __getstate__(self) -> dict[str, Any]:
        return super().__getstate__()

    def _save(self) -> dict[str, Any]:
        return super()._save() | {
            "takes_values": self._takes_values,
            "codebook": to_plain(self._codebook),
            "layout": to_plain(self._layout),
        }

    def _load(self, state: dict[str, Any]) -> None:
        super()._load(state)
        self._forget_alarm()
        self._takes_values = state["takes_values"]
        self._codebook = from_plain(state["codebook"], Codebook)
        self._layout = from_plain(state["layout"], Layout)

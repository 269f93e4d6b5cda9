"""Where P(y given x) has changed, and which features are to blame."""

import functools
import itertools
import math
from collections.abc import Callable, Hashable
from typing import NamedTuple

import numpy as np

from ..numerics.arrays import Array
from ..report import Region, feature_text
from ..rows.codebook import Codebook
from ..rows.window import EXTRAS, LABEL
from . import blame
from .conditions import Condition, on_feature, round_cuts
from .findings import Expectation
from .regions import Found, Search, as_region, tally_of
from .swings import inflation
from .wording import number_text

_SEARCHED_FEATURES = 5
_WORTH_NAMING = 2.5  # Nats. A region that shows less says nothing of the place.
_CLEARLY = 3.0  # Nats.
_PLAIN_WINNER = 0.7  # Of the wealth.
_WHOLE_TABLE = 5.0  # Nats that the difference of two tables' labels must come to, beyond its price.


class Change(NamedTuple):
    """Rows that are changed from `onset` on, and the means to name what they hold."""

    rows: Array
    onset: int
    name_of: Callable[[int], Hashable]
    codebook: Codebook

    @property
    def n_after(self) -> int:
        return len(self.rows) - self.onset

    def category_of(self, column: int) -> Callable[[float], str | None]:
        return functools.partial(self.codebook.category_of, self.name_of(column))

    def conditions(self, columns: list[int]) -> list[Condition]:
        conditions = []
        for column in dict.fromkeys(columns):
            name, category_of = feature_text(self.name_of(column)), self.category_of(column)
            conditions += on_feature(name, self.rows, column, self.onset, category_of)
        return conditions


class _Survey:
    """The regions in which the labels, or the model's surprises, differ most."""

    def __init__(
        self, change: Change, model: Expectation, shares: Array, column: int | None = None
    ) -> None:
        n, labels, classes = len(change.rows), change.rows[:, LABEL], model.classes
        outcomes, self._names = _ranges(labels) if classes is None else _classes(labels, change)
        self._plain = tally_of(outcomes, change.onset)
        # Labels that flip both ways leave a region's class shares alone, but not its surprises.
        surprises, usual_classes = model.outcomes[-n:], []
        if classes is not None:
            usual = model.shares[-n:, :-1].argmax(axis=1)
            surprises = (surprises != usual).astype(int)
            for each in np.unique(usual).tolist():
                label = change.codebook.label_of(float(classes[each]))
                usual_classes.append(Condition(f"the usual class is {label}", usual == each, LABEL))
        suspects = blame.ranked(model.reliance)[:2] + blame.ranked(shares, 0)[:_SEARCHED_FEATURES]
        self.conditions = change.conditions(suspects)
        search = Search(self.conditions, n, self._plain, tally_of(surprises, change.onset))
        self.whole, self.found = search.whole, search.best(True, column)
        self._by_features = search.judging_by(self._plain)
        self._by_class = Search(usual_classes, n, self._plain)

    def visible(self, found: Found) -> Found:
        """The region, or the part of it in which the class shares themselves show the change."""
        if self._by_features.judged(found.conditions, found.rows).merit >= found.merit - 1:
            return found
        part = self._by_features.best_part(found)
        # The user's own features make the better description, unless they miss most of the change.
        usual = [
            each for each in self._by_class.narrowed(found, 1) if each.merit > 2 * part.merit + 4
        ]
        return usual[0] if usual else part

    def points_somewhere(self, clearest: Found) -> bool:
        """To a clear region, or to the model's own features, if its errors are what has changed."""
        by_shares = self._by_features.whole.merit
        is_clear = bool(clearest.conditions) and clearest.merit > max(by_shares, 0) + _CLEARLY
        return is_clear or self.whole.merit > by_shares + _CLEARLY

    def regions(self, found: list[Found]) -> tuple[Region, ...]:
        distinct = {frozenset(each.text for each in own.conditions): own for own in found}
        return tuple(as_region(each, self._plain, self._names) for each in distinct.values())


def concept_change(
    change: Change, model: Expectation, winnings: Array
) -> tuple[Array | None, tuple[Region, ...]]:
    """Each column's share of the blame, or None if only the balance moved, and the regions."""
    shares = blame.shares(change.rows, change.n_after, model, winnings)
    # Bets that won in one feature's regions say more than a search does, with its many more tries.
    winner = int(winnings.argmax()) if winnings.max(initial=0) > _PLAIN_WINNER else None
    survey = _Survey(change, model, shares, winner)
    places = np.array([each.rows for each in survey.conditions] + [survey.found[0].rows])
    if model.classes is not None and blame.fits_balance(model, change.n_after, places):
        return None, survey.regions([survey.whole])

    first, *others = (survey.visible(each) for each in survey.found)
    if first.nats < _WORTH_NAMING:
        first = survey.whole
    # A region that shows the change better than the whole space does says where it is.
    clearest = max(survey.found[0], first, key=lambda each: each.merit)
    is_placed = winner is not None and blame.is_confined(model, first.rows[change.onset :])
    if model.classes is not None and not (is_placed or survey.points_somewhere(clearest)):
        return 0 * shares, survey.regions([survey.whole])
    if where := list(dict.fromkeys(([] if winner is None else [winner]) + _columns(clearest))):
        shares = shares / 3
        shares[where] += 0.4 - 0.05 * np.arange(len(where))
    if winner is not None:
        shares[winner] = 1.01 * shares.max()
    ranks = {column: -share for column, share in enumerate(shares.tolist())}
    ordered = sorted(first.conditions, key=lambda each: ranks.get(each.column, 1))
    return shares, survey.regions([first._replace(conditions=tuple(ordered)), *others])


def _columns(found: Found) -> list[int]:
    return [each.column for each in found.conditions if each.column != LABEL]


def lasting_regions(change: Change, model: Expectation, pooled: Expectation) -> tuple[Region, ...]:
    """Those that differ by more than chance, with no alarm to vouch for them.

    `model` was fitted on earlier rows, and `pooled` on all of these. So the features alone account
    for whatever difference `pooled` expects, wherever the later rows have moved to.
    """
    width = change.rows.shape[1] - EXTRAS
    survey = _Survey(
        change, model, blame.shares(change.rows, change.n_after, model, np.zeros(width))
    )
    errors = pooled.errors(len(change.rows))
    candidates = [survey.visible(each) for each in survey.found]

    def is_lasting(found: Found) -> bool:
        price = len(found.conditions) * math.log(40 * width) + math.log(errors.shape[1] - 1 or 1)
        return _nats(errors, pooled.shares, found.rows, change.onset) > price + _WHOLE_TABLE

    lasting = list(filter(is_lasting, candidates)) or list(filter(is_lasting, [survey.whole]))
    return survey.regions(lasting)


def _nats(errors: Array, shares: Array, inside: Array, onset: int) -> float:
    """That one outcome's mean error inside a region differs across the onset."""
    is_after = np.arange(len(inside)) >= onset
    sides = (is_after - is_after[inside].mean()) * inside
    # A rare outcome's few hits understate their own variance, and a wrong model's shares may too.
    variances = np.maximum(sides**2 @ errors**2, sides**2 @ (shares * (1 - shares))) + 0.5
    squares = (sides @ errors) ** 2 / variances
    series = np.split(errors[None, :, squares.argmax()] * inside, [onset], axis=1)
    return float(squares.max() / 2 / inflation(series[0], series[1], series[1].size)[0])


def _classes(labels: Array, change: Change) -> tuple[Array, list[Hashable]]:
    codes, outcomes = np.unique(labels, return_inverse=True)
    return outcomes, [change.codebook.label_of(code) for code in codes.tolist()]


def _ranges(targets: Array) -> tuple[Array, list[Hashable]]:
    cuts = sorted(round_cuts(np.sort(targets), np.array([0.25, 0.5, 0.75])))
    texts = [number_text(cut) for cut in cuts]
    middle = [f"{low} < y <= {high}" for low, high in itertools.pairwise(texts)]
    return np.searchsorted(cuts, targets), [f"y <= {texts[0]}", *middle, f"y > {texts[-1]}"]

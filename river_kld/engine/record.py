"""The record of what is normal: how far each statistic usually swings, and how far it ever has.

All three tests take their limits from here. The record is measured on the buffered rows between
lasting changes, so no number of those can dull it. What enough rows have shown is kept beyond the
buffer and across alarms, and fades slowly.
"""

import math
from typing import NamedTuple

import numpy as np
from scipy.special import ndtri

from ..numerics import dependence
from ..numerics.arrays import Array
from ..numerics.bins import count_bins
from ..numerics.compiled import compiled
from ..rows.codes import is_number
from .state import BETS, NEVER, STEP_SCALES

_HALF_LIFE = 1 << 15  # Rows, of what is kept.
_TELLING_ROWS = 1000  # What fewer rows show is used until the next fit, and is not kept.
_BY_CHANCE = 0.1  # The share of independent columns that may seem dependent.

# Bets.
DEPENDENT = 3.7  # Standard errors. With 32 bets at ten scales, chance seldom reaches it.
_STRETCH_NATS = 30  # A bet is won or lost within so many, and slower swings are nothing to it.
_TELLING_PEAK = 6.0  # Nats beyond the log of the rows, which independent ones hardly ever reach.
_LOWEST_PEAK = 3.0  # Nats. Any bet may have gained this much.
_WEAKEST = 1e-4  # The least exponent.
_STILL_TEMPERED = 0.7  # With no exponent below this, a channel counts as independent again.
_FIRST_ROWS = 80  # Any stream's bets are believed by half at this age, and fully at five times.
# Where the order of rows matters, belief is (n / (n + this)) squared, with n the concept's age and
_YOUNG_ROWS, _HEAD_START = 300, 100  # this many rows for what earlier concepts have shown.

# Steps.
_LEVELS = np.array([0.75, 0.95])  # The usual jump is the larger that these quantiles imply.
_NORMAL_QUANTILES = ndtri((1 + _LEVELS) / 2)
_OVERLAP = 4  # Consecutive jumps share rows, so this many count as one.
_FEW_JUMPS = 5.0  # Usual jumps that are added to the limit, over the root of those counted.
_BEYOND_LARGEST = 0.26  # The margin on the largest jump, for each of `rare_size`.
# The usual jump over that of the scale below: on independent rows, and on a random walk.
_INDEPENDENT = np.array([1, 0.4] + [0.7] * (STEP_SCALES - 2))
_WANDERING = np.array([1, 2.5] + [1.4] * (STEP_SCALES - 2))
_DOUBTFUL_JUMPS = 2  # With so many counted, a series is taken to be halfway between those two.
_UNLIKE = 4.0  # The record says little of a concept that is this many times rougher.
_BURST_ROWS = 32  # Unless it has lasted for fewer rows than this.
_ROWS_FOR_ROUGHNESS, _MOST_FOR_ROUGHNESS = 12, 256  # The fewest, and the latest.
_ROUGHEST = 1e100  # So that the limits stay finite.
_SHARE_OF_TREND = 0.25  # The usual jump is at least this much of a trend's, since trends bend.

# Runs.
_SHORTEST_RUN = 8  # Rows. A briefer outage is a hiccup.
_BEYOND_LONGEST = 2  # If lengths are geometric, twice the longest of n comes once in n squared.


class Caution(NamedTuple):
    """How warily a record of bets is read."""

    power: float  # Swings are measured on this power of the scores. A low one counts losses too.
    rounds: int  # How often a tempered bet's longer stretch is allowed for in turn.
    usual_peak: float  # The past peak that is left after tempering, less the log of the rows.


# A column's obvious changes are left to the step test, so its bets can afford to be wary.
FOR_COLUMNS = Caution(0.3, 3, -1.0)
FOR_LABELS = Caution(1.0, 1, -1.5)


def age(records: Array, now: int) -> None:
    """Bring the records up to a new fit, which measures the buffered rows again."""
    kept = 0.5 ** ((now - records["aged_at"]) / _HALF_LIFE)[:, None]
    records["kept_exponents"] = 1 / np.maximum(kept / records["kept_exponents"], 1)
    records["largest_jumps"] *= kept
    records["longest_runs"] *= kept
    records["exponents"], records["aged_at"] = records["kept_exponents"], now
    records["is_dependent"] = records["exponents"].min(axis=1) < _STILL_TEMPERED


def forget_swings(records: Array, chosen: Array) -> None:
    """For channels whose swings a new forecast accounts for."""
    records["exponents"][chosen] = records["kept_exponents"][chosen] = 1
    records["largest_jumps"][chosen] = 0


def significant(n_rows: int) -> float:
    """The standard errors that show one series to be dependent. A few rows can only hint at it."""
    return min(DEPENDENT, math.log(n_rows) / 2)


def are_many(is_dependent: Array) -> bool:
    """Where many columns are dependent, the others may be too, and have yet to show it."""
    return bool(np.count_nonzero(is_dependent) > 1 + _BY_CHANCE * len(is_dependent))


def measure_bets(
    records: Array,
    weights: Array,
    outcomes: Array,
    caution: Caution,
    leading: int | None = None,
    is_kept: bool = False,
) -> None:
    """Lower the exponents of bets whose scores swing more than those of independent rows.

    `weights` is (record, outcome, bet), and `outcomes` is (record, row). A hint of dependence is
    enough in the `leading` bet, which is about to raise an alarm.
    """
    n_rows = outcomes.shape[1]
    if n_rows < 2:
        return
    shares = (count_bins(outcomes, weights.shape[1]) / n_rows).astype(np.float32)[:, None]
    log_scores = np.log(weights / (shares @ weights))
    swings = dependence.of_outcomes(np.exp(caution.power * log_scores), outcomes)
    peaks, by_chance = _peaks(log_scores, outcomes), math.log(n_rows)
    is_found = swings.significance.max(axis=1) > DEPENDENT
    is_found |= peaks.max(axis=1) > by_chance + _TELLING_PEAK
    if leading is not None:
        is_found |= swings.significance[:, leading] > significant(n_rows)

    # A bet needs about `stretch` rows to win, and more the more that it is tempered.
    stretch = _STRETCH_NATS / np.maximum(-(shares @ log_scores)[:, 0], 1e-5)
    inflation = np.ones(stretch.shape)
    for _ in range(caution.rounds):
        inflation = swings.inflation(stretch * inflation)
    excess = np.maximum(inflation, peaks / max(by_chance + caution.usual_peak, _LOWEST_PEAK))
    measured = np.where(is_found[:, None], np.maximum(1 / excess, _WEAKEST), 1)
    records["exponents"] = np.minimum(records["exponents"], measured)
    if is_kept or n_rows >= _TELLING_ROWS:
        records["kept_exponents"] = np.minimum(records["kept_exponents"], measured)
    records["is_dependent"] |= is_found


def _peaks(log_scores: Array, outcomes: Array) -> Array:
    """The most that each bet gained on any stretch, by Page's (1954) cumulative sum."""
    sums, peaks = np.zeros((2, len(outcomes), BETS), np.float32)
    _climb(log_scores, np.ascontiguousarray(outcomes, np.intp), sums, peaks)
    highest: Array = peaks
    return highest


@compiled
def _climb(log_scores: Array, outcomes: Array, sums: Array, peaks: Array) -> None:
    for group in range(len(outcomes)):
        own, highest = sums[group], peaks[group]
        for row in range(outcomes.shape[1]):
            gains = log_scores[group, outcomes[group, row]]
            for bet in range(BETS):
                own[bet] = max(own[bet] + gains[bet], np.float32(0))
                highest[bet] = max(highest[bet], own[bet])


def exponents_of(records: Array, onsets: Array, is_ordered: Array, now: int) -> Array:
    """As (record, bet). A young concept has yet to show its slow swings, and is believed less."""
    age = np.minimum(now - onsets[:, -1] + _HEAD_START, now)
    at_first = now**2 / (now**2 + _FIRST_ROWS**2) if now < 5 * _FIRST_ROWS else 1
    by_age = np.where(is_ordered, (age / (age + _YOUNG_ROWS)) ** 2, at_first)[:, None]
    exponents: Array = np.where(records["is_dependent"][:, None], records["exponents"], 1) * by_age
    return exponents


def rare_size(budget: float) -> float:
    """The standard deviations that a normal value passes only well within the budget."""
    return math.sqrt(2 * math.log(10 * budget))


class Jumps(NamedTuple):
    """What the step test has seen of some channels' rows."""

    sizes: Array  # (channel, place), padded with infinity.
    starts: Array  # The first place of each scale, and then the end.
    # The rest are (channel, scale).
    counts: Array
    firsts: Array  # How many of them came before the current concept.
    largest: Array  # Of those that lasted.
    trends: Array

    @classmethod
    def blank(cls, n_channels: int, n_rows: int) -> "Jumps":
        starts = np.append(0, np.cumsum((n_rows >> np.arange(STEP_SCALES)) + 1))
        counts, firsts = np.zeros((2, n_channels, STEP_SCALES), np.intp)
        largest, trends = np.zeros((2, n_channels, STEP_SCALES))
        sizes = np.full((n_channels, starts[-1]), np.inf)
        return cls(sizes, starts, counts, firsts, largest, trends)

    def deviations(self) -> Array:
        """The (channel, scale, level) standard deviations that the quantiles at `_LEVELS` imply."""
        ordered = np.hstack([np.sort(each) for each in np.split(self.sizes, self.starts[1:-1], 1)])
        counts = self.counts[..., None]
        places = self.starts[:-1, None] + (counts * _LEVELS).astype(np.intp)
        quantiles = ordered[np.arange(len(ordered))[:, None, None], places]
        return np.where(counts, quantiles / _NORMAL_QUANTILES, 0)

    def current_deviation(self, channel: int) -> float:
        """The same for single rows of the current concept, by their upper quartile."""
        own = np.sort(self.sizes[channel, self.firsts[channel, 0] : self.counts[channel, 0]])
        return float(own[int(len(own) * _LEVELS[0])] / _NORMAL_QUANTILES[0]) if len(own) else 0.0


def are_far_rougher(values: Array, stretches: Array) -> Array:
    """Which of a series' (concept, start and end) stretches say nothing of the last one's jumps.

    After an incident that made all values a hundred times larger, its jumps would hide any other.
    """
    usual = np.zeros(len(stretches))
    for concept, (start, end) in enumerate(stretches.tolist()):
        if end - start >= _ROWS_FOR_ROUGHNESS:
            own = values[max(start, end - _MOST_FOR_ROUGHNESS) : end]
            sizes = np.sort(np.abs(np.diff(own[is_number(own)])))
            usual[concept] = sizes[int(len(sizes) * _LEVELS[0])] if len(sizes) else 0
    is_rougher: Array = (usual > _UNLIKE * usual[-1]) & (usual[-1] > 0)
    return is_rougher


def step_limits(records: Array, jumps: Jumps, n_rows: Array, budget: float) -> Array:
    """The (channel, scale) size beyond which a jump is a step. Each channel has `n_rows`."""
    usual, counted = np.zeros(jumps.counts.shape), jumps.counts / _OVERLAP
    # Single rows have spikes, which no median follows. But counts may seldom differ at all.
    deviations = jumps.deviations()
    by_quartile, by_tail = deviations[:, 0].T
    usual[:, 0] = np.where(by_quartile, by_quartile, by_tail)
    own, roughening = jumps.counts - jumps.firsts, _roughening(jumps, usual[:, 0])
    is_unlike = roughening > _UNLIKE
    # A burst's end is still to be found, so its roughness only sets the least that a jump can be.
    may_be_burst = is_unlike & (own[:, 0] < _BURST_ROWS)
    usual[:, 0] *= np.where(may_be_burst, roughening * _error_factor(own[:, 0]), 1)
    # With little history, assume the worst that it allows: that the series wanders.
    history = np.where((is_unlike & ~may_be_burst)[:, None], own, jumps.counts) / _OVERLAP
    doubt = 1 / (1 + (history / _DOUBTFUL_JUMPS) ** 2)
    growth = _INDEPENDENT + doubt * (_WANDERING - _INDEPENDENT)
    usual[:, 1:] = deviations[:, 1:].max(axis=2)
    for scale in range(1, STEP_SCALES):
        usual[:, scale] = np.maximum(usual[:, scale], usual[:, scale - 1] * growth[:, scale])
    usual = np.maximum(usual, _SHARE_OF_TREND * np.abs(jumps.trends))

    # What was kept may be from before a trend, and so be the trend itself.
    largest = np.where(jumps.trends, 0, np.maximum(records["largest_jumps"], jumps.largest))
    records["largest_jumps"][n_rows >= _TELLING_ROWS] = largest[n_rows >= _TELLING_ROWS]
    rare = rare_size(budget)
    by_usual = usual * (rare + _FEW_JUMPS / np.sqrt(np.maximum(counted, 1)))
    by_largest = largest * max(_BEYOND_LARGEST * rare, 1)
    limits = np.maximum(by_usual, by_largest) * np.where(may_be_burst, 1, roughening)[:, None]
    return np.where(counted >= 1, limits, np.inf)


def _roughening(jumps: Jumps, usual: Array) -> Array:
    """How much rougher the current concept surely is than the rows of the record, or 1."""
    factors, n = np.ones(len(usual)), (jumps.counts - jumps.firsts)[:, 0]
    for channel in np.flatnonzero((jumps.firsts[:, 0] > 0) & (usual > 0)).tolist():
        surely = jumps.current_deviation(channel) / _error_factor(n[channel])
        if surely > usual[channel]:
            factors[channel] = surely / max(usual[channel], surely / _ROUGHEST)
    return factors


def _error_factor(n_jumps: Array) -> Array:
    """By about how much a quantile of so many jumps may be off."""
    factors: Array = 1 + 2 / np.sqrt(n_jumps + 1)
    return factors


def run_limits(records: Array, longest: Array, by_chance: Array, n_rows: int) -> Array:
    """The (channel, kind) length at which a run is a change.

    `longest` is that of the buffered rows, and `by_chance` is what independent rows would reach.
    """
    longest = np.maximum(records["longest_runs"], longest)
    if n_rows >= _TELLING_ROWS:
        records["longest_runs"] = longest
    limits: Array = np.maximum(np.ceil(_BEYOND_LONGEST * longest), by_chance)
    return limits.clip(_SHORTEST_RUN, NEVER)

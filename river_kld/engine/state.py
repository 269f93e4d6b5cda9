"""The tables that fits fill in and the compiled loop reads. docs/kld.md has their terms.

Rows are counted by each watch for itself, from 0.
"""

from typing import NamedTuple

import numpy as np

from ..numerics.arrays import Array
from ..numerics.bins import BINS, OUTCOMES
from ..numerics.records import joined, record_type
from ..rows.codes import MISSING

BETS = 32  # For each account.
NEVER = 1 << 60  # A row count.
REMEMBERED_CHANGES = 20

# The code and the outcome of a value that is not bet on: one that the calendar foretold, such as
# no calls at night, or a pair of which one is missing.
SKIPPED_CODE, SKIPPED = 2 * MISSING, OUTCOMES

GAP, STUCK, UNSEEN = RUN_KINDS = range(3)
SEEN_BYTES = 2048  # For the hashes of a column's known categories.
STEP_SCALES = 8  # Single rows, and medians of about 5, 13, 29 and up to 509 of them.
KEPT_MEDIANS = 8  # At each scale.

LAGS = 2
SPANS = (4, 16, 64, 256)  # Of a forecast's moving averages, in rows.
WEEK_HOURS = 7 * 24
SLOTS = 2 * WEEK_HOURS  # Of a cycle's profile, at most.
SPREAD_STEP = 1 / 32
CALENDAR_HOURS = 4 * WEEK_HOURS

MOST_CLASSES = 64  # Rarer ones share a last outcome with the classes not yet seen.
MOST_TERMS = 64
MOST_NODES = 63
SURPRISE_RATES = (1.0, 0.25, 0.03)  # Of the moving averages of the label's errors.
MOST_CORNERED = 10  # With more features than this, the corners of their pairs are too many.
MOST_INPUTS = 256
SCORE, CONFIDENCE = 0, 1  # The inputs that the linear model adds. The features follow them.
DERIVED_INPUTS = 2

DIRECTION_RATES = (1 / 24, 1 / 128, 1 / 640)
# The rows of `Features.motion`. There is a moving average for each rate, and then any factors.
MEMBERS, LATEST, MEANS, AVERAGES = range(4)
FACTORS = AVERAGES + len(DIRECTION_RATES)

ACCOUNT = record_type(
    wealth=("f4", BETS),  # Each bet's Shiryaev-Roberts statistic.
    stakes=("f4", BETS),  # What each bet is given for each row.
    sums=("f4", BETS),  # Of its weights, over the reference.
    caps=("f4", BETS),  # The most that a score can be, as a multiple of its weight.
    exponents=("f4", BETS),  # Below 1 where the score is tempered.
    is_tempered="?",  # Whether any is.
    rows="f8",  # In the reference.
    total="f8",  # Of the wealth.
    discount="f8",  # The share of wealth that is lost each row.
    floor="f4",  # `min_divergence`: the nats that each row of the watch must gain.
    visited_at="i8",  # The last row that was settled. A region's account sees only its own rows.
)

# How far a channel's statistics swing when nothing changes. It outlives the concept.
RECORD = record_type(
    exponents=("f4", BETS),  # The tempering that each bet's swings call for.
    is_dependent="?",  # Whether the bets have shown that the rows are not independent.
    # What is kept of rows that may have left the buffer.
    kept_exponents=("f4", BETS),
    largest_jumps=("f8", STEP_SCALES),
    longest_runs=("f8", len(RUN_KINDS)),
    aged_at="i8",  # The row up to which those three have faded.
)

CYCLE = record_type(
    period="f8",  # In rows, or in microseconds if `by_clock`.
    by_clock="?",
    slots="i8",  # Into which the period is divided. It is 0 without a cycle.
    centre="f8",  # Where in a slot its value holds, from 0 to 1.
    error="f8",  # The nats a row that its own flaws could earn on rows that it was not fitted to.
    unit="f8",
    profile=("f4", SLOTS),  # What each slot adds to the level, in units.
    spread=("i1", SLOTS),  # What it adds to the size of residuals, in `SPREAD_STEP`s of that.
)

FORECAST = record_type(
    is_used="?",  # If not, a value is its own residual.
    level="f8",
    coefficients=("f8", LAGS + len(SPANS)),
    past=("f8", LAGS + len(SPANS)),  # The lags and averages that they multiply.
    reach="f8",  # How far one residual can move the past.
    grain="f8",  # Residuals below this count as 0.
    is_smooth="?",  # Whether the numbers are a curve with no noise.
    cycle=CYCLE,
    uses_cycle="?",  # The cycle is kept, but not used, while a concept does not follow it.
    searched_at="i8",  # The row of the last search for a cycle.
    schedule=("f8", WEEK_HOURS),  # The one value that each hour of the week holds, or infinity.
    has_schedule="?",
)

STEPS = record_type(
    is_on="?",
    medians=("f8", (STEP_SCALES, KEPT_MEDIANS)),  # A ring for each scale.
    counts=("i8", STEP_SCALES),  # Of the medians since the concept began.
    trends=("f8", STEP_SCALES),  # The jump that a steady trend makes.
    limits=("f8", STEP_SCALES),  # On a jump's distance from that.
    # Once a step has been found: its scale, 1 for a rise or -1 for a fall, and its midpoint.
    scale="i8",
    side="f8",
    halfway="f8",
)

RUNS = record_type(
    lengths=("i8", len(RUN_KINDS)),
    limits=("i8", len(RUN_KINDS)),
    previous="f8",  # The last value.
    # The numbers' range is cut into equal cells, with a bit set for each that is empty.
    low="f8",
    cells_per_unit="f8",
    empty_cells="i8",
    # Numbers outside this range are absurd. They are counted even if they do not come on end.
    sane=("f8", 2),
    n_absurd="i8",
    most_absurd="i8",
    absurd_rows="i8",  # Since the first of them.
)

CHANNEL = record_type(
    account=ACCOUNT,
    weights=("f4", (OUTCOMES + 1, BETS)),  # Those of `SKIPPED` are 1.
    scores=("f4", OUTCOMES + 1),  # The normal score of each outcome.
    counts=("i2", OUTCOMES),  # Of the rows that the bins and weights were fitted on.
    bins=BINS,
    bins_repeats="?",  # Whether repeating the last value is an outcome.
    stand_in="f8",  # What a missing value stands for.
    forecast=FORECAST,
    steps=STEPS,
    runs=RUNS,
    record=RECORD,
    is_ordered="?",  # Whether the order of the rows is known to matter, to it or to other columns.
    score="f8",  # Of the latest row.
    expected="f8",  # The median that the latest value was forecast to have.
    pair=("i8", 2),  # The columns of a pair's channel.
    pair_slope="f8",  # Of the second one's score on the first one's.
    onsets=("i8", REMEMBERED_CHANGES),  # Of lasting changes. The last began the current concept.
    alarms=("i8", REMEMBERED_CHANGES),  # The rows that had been seen when each was found.
    reference_from="i8",
    bets_from="i8",  # Earlier rows of the reference earn nothing: they have had their alarm.
    due="i8",  # The row of the next fit.
)

# One column in one hour.
HOUR_SUMMARY = record_type(
    hour="i4",  # Since 1970.
    rows="i4",
    numbers="i4",  # The rows that held a number.
    mean="f8",
    deviations="f8",  # The sum of their distances from the mean.
    only_value="f8",  # The code that every row had, or infinity.
)

INPUT = record_type(
    bins=BINS,
    column="i8",
    low="f8",
    high="f8",
    regions=("i4", (OUTCOMES, 3)),  # The accounts that each bin belongs to, or -1.
    tail=("i4", OUTCOMES),  # Which side of a corner each bin is on, or -1.
    value="f8",  # Of the latest row, from 0 at `low` to 1 at `high`.
    bin="i8",
)

_CLASSES = MOST_CLASSES + 1
# A term of the linear model is a line in each bin of one input, times an effect on each class.
TERM = record_type(
    offset=("f4", OUTCOMES), slope=("f4", OUTCOMES), effects=("f4", _CLASSES), input="i8"
)
# `left` is a node's first child, or 0 in a leaf. `left_bins` has a bit set for each of its bins.
NODE = record_type(effects=("f4", _CLASSES), input="i8", left_bins="i8", left="i8", region="i8")

MODEL = record_type(
    classes=("f8", MOST_CLASSES),
    n_classes="i8",  # 0 for a numeric target.
    intercept=("f8", _CLASSES),
    noise="f8",  # The share of labels that are taken to be drawn at random.
    fitted_rows="i8",
    fitted_until="i8",
    reusable_rows="i8",  # How many of the fitted rows may join the reference.
    replayed_from="i8",  # The first row of the reference.
    trust="f8",  # A factor on the exponents, for the flaws of the model.
    origin="f8",  # A numeric target is modelled in units of `unit` from here.
    unit="f8",
    label="f8",  # The latest.
    has_memory="?",  # Whether classes come in runs, so that the forecast follows its surprises.
    memory=("f8", 2 + len(SURPRISE_RATES)),  # The weights with which it does so.
    surprises=("f8", (2, len(SURPRISE_RATES) + 1, _CLASSES)),
    relabelling="f8",  # The odds that one has begun.
    class_regions=("i4", _CLASSES),  # The account of each predicted class, or -1.
    corners=("i4", (2 * MOST_CORNERED, 2 * MOST_CORNERED)),  # That of each pair of tails.
    regions_record=RECORD,  # The whole space has the target's record.
    target=CHANNEL,  # It holds the concept's onsets, and for a numeric target, the residual.
    # The rest is the working for the latest row.
    shares=("f8", (2, _CLASSES)),  # The forecast, and the forecast after a relabelling.
    score="f8",
    confidence="f8",
    leaf="i8",
    usual="i8",  # The likeliest class.
    grouped=("f4", BETS),  # The expected share of each bet's classes.
    weights=("f4", BETS),
    members=("i2", 3 * (MOST_INPUTS + DERIVED_INPUTS) + MOST_CORNERED**2),  # Its regions.
)

WATCH = record_type(
    rows="i8",
    oldest="i8",  # No earlier row is buffered.
    due="i8",  # The row of the next fit.
    dated_rows="i8",  # Those that are in the calendar.
    total="f8",  # Of all wealth.
    budget="f8",
    is_on="?",
    has_candidate="?",  # Whether a test has passed its limit.
)

HEAD = record_type(
    features=WATCH,
    concept=WATCH,
    rows="i8",
    clock="f8",  # The latest time.
    unlabelled_run="i8",
    shares_rows="?",  # Whether labelled rows go to the features as well.
)


class Features(NamedTuple):
    """The test of P(x), or of one number."""

    history: Array  # (capacity, width): row `i` of the watch is at `i % capacity`.
    columns: Array  # Channels. There are none before the first fit.
    pairs: Array  # Channels.
    directions: Array  # Channels: one for each of `DIRECTION_RATES`, or none.
    motion: Array  # What the directions are worked out from, with a column for each column.
    seen: Array  # (column, byte)
    calendar: Array  # (column, hour), where rows have a clock. Hour `h` is at `h % CALENDAR_HOURS`.

    @classmethod
    def blank(cls, history: Array) -> "Features":
        channels, seen = np.zeros(0, CHANNEL), np.zeros((0, SEEN_BYTES), np.uint8)
        motion, calendar = np.zeros((0, 0), np.float32), np.zeros((0, CALENDAR_HOURS), HOUR_SUMMARY)
        return cls(history, channels, channels, channels, motion, seen, calendar)

    @property
    def channels(self) -> tuple[Array, Array, Array]:
        return self.columns, self.pairs, self.directions


class Concept(NamedTuple):
    """The test of P(y given x)."""

    history: Array
    model: Array  # One record, or none before the first fit.
    inputs: Array
    terms: Array
    nodes: Array
    accounts: Array  # One for each region. The first is for the whole space.

    @classmethod
    def blank(cls, history: Array) -> "Concept":
        return cls(history, *(np.zeros(0, kind) for kind in (MODEL, INPUT, TERM, NODE, ACCOUNT)))

    def copy(self) -> "Concept":
        """With its own copy of the tables that a prediction writes to."""
        return self._replace(model=joined(self.model), inputs=joined(self.inputs))


class State(NamedTuple):
    head: Array  # One record.
    features: Features
    concept: Concept

    @property
    def channels(self) -> tuple[Array, Array]:
        """Those that remember each watch's changes: the columns', and the target's."""
        return self.features.columns, self.concept.model["target"]

    def having(self, tables: Features | Concept) -> "State":
        """With other tables for one watch, and its own copy of the head."""
        if isinstance(tables, Features):
            return State(self.head.copy(), tables, self.concept)
        return State(self.head.copy(), self.features, tables)


def new_channels(count: int, start: int) -> Array:
    """Channels whose first concept begins at the watch's row `start`. They are due for a fit."""
    channels = np.zeros(count, CHANNEL)
    channels["stand_in"], channels["pair"] = MISSING, -1
    channels["runs"]["limits"], channels["steps"]["limits"] = NEVER, np.inf
    for name in ("onsets", "alarms", "reference_from", "bets_from"):
        channels[name] = start
    channels["runs"]["sane"] = -np.inf, np.inf
    channels["record"]["exponents"] = channels["record"]["kept_exponents"] = 1
    channels["weights"] = 1
    return channels

"""The records that fitting fills in and the compiled loop reads. docs/kld.md has their terms."""

from typing import Any

import numpy as np

from ..numerics.arrays import Array

Record = Any  # One element of a structured array. Writing to it writes to the array.

BETS = 32  # For each account.
OUTCOMES = 32  # The bins of a number or the commonest categories, and then these four:
STILL_ABSENT = 28  # Missing, as the last value was. A gap is one event, and its length a run.
REPEAT, ABSENT, OTHER = 29, 30, 31  # Equal to the last value; missing; any other category.
# What a column's bins hold. One that is off is not watched. Hashes are categories by the range.
OFF, NUMBERS, CATEGORIES, HASHES = range(4)
GAP, STUCK, OUTSIDE, UNSEEN = range(4)  # The kinds of run.
NEVER = 1 << 60  # A row count.

LAGS = 2
SPANS = (4, 16, 64, 256)  # Of a forecast's moving averages, in rows.
SLOTS = 336  # Of a cycle's profile, at most. That is two for each hour of a week.
HOURS = 4 * 7 * 24  # In the calendar.
SEEN_BYTES = 2048  # For the hashes of a column's known categories.
REMEMBERED_ALARMS = 20

MOST_CLASSES = 64  # Rarer ones share a last outcome with the classes not yet seen.
MOST_TERMS = 64
MOST_NODES = 63
SURPRISE_RATES = (1.0, 0.25, 0.03)
MOST_CORNERED = 10  # With more features than this, the corners of their pairs are too many.
MOST_INPUTS = 256
LEAN, CONFIDENCE = 0, 1  # The inputs that the linear model adds. The features follow them.
DERIVED_INPUTS = 2

DIRECTION_RATES = (1 / 24, 1 / 128, 1 / 640)
# The rows of `motion`. There is a moving average for each rate, and there may be no factor.
MEMBERS, LATEST, MEANS, AVERAGES = range(4)
FACTORS = AVERAGES + len(DIRECTION_RATES)

# A buffered row is its features and then these. A single value is buffered alone.
LABEL, CLOCK, POSITION = -3, -2, -1
EXTRAS = 3


def _record(**fields: Any) -> np.dtype[np.void]:
    return np.dtype(list(fields.items()), align=True)


def raw(table: Array) -> Array:
    """A view without fields. NumPy copies records field by field, which takes ten times as long."""
    return table.view(f"V{table.itemsize}")


def joined(*tables: Array) -> Array:
    """Always a copy."""
    return np.concatenate([raw(table) for table in tables]).view(tables[0].dtype)


def picked(table: Array, chosen: Array) -> Array:
    copy: Array = raw(table)[chosen].view(table.dtype)
    return copy


ACCOUNT = _record(
    wealth=("f4", BETS),
    stakes=("f4", BETS),  # What each bet is given for each row.
    sums=("f4", BETS),  # Of its weights, over the reference.
    lift=("f4", BETS),  # The most that a score can be, as a multiple of its weight.
    power=("f4", BETS),  # Below 1 where the score is tempered.
    peak=("f4", BETS),
    rows="f8",  # In the reference.
    total="f8",
    fade="f8",  # The share of wealth that is lost each row.
    toll="f4",  # About the nats that a row must gain before it counts.
    floor="f4",  # The same for each row of the watch, in its region or not: `min_divergence`.
    visited_at="i8",
    is_tempered="?",
)

FORECAST = _record(
    level="f8",
    slope="f8",
    period="f8",  # In rows, or in microseconds if `by_clock`.
    error="f8",  # Nats a row that the error in a trend or a period would earn as it grows.
    reach="f8",  # How far one residual can move the past.
    grain="f8",  # Residuals below this count as 0.
    coefficients=("f8", LAGS + len(SPANS)),
    past=("f8", LAGS + len(SPANS)),
    unit="f8",
    profile=("f4", SLOTS),  # In units.
    slots="i8",  # 0 without a cycle.
    by_clock="?",
    is_used="?",
)

BINS = _record(edges=("f8", OUTCOMES), kind="i8")

RUNS = _record(
    lengths=("i8", 4),
    limits=("i8", 4),
    previous="f8",
    low="f8",
    high="f8",
    margin="f8",  # How far beyond `low` and `high` is outside.
    jump="f8",  # The least step that leads there. Smaller ones are a wander.
)

# What is known of how a channel's rows depend on each other. It outlives the concept.
LESSONS = _record(powers=("f4", BETS), toll="f8", rows="i8", learned_at="i8", clustered_until="i8")

CHANNEL = _record(
    account=ACCOUNT,
    weights=("f4", (OUTCOMES, BETS)),
    scores=("f4", OUTCOMES),  # The normal score of each outcome.
    counts=("i2", OUTCOMES),  # Of the rows that the bins and weights were fitted on.
    bins=BINS,
    runs=RUNS,
    forecast=FORECAST,
    score="f8",  # Of the latest row.
    expected="f8",  # The median that the latest value was forecast to have.
    fill="f8",  # What a missing value stands for.
    bins_repeats="?",
    pair=("i8", 2),  # The columns of a pair's channel.
    pair_slope="f8",
    overlooked="i8",  # The onset of a change that only hindsight has shown, or 0.
    onsets=("i8", REMEMBERED_ALARMS),  # The last is the start of the current concept.
    reference_from="i8",
    due="i8",
    lessons=LESSONS,
)

INPUT = _record(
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
TERM = _record(
    offset=("f4", OUTCOMES), slope=("f4", OUTCOMES), effects=("f4", _CLASSES), input="i8"
)
NODE = _record(effects=("f4", _CLASSES), input="i8", left_bins="i8", left="i8", region="i8")

MODEL = _record(
    classes=("f8", MOST_CLASSES),
    n_classes="i8",  # 0 for a numeric target.
    intercept=("f8", _CLASSES),
    noise="f8",
    fitted_rows="i8",
    fitted_until="i8",
    unflattered_rows="i8",  # How many of the fitted rows may join the reference.
    origin="f8",  # A numeric target is modelled in units of `unit` from here.
    unit="f8",
    label="f8",  # The latest.
    memory=("f8", 2 + len(SURPRISE_RATES)),
    has_memory="?",
    relabelling="f8",  # The odds that one has begun.
    surprises=("f8", (2, len(SURPRISE_RATES) + 1, _CLASSES)),
    # For the latest row: the forecast, and the forecast after a relabelling.
    shares=("f8", (2, _CLASSES)),
    lean="f8",
    confidence="f8",
    leaf="i8",
    usual="i8",
    grouped=("f4", BETS),  # The expected share of each bet's classes.
    weights=("f4", BETS),
    class_regions=("i4", _CLASSES),
    corners=("i4", (2 * MOST_CORNERED, 2 * MOST_CORNERED)),
    members=("i2", 3 * (MOST_INPUTS + DERIVED_INPUTS) + MOST_CORNERED**2),
    local=LESSONS,  # Those of the regions. The target has those of the whole space.
    target=CHANNEL,  # It holds the concept's onsets, and for a numeric target, the residual.
)

WATCH = _record(
    rows="i8",
    oldest="i8",  # No earlier row is buffered.
    due="i8",
    dated_rows="i8",  # Those in the calendar, the last of which was at `date`.
    date="f8",
    total="f8",
    budget="f8",
    floor="f8",
    is_on="?",
    has_changed="?",
)

HEAD = _record(
    features=WATCH,
    concept=WATCH,
    rows="i8",
    clock="f8",
    unlabelled_run="i8",
    shares_rows="?",  # Whether labelled rows go to the features as well.
)

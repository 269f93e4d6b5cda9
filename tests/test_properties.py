"""The alarms depend on the rows alone, and junk never gets past the checks."""

import pickle
import random
import re
from dataclasses import dataclass

import numpy as np
from helpers import one_by_one, rng, state
from hypothesis import given, settings
from hypothesis import strategies as st

from river_kld import KLD, ClassicKLD

N = 1500
DETECTORS = st.sampled_from(
    [KLD(), KLD(300), KLD(3000, "both"), KLD(watch="features"), ClassicKLD(40, history=9)]
)
COLUMNS = {
    "normal": lambda r, n: r.normal(size=n),
    "ties": lambda r, n: r.poisson(0.5, n),
    "text": lambda r, n: r.choice(list("abcde"), n),
    "gaps": lambda r, n: np.where(r.random(n) < 0.3, np.nan, r.random(n)),
    "late": lambda r, n: np.where(np.arange(n) < r.integers(n), np.nan, r.random(n)),
    "extreme": lambda r, n: r.choice([np.inf, -np.inf, 1e308, 5e-324, 0, 1], n),
    "mixed": lambda r, n: r.choice(np.array([1.5, "one", None, True], object), n),
    "walk": lambda r, n: r.normal(size=n).cumsum(),
}


@dataclass
class Stream:
    rows: list
    labels: list
    kinds: list

    def _repr_pretty_(self, printer, _):
        printer.text(f"a stream with the columns {self.kinds}")


@st.composite
def streams(draw):
    """Rows with any mix of columns, whose labels and first feature change at some row."""
    r, at = rng(draw(st.integers(0, 1000))), draw(st.integers(200, N))
    kinds = draw(st.lists(st.sampled_from(list(COLUMNS)), max_size=4))
    signal, changed = r.normal(size=N), np.arange(N) >= at
    columns = {f"{kind}{i}": COLUMNS[kind](r, N).tolist() for i, kind in enumerate(kinds)}
    columns["signal"] = (signal + changed * draw(st.sampled_from([0, 1]))).tolist()
    target = np.where(changed, -signal, signal) + r.normal(0, 0.3, N)
    labels = draw(st.sampled_from([target > 0, np.rint(2 * target), target.round(2)])).tolist()
    unlabelled = r.random(N) < draw(st.sampled_from([0, 0.3, 1]))
    unlabelled[draw(st.sampled_from([N, N, 900])) :] = True
    rows = [dict(zip(columns, values)) for values in zip(*columns.values())]
    return Stream(rows, [None if gap else y for gap, y in zip(unlabelled, labels)], kinds)


@settings(max_examples=80)
@given(DETECTORS, streams(), st.lists(st.integers(0, N), max_size=5))
def test_batches_checkpoints_and_key_order_change_nothing(template, stream, cuts):
    rows, labels = stream.rows, stream.labels
    single, resumed, drifts = template.clone(), template.clone(), []
    expected, shuffle = one_by_one(single, rows, labels), random.Random(0).sample
    shuffled = [dict(shuffle(list(x.items()), len(x))) for x in rows]
    for start, end in zip([0, *sorted(cuts)], [*sorted(cuts), N]):
        feed = one_by_one if start % 3 == 1 else type(resumed).update_many
        drifts += feed(resumed, shuffled[start:end], labels[start:end])
        resumed = pickle.loads(pickle.dumps(resumed))
    assert drifts == expected
    assert state(resumed) == state(single)
    assert (resumed.statistic, resumed.divergence) == (single.statistic, single.divergence)
    assert all(str(drift).endswith(".") for drift in drifts)


SCALARS = st.one_of(
    st.none(),
    st.booleans(),
    st.integers(),
    st.floats(),
    st.text(max_size=3),
    st.binary(max_size=2),
    st.decimals(),
    st.fractions(),
    st.complex_numbers(),
    st.datetimes(),
    st.timedeltas(),
    st.just(10**400),
    st.builds(object),
)
KEYS = st.sampled_from(["a", "b", 0, 1, None, ("a", 1), 2.5])
JUNK = st.recursive(
    SCALARS, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner), max_leaves=5
)
OUR_ERRORS = re.compile(r"feature |y is |X has |[xXy] must be |got (a|the) |a label needs")


@settings(max_examples=400)
@given(DETECTORS, st.sampled_from([None, 0.5, {"a": 0.5, "b": 1}]), JUNK, JUNK, st.booleans())
def test_junk_gives_a_result_or_our_own_error(template, first, x, y, in_batch):
    detector, message = template.clone(), None
    if first is not None:
        detector.update(first)
    before = state(detector)
    try:
        detector.update_many([x, x], [y, y]) if in_batch else detector.update(x, y)
    except (TypeError, ValueError) as error:
        message = str(error)
    if message is None:
        assert state(detector)["state"]["rows"] == before["state"]["rows"] + 1 + in_batch
    else:
        assert OUR_ERRORS.search(message)
        assert state(detector) == before

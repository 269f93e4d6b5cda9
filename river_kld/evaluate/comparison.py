"""Several detectors over several streams and seeds."""

import collections
import functools
import itertools
import warnings
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple

from river import drift

from ..common import parameters
from ..common.hosting import checked_detector
from ..common.seeds import reseeded
from ..kld import KLD
from .learners import default_model, task_of
from .names import named
from .results import Comparison, Result
from .runs import NotApplicable, Run, needs_errors
from .scores import Score, score
from .streams import Stream, are_streams

_QUIET_SECONDS = 2
_WARM_UP = 100  # Rows.


class _Trial(NamedTuple):
    stream: Stream
    detector: Any
    model: Any
    task: str | None


class _Outcome(NamedTuple):
    score: Score
    alarms: list[int]
    predictions: int
    loss: float
    is_regression: bool
    seconds: float


def compare(
    detectors: Mapping[str, Any] | Sequence[Any],
    streams: Any,
    seeds: Iterable[int] | None = None,
    model: Any = None,
    tolerance: int = 1000,
    timer: int | None = None,
    feed: str = "auto",
    progress: bool = True,
    n_jobs: int | None = 1,
) -> Comparison:
    """Run fresh clones of detectors over streams, and score their alarms.

    Parameters
    ----------
    detectors
        Ours, River's or your own, as a list or by name.
    streams
        One stream, a list, or a dict by name. Each is `data`, `(data, changes)` or
        `(X, y, changes)`. The data is a finite dataset, a list of `(x, y)`, a dataframe, or an
        array, list or series of numbers. A dataset's own `changes` are taken as the truth.
    seeds
        A trial for each, in which every stream, detector and model that has a seed is redrawn.
    model
        It learns beside each detector and is reset at each alarm. If a detector needs errors, the
        default is a Hoeffding tree. On unlabelled rows such a detector watches each feature.
    tolerance
        How many rows after a change an alarm still counts as finding it.
    timer
        Adds a baseline that alarms every so many rows, whatever the data.
    feed
        `"errors"` gives the model's errors to the KLDs as well.
    progress
        Whether a comparison of over two seconds shows a bar on standard error.
    n_jobs
        The processes that joblib spreads the runs over, with the same results. -1 is all.

    Examples
    --------
    >>> from river import drift
    >>> from river_kld import KLD, datasets
    >>> stream = datasets.Synthetic("sine", concept_length=1000, n_concepts=3)
    >>> [row["found"] for row in compare([KLD(), drift.ADWIN()], stream).rows]
    [2, 2]
    """
    from joblib import Parallel, delayed  # Slow to import.
    from tqdm import tqdm

    parameters.one_of("feed", feed, "auto", "errors")
    parameters.whole_number("tolerance", tolerance, 0)
    seeds = _distinct(seeds)
    plan = _plan(_detectors(detectors, timer), _streams(streams), seeds, model, feed)
    runs = [delayed(_run)(each, feed, tolerance) for trials in plan.values() for each in trials]
    done = Parallel(n_jobs=n_jobs, return_as="generator")(runs)
    bar = tqdm(done, total=len(runs), unit="run", delay=_QUIET_SECONDS, disable=not progress)
    outcomes = iter(list(bar))
    results = [
        _pooled(*names, trials, list(itertools.islice(outcomes, len(trials))))
        for names, trials in plan.items()
    ]
    once = dict.fromkeys(each.stream for each in results if len(each.scores) == 1)
    if len(seeds) > 1 and once:
        warnings.warn(
            f"nothing in {', '.join(map(repr, once))} can be redrawn with another seed, so it "
            "counts as one trial for each detector that has no seed of its own",
            stacklevel=2,
        )
    return Comparison(results)


def _distinct(seeds: Any) -> list[int]:
    if seeds is None:
        return []
    if not isinstance(seeds, Iterable):
        raise TypeError(f"seeds must be None or a list such as range(10), got {seeds!r}")
    return list(dict.fromkeys(parameters.whole_number("a seed", seed, 0) for seed in seeds))


def _detectors(given: Any, timer: int | None) -> dict[str, Any]:
    if not isinstance(given, Mapping):
        given = [given] if hasattr(given, "drift_detected") else list(given)
    for each in given.values() if isinstance(given, Mapping) else given:
        checked_detector(each, False)
    detectors = named(given)
    if timer is not None:
        every = parameters.whole_number("timer", timer, 1)
        detectors[f"every {every:,} rows"] = drift.DummyDriftDetector(t_0=every)
    parameters.whole_number("the number of detectors", len(detectors), 1)
    return detectors


def _streams(given: Any) -> dict[str, Stream]:
    streams = named(given if isinstance(given, Mapping) or are_streams(given) else [given])
    parameters.whole_number("the number of streams", len(streams), 1)
    return {name: Stream.of(each) for name, each in streams.items()}


def _plan(
    detectors: dict[str, Any], streams: dict[str, Stream], seeds: list[int], model: Any, feed: str
) -> dict[tuple[str, str], list[_Trial]]:
    """With no seeds, whatever has none gets one, so that a comparison can be repeated."""
    is_model_needed = any(needs_errors(each, feed) for each in detectors.values())
    seeded, plan = functools.partial(reseeded, only_unseeded=not seeds), {}
    for stream_name, stream in streams.items():
        draws = {seed: stream.drawn_with(seed, not seeds) for seed in seeds or [0]}
        task = task_of(next(iter(draws.values())))
        learner = default_model(task) if model is None and task and is_model_needed else model
        for name, detector in detectors.items():
            trials = [
                _Trial(draw, seeded(detector, seed), seeded(learner, seed), task)
                for seed, draw in draws.items()
            ]
            is_fixed = all(a is b for a, b in zip(trials[0], (stream, detector, learner)))
            plan[stream_name, name] = trials[:1] if is_fixed else trials
    return plan


def _run(trial: _Trial, feed: str, tolerance: int) -> _Outcome | str:
    """Or why the detector does not apply."""
    start = functools.partial(Run, trial.detector, trial.model, trial.task, feed)
    run = start()
    try:
        if isinstance(trial.detector, KLD):  # Numba's start-up is no part of its time.
            collections.deque(itertools.islice(start().over(trial.stream), _WARM_UP), maxlen=0)
        collections.deque(run.over(trial.stream), maxlen=0)
    except NotApplicable as reason:
        return str(reason)
    alarms = [alarm.index for alarm in run.alarms]
    scored = score(alarms, trial.stream.changes, run.rows, tolerance)
    return _Outcome(scored, alarms, run.predictions, run.loss, run.is_regression, run.seconds)


def _pooled(stream: str, detector: str, trials: list[_Trial], outcomes: list[Any]) -> Result:
    if reasons := [each for each in outcomes if isinstance(each, str)]:
        return Result(stream, detector, Score(), None, None, 0.0, [], [], reasons[0])
    is_one_stream = all(trial.stream is trials[0].stream for trial in trials)
    if is_one_stream and all(each[:-1] == outcomes[0][:-1] for each in outcomes):
        outcomes = outcomes[:1]  # The seeds made no difference.
    scores, alarms, predictions, losses, is_regression, seconds = map(list, zip(*outcomes))
    accuracy = mae = None
    if sum(predictions):
        loss = sum(losses) / sum(predictions)
        accuracy, mae = (None, loss) if is_regression[0] else (1 - loss, None)
    total = sum(scores, Score())
    return Result(stream, detector, total, accuracy, mae, sum(seconds), alarms, scores)

"""River streams, one after another."""

import bisect
import itertools
import math
import random
from collections.abc import Iterable, Iterator, Sequence
from typing import Any

from ..common import parameters
from .base import DriftStream, change_at
from .sources import Sample, restartable


class Chain(DriftStream):
    """Any River streams in turn, with abrupt or gradual transitions.

    Near a change at row `c`, row `t` comes from the later stream with probability
    `1 / (1 + exp(-4 * (t - c) / width))`. Such a change is listed as `c - 2 * width` to
    `c + 2 * width`. A stream that runs out starts again.

    Parameters
    ----------
    streams
        River datasets, or any data that `evaluate.compare` takes. Seed any that are random.
    lengths
        The rows in each concept: one number, or one for each stream.
    width
        The width of each transition. 0 is abrupt.
    seed
        Seeds the transitions.

    Examples
    --------
    >>> from river.datasets import synth
    >>> Chain([synth.SEA(variant, seed=1) for variant in range(3)], 1000, width=50).changes
    [(900, 1100), (1900, 2100)]
    """

    def __init__(
        self,
        streams: Sequence[Any],
        lengths: int | Sequence[int],
        width: int = 0,
        seed: int = 1,
    ) -> None:
        self.streams = [restartable(stream) for stream in streams]
        each = list(lengths) if isinstance(lengths, Iterable) else [lengths] * len(self.streams)
        self.lengths = [parameters.whole_number("each of lengths", length, 1) for length in each]
        if not self.streams or len(self.lengths) != len(self.streams):
            raise ValueError(
                f"a Chain needs one or more streams and a length for each, got {len(self.streams)} "
                f"streams and {len(self.lengths)} lengths"
            )
        self.width = parameters.whole_number("width", width, 0)
        self.seed = parameters.whole_number("seed", seed, 0)
        *self._centres, n_samples = itertools.accumulate(self.lengths)
        self._describe_like(self.streams[0], n_samples)
        self.changes = [change_at(centre, 2 * width) for centre in self._centres]

    @property
    def _uses_seed(self) -> bool:
        return self.width > 0

    def __iter__(self) -> Iterator[Sample]:
        rng, sources = random.Random(self.seed), [_endless(stream) for stream in self.streams]
        for row in range(self.n_samples):
            # Logistic noise on the row number gives the sigmoid, with no exponential to overflow.
            chance = rng.random() or 0.5
            blurred = row + self.width / 4 * math.log(chance / (1 - chance))
            yield next(sources[bisect.bisect_right(self._centres, blurred)])


def _endless(stream: Iterable[Sample]) -> Iterator[Sample]:
    while True:
        is_empty = True
        for sample in stream:
            is_empty = False
            yield sample
        if is_empty:
            raise ValueError("one of the streams in a Chain has no rows")


class ACDDMPaper(Chain):
    """The streams of the ACDDM paper: six concepts, with transitions of a hundredth of a concept.

    Parameters
    ----------
    name
        `"agrawal"` (functions 2 to 7 with 5% perturbation), `"mixed"` (the labels are reversed at
        each change) or `"random_tree"` (a new tree each time).
    concept_length
        10,000 gives the paper's 60K streams, and 100,000 its 600K ones.
    seed
        Seeds the rows. The concepts are the same for every seed.
    """

    def __init__(self, name: str = "agrawal", concept_length: int = 10_000, seed: int = 1) -> None:
        self.name = parameters.one_of("name", name, "agrawal", "mixed", "random_tree")
        self.concept_length = parameters.whole_number("concept_length", concept_length, 1)
        parameters.whole_number("seed", seed, 0)
        streams = [self._concept(number, 6 * seed + number) for number in range(6)]
        super().__init__(streams, concept_length, concept_length // 100, seed)

    _uses_seed = True

    def _concept(self, number: int, seed: int) -> Any:
        from river.datasets import synth

        if self.name == "agrawal":
            return synth.Agrawal(classification_function=number + 1, seed=seed, perturbation=0.05)
        if self.name == "mixed":
            return synth.Mixed(classification_function=number % 2, seed=seed)
        return synth.RandomTree(seed_tree=number + 1, seed_sample=seed)

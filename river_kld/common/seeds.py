"""Redraws whatever has a seed: streams, detectors and models."""

import inspect
from typing import Any

import numpy as np
from river import base
from river.datasets.base import Dataset

from .models import parts_of


def reseeded(thing: Any, seed: int, only_unseeded: bool = False, path: tuple[int, ...] = ()) -> Any:
    """A copy with other seeds, or the thing itself if it has none.

    Its own `seed` becomes this one. Its parts' seeds are mixed with it, so that those that were
    equal stay equal and others stay apart: in many generators the seed also picks the concept.
    """
    if type(thing) is list and thing and isinstance(thing[0], base.Base | Dataset | list):
        parts = [reseeded(each, seed, only_unseeded, (*path, i)) for i, each in enumerate(thing)]
        return thing if all(new is old for new, old in zip(parts, thing)) else parts
    if not isinstance(thing, base.Base | Dataset):
        return thing
    settings, changed = parts_of(thing), {}
    for place, (name, old) in enumerate(settings.items()):
        if name != "seed" and not name.startswith("seed_"):
            new = reseeded(old, seed, only_unseeded, (*path, place))
        elif old is not None and only_unseeded:
            new = old
        elif name == "seed" and not path:
            changed[name] = new = seed
        else:
            key = (1, *path, place) if old is None else (0, abs(int(old)))
            new = int(np.random.SeedSequence([seed, *key]).generate_state(1)[0])
        changed |= {} if new is old else {name: new}
    if not changed or (changed.keys() == {"seed"} and not getattr(thing, "_uses_seed", True)):
        return thing
    if isinstance(thing, base.Estimator):
        return thing.clone(changed)
    kind: Any = type(thing)
    unknown = inspect.signature(kind).parameters.keys() - settings.keys()
    return thing if unknown else kind(**settings | changed)

"""What the wrappers and `evaluate` need to know of any River model."""

import inspect
from typing import Any

from river import base, compose

Keywords = frozenset[str] | None  # None stands for any.
ByMethod = dict[str, dict[str, Any]]  # The keywords to call each with.


def last_step(model: Any) -> Any:
    """The estimator at the end of a pipeline, or the model itself."""
    while isinstance(model, compose.Pipeline):
        model = list(model.steps.values())[-1]
    return model


def ask(model: Any, method: str, x: Any) -> Any:
    """Call a method of the last step that a pipeline may not pass on."""
    if isinstance(model, compose.Pipeline):
        x, model = model._transform_one(x)
        return ask(model, method, x)
    return getattr(model, method)(x)


def parts_of(model: Any) -> dict[str, Any]:
    """A pipeline's steps, or any other River object's parameters, as `clone` names them."""
    if isinstance(model, compose.Pipeline):
        return dict(model.steps)
    names = inspect.signature(type(model)).parameters
    return {name: getattr(model, name) for name in names if hasattr(model, name)}


def untrained(model: Any) -> Any:
    """A clone. River's own would keep the trained members of a vote or a bandit."""
    if type(model) in (list, tuple):
        return type(model)(map(untrained, model))
    if not isinstance(model, base.Base):
        return model
    parts = parts_of(model).items()
    return model.clone({name: untrained(part) for name, part in parts if _has_members(part)})


def _has_members(part: Any) -> bool:
    if type(part) in (list, tuple):
        return any(isinstance(each, base.Estimator) for each in part)
    return isinstance(part, base.Estimator) and any(map(_has_members, parts_of(part).values()))


def keywords_of(model: Any, method: str) -> Keywords:
    """Those that the model's method, or whatever it passes them on to, can take."""
    if not hasattr(model, method):
        return frozenset()
    if getattr(type(model), method, None) is base.Classifier.predict_one:
        return keywords_of(model, "predict_proba_one")
    signature = inspect.getfullargspec(getattr(model, method))
    own = frozenset(signature.args + signature.kwonlyargs)
    if signature.varkw is None:
        return own
    if not isinstance(model, compose.Pipeline | base.Wrapper):
        return None
    inner = model._wrapped_model if isinstance(model, base.Wrapper) else last_step(model)
    passed = keywords_of(inner, method)
    if passed is not None and isinstance(model, compose.Pipeline):
        passed = passed.union(*(keywords_of(step, method) or () for step in model.steps.values()))
    return None if passed is None else own | passed


def accepted(keywords: dict[str, Any], names: Keywords) -> dict[str, Any]:
    return keywords if names is None else {name: keywords[name] for name in names & keywords.keys()}

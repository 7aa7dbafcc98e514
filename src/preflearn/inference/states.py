"""Copying and saving the state of any sampler.

A state is a dataclass. Its fields hold arrays, numbers, text, None, or further dataclasses, named
tuples and lists of these. No array may stand in two fields, since a copy would part them.
"""

from collections.abc import Callable
from dataclasses import fields, is_dataclass
from types import NoneType, UnionType
from typing import Any, TypeVar, Union, cast, get_args, get_origin, get_type_hints

import numpy as np

StateType = TypeVar("StateType")


def copied(state: StateType) -> StateType:
    """A state that can change without changing this one. `deepcopy` is ten times slower."""
    return cast(StateType, _mapped(state, np.copy, lambda kind, parts: kind(**parts)))


def as_plain(state: Any) -> Any:
    """The state as dicts by field name, which a saved fit can hold."""
    return _mapped(state, lambda array: array, lambda _, parts: parts)


def from_plain(kind: Any, plain: Any) -> Any:
    """The state of type `kind` that `as_plain` was given."""
    if plain is None:
        return None
    if get_origin(kind) in (Union, UnionType):
        kind = next(option for option in get_args(kind) if option is not NoneType)
    if get_origin(kind) is list:
        return [from_plain(get_args(kind)[0], part) for part in plain]
    if isinstance(plain, dict):
        hints = get_type_hints(kind)
        return kind(**{name: from_plain(hints[name], part) for name, part in plain.items()})
    return plain


def _mapped(
    value: Any, on_array: Callable[[Any], Any], build: Callable[[Any, dict[str, Any]], Any]
) -> Any:
    """The value with its arrays passed through `on_array`, and its records made by `build`."""
    if isinstance(value, np.ndarray):
        return on_array(value)
    if isinstance(value, list):
        return [_mapped(part, on_array, build) for part in value]
    if is_dataclass(value):
        parts = {field.name: getattr(value, field.name) for field in fields(value)}
    elif isinstance(value, tuple):
        parts = cast(Any, value)._asdict()
    elif isinstance(value, dict):
        parts = value
    else:
        return value
    mapped = {name: _mapped(part, on_array, build) for name, part in parts.items()}
    return build(type(value), mapped)

"""Conversions of data that are made once, however many users they have."""

from collections.abc import Callable, Hashable
from functools import wraps
from typing import Concatenate, ParamSpec, TypeVar
from weakref import WeakKeyDictionary

Source = TypeVar("Source")
Options = ParamSpec("Options")
Converted = TypeVar("Converted")


def once(
    convert: Callable[Concatenate[Source, Options], Converted],
) -> Callable[Concatenate[Source, Options], Converted]:
    """Keep each result for as long as the first argument lives.

    Data never change once they are made, and nobody may change a result. Nor may a result refer to
    the first argument, which would then live for ever.
    """
    kept: WeakKeyDictionary[Source, dict[Hashable, Converted]] = WeakKeyDictionary()

    @wraps(convert)
    def converted(source: Source, /, *options: Options.args, **named: Options.kwargs) -> Converted:
        results = kept.setdefault(source, {})
        key = (options, *named.items())
        if key not in results:
            results[key] = convert(source, *options, **named)
        return results[key]

    return converted

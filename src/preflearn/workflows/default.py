"""The fit for those who name no model."""

import inspect
from typing import Any

from preflearn.data import Data, Dataset
from preflearn.errors import listed, suggestion
from preflearn.models.choice import choose_model


def fit(data: Data, individuals: bool = False, **options: Any) -> Any:
    """What the group prefers, as `preflearn fit` finds it.

    The consensus is the order that many more people like these would give, and its uncertainty is
    that of having asked these people and not others. `choose_model` says how it is found.

    Args:
        individuals: Find what each assessor prefers instead, as `preflearn recommend` does.
        options: Those of a model's `fit`, such as `seed`, `max_seconds` and `errors_by`.

    Example:
        >>> import preflearn as pf
        >>> data = pf.Rankings.from_orderings([["tea", "coffee"]] * 9 + [["coffee", "tea"]])
        >>> list(pf.fit(data, seed=1).consensus().index)
        ['tea', 'coffee']
    """
    dataset = Dataset(data)
    model, reason = choose_model(dataset, individuals=individuals)
    known = list(inspect.signature(model.fit).parameters)[1:]
    for name in options:
        if name not in known:
            raise TypeError(
                f"{reason} Its fit has no option {name!r}, only {listed(known, 20)}."
                + suggestion(name, known)
            )
    return model.fit(dataset, **options)

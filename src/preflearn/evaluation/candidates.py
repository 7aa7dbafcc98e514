"""The models that `compare` tries when it is given none."""

from collections.abc import Mapping
from typing import Any

import preflearn
from preflearn.data import Clicks, Comparisons, Preferences, Ratings
from preflearn.errors import quoted
from preflearn.models.base import Model

BASELINE = "Baseline"
_DISTANCES: tuple[str, ...] = ("footrule", "spearman", "kendall", "cayley", "hamming", "ulam")
# Past these sizes a latent ranking for each assessor takes minutes in every fold.
_MOST_MALLOWS_ITEMS, _MOST_LATENT_CELLS = 100, 100_000


def named_models(models: Any) -> dict[str, Any]:
    """A user's models, by the names that they have in the table."""
    if not isinstance(models, Mapping):
        each = [models] if isinstance(models, Model | str | type) else list(models)
        names = [repr(model) for model in each]
        repeats = [names[:i].count(name) for i, name in enumerate(names)]
        names = [f"{name} #{n + 1}" if n else name for name, n in zip(names, repeats, strict=True)]
        models = dict(zip(names, each, strict=True))
    for model in models.values():
        if isinstance(model, type) or not hasattr(model, "fit"):
            raise ValueError(f"{quoted(model)} is not a model such as preflearn.Mallows().")
    if not models or BASELINE in models:
        raise ValueError(f"models must hold at least one model, and none named {BASELINE!r}.")
    return {str(name): model for name, model in models.items()}


def suitable_models(part: Preferences, by: str) -> tuple[dict[str, Any], tuple[str, ...]]:
    """The models that suit the data and the hold-out, and notes on any that are left out."""
    models: dict[str, Any] = {}
    small = part.n_items <= _MOST_MALLOWS_ITEMS and len(
        part.assessors
    ) * part.n_items <= _MOST_LATENT_CELLS * (1 if _latent(part, by) else 100)
    if isinstance(part, Clicks | Ratings) or by == "next":
        models["Matrix factorization"] = preflearn.MatrixFactorization()
    if isinstance(part, Clicks | Ratings):
        small = small and part.n_items <= _MOST_MALLOWS_ITEMS // 2
        models |= {"Bradley-Terry": preflearn.BradleyTerry()} if small else {}
        distances = _DISTANCES[:1]
    else:
        if not isinstance(part, Comparisons):
            models["Plackett-Luce"] = preflearn.PlackettLuce()
        models["Bradley-Terry"] = preflearn.BradleyTerry()
        distances = _DISTANCES
    if small:
        models |= {f"Mallows ({name})": preflearn.Mallows(name) for name in distances}
    slow = (
        "Mallows was left out, since it is slow at this size. Name it among the models to add it."
    )
    return models, () if small else (slow,)


def _latent(part: Preferences, by: str) -> bool:
    return by == "next" or getattr(part, "unranked", "") is not None

"""The models that `compare` tries when it is given none."""

from collections.abc import Mapping
from typing import Any

import preflearn
from preflearn.data import Choices, Clicks, Comparisons, Preferences, Rankings, Ratings
from preflearn.errors import quoted
from preflearn.models.base import Model

BASELINE = "Baseline"
_DISTANCES: tuple[str, ...] = ("footrule", "spearman", "kendall")
# These hardly care how far an item moves, so latent rankings under them mix slowly.
_SLOW_DISTANCES = ("cayley", "hamming", "ulam")
_SLOW_NOTE = (
    "Mallows with the Cayley, Hamming and Ulam distances was left out: it is slow to converge on "
    "such data. To try one, name the models, as in --model mallows:distance=ulam --model mallows "
    '(in Python, models=[Mallows("ulam"), Mallows()]).'
)
# Past these sizes a latent ranking for each assessor takes minutes in every fold.
_MOST_MALLOWS_ITEMS = 100
_MOST_LATENT_RANKS = 100_000
# Past this many people times items, the mixed logit would not converge in its share of the time.
_MOST_OWN_UTILITIES = 30_000
# Each evaluation of the Mallows-Bradley-Terry likelihood sums over all subsets of the items.
_MOST_EXACT_ITEMS = 12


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
    if isinstance(part, Choices):
        return {
            "Mixed logit": preflearn.MixedLogit(),
            "Latent-class logit": preflearn.LatentClassLogit(),
            "Plain logit": preflearn.LatentClassLogit(1),
        }, ()
    models: dict[str, Any] = {}
    interactions = isinstance(part, Clicks | Ratings)
    complete = isinstance(part, Rankings) and part.unranked is None and not part.has_ties
    tabulated = complete and by != "next"
    most_items = _MOST_MALLOWS_ITEMS // 2 if interactions else _MOST_MALLOWS_ITEMS
    small = part.n_items <= most_items and (
        tabulated or part.n_assessors * part.n_items <= _MOST_LATENT_RANKS
    )
    if interactions:
        models["Item-to-item"] = preflearn.ItemToItem()
    if interactions or by == "next":
        models["Matrix factorization"] = preflearn.MatrixFactorization()
    if isinstance(part, Rankings):
        models["Plackett-Luce"] = preflearn.PlackettLuce()
    elif small or not interactions:
        models["Bradley-Terry"] = preflearn.BradleyTerry()
    if not interactions:
        models["Thurstone"] = preflearn.Thurstone()
    if tabulated and part.n_items <= _MOST_EXACT_ITEMS:
        models["Mallows-Bradley-Terry"] = preflearn.MallowsBradleyTerry()
    personal_pairs = isinstance(part, Comparisons) and not part.anonymous and by != "assessors"
    has_own_tastes = personal_pairs or isinstance(part, Rankings)
    if has_own_tastes and part.n_assessors * part.n_items <= _MOST_OWN_UTILITIES:
        models["Mixed logit"] = preflearn.MixedLogit()
    if not small:
        advice = "To try it, name it with --model mallows (in Python, models=[Mallows()])."
        return models, (f"Mallows was left out: it is slow at this size. {advice}",)
    if personal_pairs:
        models["Hierarchical Bradley-Terry"] = preflearn.HierarchicalBradleyTerry()
    distances = _DISTANCES[:1] if interactions else _DISTANCES
    if tabulated:
        distances += _SLOW_DISTANCES
    models |= {f"Mallows ({name})": preflearn.Mallows(name) for name in distances}
    return models, () if interactions or tabulated else (_SLOW_NOTE,)

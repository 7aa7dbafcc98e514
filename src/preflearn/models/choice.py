"""The model that suits some data, for those who name none."""

from typing import Any, NamedTuple

import numpy as np

import preflearn
from preflearn.data import Clicks, Comparisons, Data, Dataset, Preferences, Rankings, Ratings
from preflearn.data.orders import as_rankings
from preflearn.data.studies import as_choices, is_study, most_gave_several
from preflearn.errors import DataError
from preflearn.models.base import Model

# Each draw of the majorities' order visits every pair of items.
_MOST_FOR_MAJORITIES = 200
# Each draw of the averages sorts the items.
_MOST_FOR_AVERAGES = 20_000
# Where many items have each met less often than this, a majority says little, and scores pool the
# evidence of who met whom.
_FEWEST_MEETINGS = 5
_FEW_ITEMS = 10
# The mixed logit gives each person a utility of every item.
_MOST_FOR_A_STUDY = 300
# With more utilities than this for each product that a person turned down, the data hardly say how
# tastes vary, and the mixed logit takes many minutes to settle.
_MOST_UTILITIES_A_RIVAL = 4
# Mallows gives each assessor with incomplete data a ranking of every item, in every chain.
_MOST_LATENT_ITEMS = 500
_MOST_LATENT_RANKS = 5_000_000
# Past this, a subset says too little about a ranking of all the items.
_MOST_LATENT_SUBSET_ITEMS = 30
_TOO_LARGE = "the data are too large to give each assessor a ranking of every item"


class Choice(NamedTuple):
    """A model with its default options, and a sentence that says why it suits the data."""

    model: Any
    reason: str


def choose_model(data: Data, *, individuals: bool = False) -> Choice:
    """The model that `preflearn.fit` takes for these data, and why.

    Args:
        individuals: Whether each assessor's own preferences are wanted, as for `recommend`. Where
            this gives Mallows, `fit` may take a mixed logit that predicts hidden answers better.

    Example:
        >>> choose_model(preflearn.Rankings([[1, 2, 3], [2, 1, 3]])).model
        Majorities()
    """
    dataset = Dataset(data)
    if is_study(dataset) and (dataset.attributes or len(dataset.items) <= _MOST_FOR_A_STUDY):
        return _for_a_study(dataset, individuals)
    dataset = dataset.with_choices_ranked()
    return _choice(
        dataset, *(_for_individuals(dataset) if individuals else _for_the_group(dataset))
    )


def posterior_of_individuals(data: Data) -> Choice:
    """The model for what needs draws of each person's ranking, such as her next question."""
    dataset = Dataset(data).with_choices_ranked()
    if set(dataset.by_kind()) <= {Ratings, Clicks} and _is_large(dataset):
        raise DataError(f"Only lists can be given, by recommend: {_TOO_LARGE}.")
    return _choice(dataset, *_for_own_rankings(dataset))


def _choice(dataset: Dataset, name: str, because: str) -> Choice:
    # Long rankings by people who follow no model vary more than Plackett-Luce expects.
    options = {"robust": True} if name == "PlackettLuce" else {}
    if name == "BradleyTerry":
        named = (isinstance(part, Comparisons) and not part.anonymous for part in dataset.parts)
        options = {"limit_influence": any(named)}
    return Choice(getattr(preflearn, name)(**options), f"Chose {name}, since {because}.")


def likelihood_model(data: Data) -> type[Model]:
    """The class to try first for what needs a likelihood, such as clusters or an estimate."""
    dataset = Dataset(data).with_choices_ranked()
    n_items = len(dataset.items)
    kinds = set(dataset.by_kind())
    if kinds == {Comparisons}:
        return preflearn.BradleyTerry
    if kinds <= {Ratings, Clicks} and _is_large(dataset):
        return preflearn.MatrixFactorization
    many_subsets = n_items > _MOST_LATENT_SUBSET_ITEMS and any(map(_has_subsets, dataset.parts))
    if kinds == {Rankings} and (many_subsets or _is_large(dataset)):
        return preflearn.PlackettLuce
    return preflearn.Mallows


def _is_large(data: Dataset) -> bool:
    """Whether a ranking of every item for each assessor is too much to sample."""
    n_items = len(data.items)
    people = max(part.n_assessors for part in data.parts)
    return n_items > _MOST_LATENT_ITEMS or n_items * people > _MOST_LATENT_RANKS


def _for_a_study(data: Dataset, individuals: bool) -> Choice:
    choices = as_choices(data)
    rivals = np.median(np.bincount(choices.assessor_codes, choices.lengths - 1))
    are_few = bool(data.attributes) and len(data.items) > _MOST_UTILITIES_A_RIVAL * rivals
    if individuals or (most_gave_several(data) and not are_few):
        reason = "Chose MixedLogit, since the data are choices, and it finds each person's tastes."
        return Choice(preflearn.MixedLogit(), reason)
    reason = "Chose a plain logit, since each person made too few choices to tell her own tastes."
    return Choice(preflearn.LatentClassLogit(1), reason)


def _for_the_group(data: Dataset) -> tuple[str, str]:
    n_items = len(data.items)
    kinds = set(data.by_kind())
    if kinds == {Comparisons} or data.has_teams:
        return "BradleyTerry", "the data are comparisons"
    if kinds in ({Ratings}, {Clicks}):
        if n_items > _MOST_FOR_AVERAGES:
            return "MatrixFactorization", f"the items are too many to rank ({n_items:,})"
        return "Averages", f"the data are {kinds.pop().__name__.lower()}"
    scores = "BradleyTerry" if Comparisons in kinds else "PlackettLuce"
    subsets = any(map(_has_subsets, data.parts))
    if n_items > _MOST_FOR_MAJORITIES:
        many = f"the items are too many to count every pair ({n_items:,})"
        return (scores, many) if subsets or n_items > _MOST_FOR_AVERAGES else ("Averages", many)
    meetings = sum(map(_meetings, data.parts)) / max(n_items * (n_items - 1) / 2, 1)
    if subsets and n_items > _FEW_ITEMS and meetings < _FEWEST_MEETINGS:
        return scores, "most pairs of items met too seldom for a majority"
    return "Majorities", "the data say which of two items more people prefer"


def _for_individuals(data: Dataset) -> tuple[str, str]:
    if set(data.by_kind()) in ({Ratings}, {Clicks}):
        return "Recommender", "it tries the models for ratings and clicks, and keeps the best"
    return _for_own_rankings(data)


def _for_own_rankings(data: Dataset) -> tuple[str, str]:
    if set(data.by_kind()) == {Comparisons}:
        if all(part.counts_people for part in data.parts):
            return "BradleyTerry", "the comparisons name no assessors"
        if _is_large(data):
            return "HierarchicalBradleyTerry", _TOO_LARGE
    return "Mallows", "it gives each assessor a full ranking of their own"


def _has_subsets(part: Preferences) -> bool:
    """Whether its answers leave some items unseen."""
    if isinstance(part, Rankings):
        return part.unranked == "unseen"
    return not isinstance(part, Clicks)


def _meetings(part: Preferences) -> float:
    """How many times two items were seen in one answer."""
    if isinstance(part, Comparisons):
        return float(part.counts.sum())
    rankings = as_rankings(part)
    seen = rankings.lengths if _has_subsets(part) else (rankings.lengths > 0) * part.n_items
    return float(rankings.counts @ (seen * (seen - 1.0) / 2))

"""The fit for those who name no model."""

import inspect
import math
from typing import Any

import preflearn
from preflearn.data import Comparisons, Data, Dataset, Rankings
from preflearn.deadline import Deadline
from preflearn.errors import listed, suggestion
from preflearn.inference import Settings, seed_or_random
from preflearn.models.choice import Choice, choose_model

# The mixed logit learns how tastes go together, which takes enough people and is slow for many
# items. Its time grows with people × items, so beyond this it learns that from a sample.
_FEWEST_PEOPLE = 20
_MOST_ITEMS = 50
_MOST_UTILITIES = 20_000
_FEWEST_SAMPLED = 1000
# On its own simulated comparisons Mallows leads by 0.01 to 0.02 in log probability. With fewer than
# this, a trial's standard error is about as large.
_FEWEST_COMPARISONS = 2000
# Of the time limit, for each of the two trial fits. The real one takes many times as long.
_TRIAL_SHARE = 0.05


def fit(data: Data, individuals: bool = False, **options: Any) -> Any:
    """What the group prefers, as `preflearn fit` finds it.

    The consensus is the order that many more people like these would give, and its uncertainty is
    that of having asked these people and not others. `choose_model` says how it is found.

    Args:
        individuals: Find what each assessor prefers instead, as `preflearn recommend` does: by the
            model that best predicts some hidden answers. A note says which that was.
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
    if not (individuals and _has_a_rival(model, dataset)):
        return model.fit(dataset, **options)
    options["seed"] = seed_or_random(options.get("seed"))
    settings = Settings(**options)
    with Deadline(settings.max_seconds).applied():
        model, reason = validated_choice(dataset, settings)
        result = model.fit(dataset, **options)
    result.posterior.add_note(reason)
    return result


def validated_choice(data: Data, settings: Settings) -> Choice:
    """`choose_model` for individuals, unless a mixed logit predicts hidden answers better."""
    from preflearn.evaluation.duel import MOST_PEOPLE, duel

    dataset = Dataset(data)
    usual = choose_model(dataset, individuals=True)
    if not _has_a_rival(usual.model, dataset):
        return usual
    part = max(dataset.parts, key=len)
    n_people = dataset.people.sum()
    assert isinstance(part, Rankings | Comparisons)
    if isinstance(part, Comparisons) and dataset.size < _FEWEST_COMPARISONS:
        reason = "Chose MixedLogit, since the comparisons are too few to try it against Mallows."
        return Choice(preflearn.MixedLogit(), reason)
    seconds = _TRIAL_SHARE * settings.max_seconds
    models = usual.model, preflearn.MixedLogit()
    mallows, logit, error = duel(part, models, settings.seed, settings.threads, seconds)
    if mallows == logit:
        return usual
    found = (
        f"the log probability of a hidden answer was {logit:.3f} under MixedLogit and "
        f"{mallows:.3f} under Mallows, with a standard error of {error:.3f} for the gap"
    )
    if math.isinf(mallows - logit):
        found = f"{'Mallows' if mallows < logit else 'MixedLogit'} could not be fitted in its trial"
    # The logit has more to learn, so it gains more from the people whom the trial left out.
    allowance = 2 * error if n_people > 2 * MOST_PEOPLE else 0
    if mallows > logit + allowance:
        return Choice(usual.model, f"Chose Mallows by validation: {found}.")
    if mallows > logit:
        found += ". That is level, and MixedLogit gains more from the people who were left out"
    most = max(_MOST_UTILITIES // len(dataset.items), _FEWEST_SAMPLED)
    model = preflearn.MixedLogit(sample=most if n_people > most else None)
    return Choice(model, f"Chose MixedLogit by validation: {found}.")


def _has_a_rival(model: object, data: Dataset) -> bool:
    return (
        isinstance(model, preflearn.Mallows)
        and set(data.by_kind()) in ({Rankings}, {Comparisons})
        and len(data.items) <= _MOST_ITEMS
        and data.effective_people >= _FEWEST_PEOPLE
    )

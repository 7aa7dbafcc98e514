"""From histories to weights: choose the settings, and work the weights out within the time."""

from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from preflearn.arrays import Sparse
from preflearn.deadline import OutOfTime
from preflearn.models.recommenders.histories import Histories
from preflearn.models.recommenders.item_to_item.tuning import Search, Tuned
from preflearn.models.recommenders.item_to_item.weights import Evidence, Settings
from preflearn.models.recommenders.validation import ListValidation
from preflearn.models.recommenders.workers import Workers

if TYPE_CHECKING:
    from preflearn.models.recommenders.item_to_item.model import ItemToItem

# Of the time, choosing may take this much. The rest is for the fit to all of the data.
CHOOSING_SHARE = 0.6


@dataclass(frozen=True)
class Learned:
    """The outcome of fitting.

    Attributes:
        notes: How the settings came about.
        cells_at_start: How many cells there were when the settings were chosen.
    """

    settings: Settings
    weights: Sparse
    seed: int
    notes: tuple[str, ...]
    cells_at_start: int


def given_settings(model: "ItemToItem", histories: Histories) -> dict[str, float]:
    """The fields of `Settings` that the user gave, or that the data leave no choice in."""
    given = {name: value for name, value in asdict(model).items() if value is not None}
    if histories.moments is None:
        given.setdefault("fading", 0)
    if histories.liked.all():
        given.setdefault("liking", 0)
    return given


def tune(
    model: "ItemToItem", histories: Histories, validation: ListValidation, threads: int | None
) -> Tuned:
    given = given_settings(model, histories)
    if len(given) == len(asdict(model)):
        return Tuned(Settings(**given))
    with Workers(threads):
        return Search(validation, given, threads).run()


def tuning_notes(
    model: "ItemToItem", histories: Histories, validation: ListValidation, tuned: Tuned
) -> tuple[str, ...]:
    given = given_settings(model, histories)
    settings = asdict(tuned.settings).items()
    chosen = ", ".join(f"{name}={value:g}" for name, value in settings if name not in given)
    if not chosen:
        return ()
    if not tuned.finished:
        return (f"The time for choosing the settings ran out, so the fit used {chosen}.",)
    if tuned.gains is None:
        return (f"There are too few data for validation, so the fit used {chosen}.",)
    if tuned.settings.popularity == 1:
        return ("In validation, people's own histories gave no better lists than popularity.",)
    return (f"Settings chosen by validation: {chosen}.",)


def learn(
    histories: Histories, settings: Settings, seed: int, notes: tuple[str, ...], threads: int | None
) -> Learned:
    """If the deadline passes, what is left is popularity."""
    from scipy.sparse import csr_array

    n_cells = histories.matrix.nnz
    nothing = csr_array((histories.matrix.shape[1],) * 2, dtype=np.float32)
    if settings.popularity == 1:
        return Learned(settings, nothing, seed, notes, n_cells)
    try:
        with Workers(threads):
            weights = Evidence(histories, threads).weights(settings)
    except OutOfTime:
        late = "The time ran out, so everyone gets the popular items. Raise max_seconds."
        return Learned(replace(settings, popularity=1), nothing, seed, (late,), 0)
    return Learned(settings, weights, seed, notes, n_cells)

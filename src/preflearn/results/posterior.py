"""A model together with its data: what its draws mean, and which sampler makes them."""

from functools import cached_property
from typing import TYPE_CHECKING, Any

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.data.units import Units, units_note
from preflearn.inference import Draws, Quantity, Run, Target
from preflearn.results.individuals import Individuals
from preflearn.results.questions import with_slips

if TYPE_CHECKING:
    from preflearn.results.fit import Fit


class Posterior(Target):
    """Its draws include "consensus": ranks from 1, with the item last.

    A loaded fit makes it anew from `model` and `data`, and answers from the draws alone. So making
    it does no work: the converted data, `title` and `notes` are cached properties, and whatever
    only the chains need belongs to the sampler.
    """

    def __init__(self, model: Any, data: Dataset) -> None:
        self.model = model
        self.data = data

    @cached_property
    def title(self) -> str:
        """The model in words, with any choice that was made for the user."""
        return type(self.model).__name__

    @cached_property
    def notes(self) -> tuple[str, ...]:
        """What a user should know before trusting the answers."""
        return ()

    @property
    def units(self) -> tuple[Units, ...]:
        """The ways of belonging together that its intervals allow for."""
        return ()

    @property
    def unit_notes(self) -> tuple[str, ...]:
        return (units_note(self.units),) if self.units else ()

    def wording(self) -> dict[str, Any]:
        """What a saved fit keeps, so that its summary need not convert the data."""
        return {"title": self.title, "notes": self.notes}

    def restore_wording(self, title: str, notes: tuple[str, ...]) -> None:
        self.title = title
        self.notes = notes

    def add_note(self, note: str) -> None:
        """For what comes to light only when the sampler is made, which may be more than once."""
        if note not in self.notes:
            self.notes = (*self.notes, note)

    def quantities(self, draws: Draws) -> list[Quantity]:
        """Every item's rank and every single number. A model adds its other parameters."""
        single = [Quantity(name, values) for name, values in draws.items() if values.ndim == 2]
        return [*single, Quantity("rank", draws["consensus"], "rank", self.data.items)]

    def parameters(self, draws: Draws) -> dict[str, Array]:
        """The few numbers that a summary reports, each of shape (chain, draw)."""
        return {name: values for name, values in draws.items() if values.ndim == 2}

    def remarks(self, draws: Draws) -> tuple[str, ...]:
        """Notes that depend on the draws."""
        return ()

    def extended(self, data: Dataset) -> "Posterior":
        """The posterior of these data and more. A model may find it faster from this one."""
        posterior: Posterior = self.model.posterior(data)
        return posterior

    def take_over(self, run: Run, earlier: "Posterior", finished: Run) -> None:
        """Let a new run skip work that a converged one did on the same items and fewer data."""
        run.inherit(self.sampler, finished, self.data.growth_since(earlier.data))

    def most_probable(self, fit: "Fit", cluster: int | None) -> Array | None:
        """The ranks of the most probable consensus, if there is a better way than counting."""
        return None

    def chances_by_lead(self, draws: Draws, *, own: bool) -> Array:
        """At n + g, the chance that an answer prefers an item that leads by g places.

        That is in the answerer's `own` ranking, or else in the consensus, with a row for each
        cluster. It guides `suggest`, which for the consensus uses scores where there are any.
        """
        return with_slips(len(self.data.items), 0.1)

    def individuals(self, fit: "Fit", data: Dataset) -> Individuals:
        """The assessors of `data`, which is `self.data` itself or new data over the same items."""
        raise ValueError(
            f"{self.title} gives every assessor the same preferences. For each person's own "
            "ranking, use Mallows or HierarchicalBradleyTerry."
        )

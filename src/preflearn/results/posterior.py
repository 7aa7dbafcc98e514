"""A model together with its data: a sampler that also knows what its draws mean."""

from typing import TYPE_CHECKING, Any

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.inference import Draws, Quantity, Run, Sampler
from preflearn.results.individuals import Individuals
from preflearn.results.questions import with_slips

if TYPE_CHECKING:
    from preflearn.results.fit import Fit


class Posterior(Sampler):
    """Its draws include "consensus": ranks from 1, with the item last.

    It is rebuilt from `model` and `data` when a fit is loaded, so building it uses no randomness.

    Attributes:
        title: The model in words, with any choice that was made for the user.
        notes: What a user should know before trusting the answers.
    """

    def __init__(self, model: Any, data: Dataset, title: str, notes: tuple[str, ...] = ()) -> None:
        self.model, self.data, self.title, self.notes = model, data, title, notes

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

    def take_over(self, run: Run, earlier: "Fit") -> None:
        """Let a new run skip work that a converged fit did on the same items and fewer data."""
        run.inherit(self, earlier.run, self.data.size / earlier.data.size - 1)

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

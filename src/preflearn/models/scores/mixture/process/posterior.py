"""The posterior of the process, and what its draws mean."""

from functools import cached_property

import numpy as np

from preflearn.arrays import Array
from preflearn.data.whole_people import WHOLE_PEOPLE_NOTE, are_whole
from preflearn.inference import Draws, Quantity
from preflearn.inference.cluster_labels import overall_ranks, relabel
from preflearn.models.scores.mixture.ballots import gather
from preflearn.models.scores.mixture.luce.mixture import LuceByProfile
from preflearn.models.scores.mixture.posterior import MixturePosterior
from preflearn.models.scores.mixture.process.groups import ATOMS, group_share
from preflearn.models.scores.mixture.process.sampler import ProcessSampler
from preflearn.models.scores.mixture.process.tables import Hyperparameters
from preflearn.models.scores.mixture.process.universe import Universe, are_open_lists
from preflearn.models.scores.predictors.base import score_draws
from preflearn.models.scores.priors.gamma import GammaPrior

MEAN_VARIETY = 100.0
# A vaguer prior would let clusters be so alike that one group could pass for several.
MEAN_DEPENDENCE = 3.0


class ProcessPosterior(MixturePosterior):
    """Its draws hold the largest clusters, as "atom_scores" and so on, and the main groups."""

    @property
    def kind(self) -> str:
        return "Dirichlet-process mixture"

    @cached_property
    def title(self) -> str:
        base = "open to unlisted items" if self.is_open else self.model.prior().describe()
        return f"{self.name}, tied by a gamma process, {base}"

    @cached_property
    def is_open(self) -> bool:
        """A prior on each item's worth says that the items were known beforehand."""
        return getattr(self.model, "score_prior", None) is None and are_open_lists(self.data)

    @cached_property
    def by_profile(self) -> LuceByProfile:
        """Each person has a label, which a fraction of one cannot have."""
        electorate = gather(self.data, merge=True)
        if not are_whole(electorate.ballots.people):
            electorate = electorate.with_whole_people()
        return LuceByProfile(electorate)

    def new_sampler(self) -> ProcessSampler:
        self.check_data()
        if not are_whole(self.data.weighted_people):
            self.add_note(WHOLE_PEOPLE_NOTE)
        prior = self.model.prior()
        assert isinstance(prior, GammaPrior)
        return ProcessSampler(
            self.by_profile,
            Universe.of(self.by_profile.electorate, is_open=self.is_open),
            base=0.0 if self.is_open else prior.shape,
            priors=Hyperparameters(MEAN_VARIETY, MEAN_DEPENDENCE, float(self.model.weight_prior)),
        )

    def align(self, draws: Draws) -> Draws:
        """Add the main groups: each draw's largest atoms, as many as is most probable."""
        count = int(np.clip(_likeliest_count(draws), 1, ATOMS))
        main = np.argsort(-draws["atom_weights"], axis=2)[..., :count]
        weights = np.take_along_axis(draws["atom_weights"], main, axis=2)
        scores = np.take_along_axis(draws["atom_scores"], main[..., None], axis=2)
        groups = score_draws(scores.astype(np.float64))
        groups["weights"] = weights / weights.sum(axis=2, keepdims=True)
        if "atom_unlisted" in draws:
            groups["unlisted"] = np.take_along_axis(draws["atom_unlisted"], main, axis=2)
        return relabel(draws | groups, by_cluster=list(groups))

    def quantities(self, draws: Draws) -> list[Quantity]:
        single = [
            Quantity(name, values, "rank" if name in ("groups", "clusters") else "global")
            for name, values in draws.items()
            if values.ndim == 2
        ]
        if "atom_unlisted" in draws:
            single.append(Quantity("unlisted", overall_unlisted(draws)))
        return [*single, overall_ranks(draws, self.data.items)]

    def parameters(self, draws: Draws) -> dict[str, Array]:
        numbers = super().parameters(draws)
        if "unlisted" in draws:
            by_cluster = np.moveaxis(draws["unlisted"], 2, 0)
            numbers |= {f"unlisted[{c}]": each for c, each in enumerate(by_cluster)}
        return numbers

    def n_people(self, draws: Draws) -> float:
        """A draw that kept all its clusters shows it, which spares a loaded fit from compiling."""
        kept = float(draws["atom_members"].sum(axis=2).max())
        if kept and np.min(draws.get("clusters", 0)) <= ATOMS:
            return kept
        return self.by_profile.electorate.n_people

    def remarks(self, draws: Draws) -> tuple[str, ...]:
        count = max(_likeliest_count(draws), 1)
        people = self.n_people(draws)
        share = group_share(people)
        chance = (draws["groups"] == count).mean()
        inside = np.sort(draws["atom_members"], axis=2)[..., -count:].sum(axis=2).mean()
        outside = max(1 - inside / people, 0)
        notes = [
            f"The likeliest number of groups with at least {share:.1%} of the assessors is "
            f"{count} (probability {chance:.0%}). Weights and memberships are among these, and "
            f"leave out the {outside:.1%} in smaller clusters."
        ]
        unkept = 1 - draws["atom_members"].sum(axis=2).mean() / people
        if unkept > share:
            notes.append(
                f"Only the {ATOMS} largest clusters are kept, and every answer leaves out the "
                f"{unkept:.0%} of the assessors in others. Give clusters a number instead."
            )
        if "atom_unlisted" in draws:
            notes.append(
                "A new assessor's first choice is an item that nobody has listed yet with "
                f"probability {overall_unlisted(draws).mean():.2g}. Each group's is `unlisted`."
            )
        return tuple(notes)


def _likeliest_count(draws: Draws) -> int:
    return int(np.bincount(draws["groups"].ravel().astype(np.int64)).argmax())


def overall_unlisted(draws: Draws) -> Array:
    """The share of the unlisted items, averaged over all the clusters by their weights."""
    return np.asarray((draws["atom_weights"] * draws["atom_unlisted"]).sum(axis=2))

"""The posterior of a mixture of score models, and what its draws mean."""

from abc import abstractmethod
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset
from preflearn.data.notes import condensed
from preflearn.data.units import answer_units, named_units
from preflearn.data.whole_people import are_whole
from preflearn.errors import DataError
from preflearn.inference import Draws, Quantity, Run
from preflearn.inference.cluster_labels import (
    mixture_quantities,
    pooled_surplus,
    relabel,
    surplus_notes,
)
from preflearn.inference.mixtures import check_cluster_count
from preflearn.models.scores.connectivity import separate_groups
from preflearn.models.scores.likelihoods.likelihood import Likelihood
from preflearn.models.scores.mixture.ballots import gather
from preflearn.models.scores.mixture.individuals import MixtureIndividuals
from preflearn.models.scores.mixture.likelihood import ProfileLikelihood, TermsByProfile
from preflearn.models.scores.mixture.luce.mixture import LuceByProfile, LuceMixture
from preflearn.models.scores.mixture.luce.moves import LuceMoves
from preflearn.models.scores.mixture.moves import Moves
from preflearn.models.scores.mixture.objective import Mixture, TermMixture
from preflearn.models.scores.mixture.prior import MixturePrior
from preflearn.models.scores.mixture.sampler import MixtureSampler
from preflearn.models.scores.mixture.updating import take_over
from preflearn.models.scores.predictors.base import Predictor
from preflearn.models.scores.predictors.slopes import Slopes
from preflearn.models.scores.priors.gamma import GammaPrior
from preflearn.models.scores.terms import assessors_of_rows
from preflearn.results import Fit, Individuals, Posterior

if TYPE_CHECKING:
    from preflearn.models.scores.mixture.model import MixableModel

_NOTABLE_MODE = 0.1


class MixturePosterior(Posterior):
    """All that one assessor said comes from one cluster, which is a score model of its own.

    Clusters differ in their predictor's coefficients. They share the likelihood's other parameters,
    such as an order effect.
    """

    model: "MixableModel"

    @property
    @abstractmethod
    def kind(self) -> str:
        """The mixture in a few words."""

    @cached_property
    def predictor(self) -> Predictor:
        return self.model.predictor(self.data)

    @cached_property
    def likelihood(self) -> Likelihood:
        """That of one group, row by row."""
        return self.model.as_mixed().likelihood(self.data, merge=False)

    @cached_property
    def by_profile(self) -> ProfileLikelihood:
        return self.by_profile_of(self.data)

    def by_profile_of(self, data: Dataset) -> ProfileLikelihood:
        """For the assessors of `data`, which is `self.data` itself or new data over its items."""
        if self.model.is_plain_luce:
            return LuceByProfile(gather(data, merge=True))
        likelihood = self.likelihood
        if data is not self.data:
            # The fit's own data decide how new rows are read, as whether a tie could have been.
            both = Dataset([self.data.without_weights(), data])
            likelihood = self.model.as_mixed().likelihood(both, merge=False)
        orders_are_all = not (
            likelihood.parameters
            or self.predictor.uses_rows
            or any(isinstance(part, Comparisons) for part in data.parts)
        )
        electorate = gather(data, merge=orders_are_all)
        terms = likelihood.terms[-len(data.parts) :]
        return TermsByProfile.of(electorate, data, self.predictor, terms, likelihood.parameters)

    def check_data(self) -> None:
        self.model.check_mixable(self.data)
        if not self.by_profile.electorate.n_people:
            raise DataError("No assessor prefers any item to another, so there is nothing to fit.")

    @property
    def name(self) -> str:
        """The title without the prior."""
        details = (*self.likelihood.details, *self.predictor.details)
        return ", ".join([self.model.name, self.kind, *details])

    @cached_property
    def title(self) -> str:
        return f"{self.name}, {self.model.prior().describe()}"

    @cached_property
    def notes(self) -> tuple[str, ...]:
        notes = [*condensed(self.likelihood.notes)]
        notes += separate_groups(self.likelihood, self.data.items)
        if self._is_one_pair_each():
            notes.append(
                "Nobody compared more than one pair, so the data cannot tell groups apart."
            )
        if units := answer_units(self.data):
            notes.append(
                f"Within a cluster, all rows were counted as independent, although they belong to "
                f"{named_units(units)}. So the intervals may be too narrow."
            )
        return tuple(notes)

    def parameters(self, draws: Draws) -> dict[str, Array]:
        """The numbers that clusters share, and then those of each, such as its weight."""
        numbers = super().parameters(draws)
        del numbers["log_likelihood"]
        numbers.pop("mode", None)
        for name, values in {"weight": draws["weights"], **_item_effects(draws)}.items():
            numbers |= {f"{name}[{c}]": values[..., c] for c in range(values.shape[2])}
        return numbers

    def individuals(self, fit: Fit, data: Dataset) -> Individuals:
        by_profile = self.by_profile if data is self.data else self.by_profile_of(data)
        return MixtureIndividuals(fit, data, by_profile, self.predictor)

    def _is_one_pair_each(self) -> bool:
        each = zip(assessors_of_rows(self.data), self.likelihood.terms, strict=True)
        heard = np.concatenate([assessors[term.rows] for assessors, term in each])
        n_entries = sum(len(term.entries) for term in self.likelihood.terms)
        return bool(n_entries == 2 * np.count_nonzero(np.bincount(heard)))


class FinitePosterior(MixturePosterior):
    """A mixture with a given number of clusters."""

    @property
    def kind(self) -> str:
        return f"{self.clusters} clusters"

    @property
    def clusters(self) -> int:
        return int(self.model.clusters)

    @cached_property
    def mixture(self) -> Mixture[ProfileLikelihood]:
        self.check_data()
        prior = MixturePrior(
            clusters=self.clusters,
            cluster=self.model.joint_prior(self.data, self.predictor, parameters=()),
            shared=tuple(self.likelihood.parameters),
            weights=GammaPrior(float(self.model.weight_prior)),
        )
        if isinstance(self.by_profile, LuceByProfile):
            return LuceMixture(self.by_profile, prior)
        assert isinstance(self.by_profile, TermsByProfile)
        return TermMixture(self.by_profile, prior)

    def new_moves(self) -> Moves:
        mixture = self.mixture
        # Gibbs sweeps draw a label for each person, which a fraction of one cannot have.
        if isinstance(mixture, LuceMixture) and are_whole(mixture.electorate.ballots.people):
            return LuceMoves(mixture)
        return Moves(mixture)

    def new_sampler(self) -> MixtureSampler:
        check_cluster_count(self.clusters, self.mixture.electorate.n_people)
        return MixtureSampler(self.new_moves(), self.predictor)

    def align(self, draws: Draws) -> Draws:
        return relabel(draws, by_cluster=[name for name, each in draws.items() if each.ndim > 2])

    def remarks(self, draws: Draws) -> tuple[str, ...]:
        if "mode" not in draws:
            return surplus_notes(draws)
        # Draws from several modes together would make a real cluster look vague.
        counts = np.bincount(draws["mode"].ravel())
        commonest = draws["mode"] == counts.argmax()
        if pooled_surplus({"consensus": draws["consensus"][commonest][None]}).any():
            return surplus_notes(draws)
        return _mode_notes(counts / counts.sum())

    def take_over(self, run: Run, earlier: Posterior, finished: Run) -> None:
        super().take_over(run, earlier, finished)
        sampler, before = self.sampler, earlier.sampler
        assert isinstance(sampler, MixtureSampler)
        assert isinstance(before, MixtureSampler)
        take_over(run, sampler, finished, before, len(self.data.parts))

    def quantities(self, draws: Draws) -> list[Quantity]:
        items = self.data.items
        clusters = range(self.clusters)
        by_item = {"score": draws["scores"]}
        if isinstance(self.predictor, Slopes):
            for column, name in enumerate(self.predictor.context.columns):
                by_item[f"slope on {name}"] = draws["slopes"][:, :, :, column]
        own = [
            Quantity(f"{name} in cluster {c}", values[:, :, c], "item", items)
            for name, values in by_item.items()
            for c in clusters
        ]
        for name, values in _item_effects(draws).items():
            own.append(Quantity(name, values, "global", clusters))
        # The clusters' own figures differ between modes, whose numbers mean nothing.
        judged = {name: values for name, values in draws.items() if name != "mode"}
        return mixture_quantities(judged, items, own)


def _mode_notes(shares: Array) -> tuple[str, ...]:
    notable = [f"{share:.0%}" for share in sorted(shares, reverse=True) if share >= _NOTABLE_MODE]
    if len(notable) < 2:
        return ()
    return (
        f"There are {len(notable)} likely ways to divide the assessors, with probabilities "
        f"{', '.join(notable)}. Each cluster's figures are averaged over them.",
    )


def _item_effects(draws: Draws) -> Draws:
    """The effects of the items' covariates, of which each cluster has its own."""
    return {
        name: values
        for name, values in draws.items()
        if name.startswith("effect[") and values.ndim == 3
    }

"""The Mallows model together with its data: what the draws mean, and which sampler makes them."""

from contextlib import suppress
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Dataset, Rankings
from preflearn.data.labels import locate
from preflearn.data.whole_people import WHOLE_PEOPLE_NOTE
from preflearn.deadline import Deadline, out_of_time
from preflearn.errors import DataError
from preflearn.inference import Draws, Quantity, Sampler
from preflearn.inference.cluster_labels import mixture_quantities, relabel, surplus_notes
from preflearn.inference.mixtures import check_cluster_count
from preflearn.models.mallows.choose_sampler import (
    MarginalPlan,
    TablePlan,
    choose_sampler,
    has_table,
    is_rugged,
    seconds_to_list,
)
from preflearn.models.mallows.conversion import (
    Contradiction,
    has_stated_comparisons,
    profiles_of,
    tie_notes,
)
from preflearn.models.mallows.individuals import MallowsIndividuals
from preflearn.models.mallows.likelihood.mistakes import (
    KINDS,
    MistakeModel,
    mistake_probabilities,
)
from preflearn.models.mallows.new_assessor import around_consensus
from preflearn.models.mallows.parameters import Options, some_parameters
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers.guess import GuessSampler
from preflearn.models.mallows.samplers.latent.sampler import LatentSampler
from preflearn.models.mallows.samplers.marginal.sampler import MarginalSampler
from preflearn.models.mallows.samplers.rugged.sampler import RuggedSampler
from preflearn.models.mallows.samplers.shortlist.likelihood import Unlistable
from preflearn.models.mallows.samplers.shortlist.sampler import ShortlistSampler
from preflearn.models.mallows.samplers.table.sampler import TableSampler
from preflearn.permutations.distances import distance_code
from preflearn.permutations.partition import agreement
from preflearn.results import Fit, Individuals, Posterior
from preflearn.results.questions import with_slips
from preflearn.results.ranks import ranks_of_order
from preflearn.stopping import PROMPT_SECONDS, unhurried

if TYPE_CHECKING:
    from preflearn.models.mallows.model import Mallows

_DRAWS_FOR_MISTAKES = 200


def distance_in_words(distance: str) -> str:
    """All but the footrule are named after people."""
    return f"the {distance if distance == 'footrule' else distance.capitalize()} distance"


class MallowsPosterior(Posterior):
    """Its draws are "consensus" and "alpha", then those of mistakes and of mixtures, if any."""

    model: "Mallows"
    # Of the data and the prior ranking, once they have all been converted.
    _converted: Profiles | None = None

    @cached_property
    def title(self) -> str:
        title = f"Mallows model with {distance_in_words(self.model.distance)}"
        if self.model.clusters > 1:
            title += f", {self.model.clusters} clusters"
        if self.mistake_model == "bernoulli":
            title += ", Bernoulli mistakes"
        elif self.mistake_model == "logistic":
            title += ", logistic mistakes"
        return title

    @cached_property
    def notes(self) -> tuple[str, ...]:
        notes = tie_notes(self.data)
        if self.model.mistakes == "auto" and self._contradiction is not None:
            notes += (f"{self._contradiction} So comparisons are taken to have random mistakes.",)
        return notes

    @cached_property
    def mistake_model(self) -> str:
        """The model's `mistakes`, with "auto" settled by the data."""
        asked = self.model.mistakes
        if asked not in ("auto", "none"):
            if not has_stated_comparisons(self.data):
                raise DataError(f'mistakes="{asked}" is about comparisons, and the data have none.')
            return asked
        if self._contradiction is None:
            self.model.refuse_idle("theta_prior", 'on these data without mistakes="bernoulli"')
            return "none"
        if asked == "none":
            advice = 'To allow for mistakes, use mistakes="bernoulli" or "logistic".'
            raise DataError(f"{self._contradiction} {advice}")
        return "bernoulli"

    @cached_property
    def options(self) -> Options:
        model = self.model
        first, second = model.beta_rates if model.mistakes == "logistic" else model.theta_prior
        return Options(
            n_items=len(self.data.items),
            distance=distance_code(model.distance),
            clusters=model.clusters,
            mistakes=MistakeModel(KINDS[self.mistake_model], (float(first), float(second))),
            alpha=model.alpha,
            alpha_shape=model.alpha_shape,
            alpha_rate=model.alpha_rate,
            weight_prior=float(model.weight_prior),
        )

    @cached_property
    def profiles(self) -> Profiles:
        """Those that the posterior rests on, one for each assessor who says anything."""
        with unhurried():
            profiles = self._profiles_in_time().informative()
        check_cluster_count(self.model.clusters, profiles.n_people)
        return profiles

    def new_sampler(self) -> Sampler[Any]:
        """A shortlist if one can be made, or else chains; a stand-in if the time runs out."""
        found = self._profiles_in_time()
        if out_of_time():
            return GuessSampler(found, self.options)
        if seconds := seconds_to_list(self.profiles, self.options):
            with suppress(Unlistable):
                return ShortlistSampler(self.profiles.merged(), self.options, seconds)
        return self.new_chain_sampler()

    def new_chain_sampler(self) -> Sampler[Any]:
        """That of `choose_sampler` or, if the time runs out on the way, a stand-in."""
        options = self.options
        profiles = self.profiles
        if out_of_time():
            return GuessSampler(profiles, options)
        plan = None if is_rugged(profiles, options) else choose_sampler(profiles, options)
        sampler: Sampler[Any]
        if out_of_time():
            return GuessSampler(profiles, options)
        if plan is None:
            sampler = RuggedSampler(profiles.merged(), options)
        elif isinstance(plan, TablePlan):
            sampler = TableSampler(profiles, options)
        elif isinstance(plan, MarginalPlan):
            sampler = MarginalSampler(profiles.merged(), options, plan.marginal)
        else:
            merged = profiles.merged()
            sampler = LatentSampler(merged, options, plan.moves)
            if merged.needs_rounding(even_complete=options.clusters > 1):
                self.add_note(WHOLE_PEOPLE_NOTE)
        return GuessSampler(profiles, options) if out_of_time() else sampler

    def align(self, draws: Draws) -> Draws:
        if self.model.clusters == 1:
            return draws
        return relabel(draws, ("consensus", "alpha", "weights"))

    def quantities(self, draws: Draws) -> list[Quantity]:
        if self.model.clusters == 1:
            return super().quantities(draws)
        alpha = Quantity("alpha", draws["alpha"], "global", range(self.model.clusters))
        return mixture_quantities(draws, self.data.items, [alpha])

    def remarks(self, draws: Draws) -> tuple[str, ...]:
        return () if self.model.clusters == 1 else surplus_notes(draws)

    def parameters(self, draws: Draws) -> dict[str, Array]:
        alpha = draws["alpha"]
        agreements = agreement(len(self.data.items), alpha, distance_code(self.model.distance))
        found = {"alpha": alpha, "agreement": agreements}
        if self.model.clusters > 1:
            found = {
                f"{name}[{cluster}]": values[..., cluster]
                for name, values in found.items()
                for cluster in range(self.model.clusters)
            }
        return found | {name: draws[name] for name in ("theta", "beta0", "beta1") if name in draws}

    def most_probable(self, fit: Fit, cluster: int | None) -> Array | None:
        """For one group, the consensus nearest to the data is the best at every α.

        That holds where the table does, and for complete rankings under any distance.
        """
        with unhurried(), Deadline(np.inf if fit.converged else PROMPT_SECONDS / 3).applied():
            order = self._nearest_order(fit)
            return None if order is None or out_of_time() else ranks_of_order(order)

    def chances_by_lead(self, draws: Draws, *, own: bool) -> Array:
        n = len(self.data.items)
        values = some_parameters(draws, _DRAWS_FOR_MISTAKES).mistakes
        personal = with_slips(n, mistake_probabilities(self.options.mistakes.kind, values, n))
        if own:
            return personal
        return around_consensus(personal, draws["alpha"], self.options.distance)

    def individuals(self, fit: Fit, data: Dataset) -> Individuals:
        return MallowsIndividuals(fit, self.options, data, self.profiles_in(data))

    def profiles_in(self, data: Dataset) -> Profiles:
        """That of every assessor in `data`, under this posterior's mistake model."""
        mistakes = self.mistake_model != "none"
        with unhurried():
            if data is self.data and self.model.prior_ranking is None:
                return self._profiles_in_time().merged()
            try:
                return profiles_of(data, mistakes=mistakes).merged()
            except Contradiction as error:
                if mistakes:
                    raise
                advice = 'To allow for that, fit with mistakes="bernoulli".'
                raise DataError(f"{error} {advice}") from None

    def _nearest_order(self, fit: Fit) -> Array | None:
        if self.model.clusters > 1:
            return None
        profiles = self._profiles_in_time()
        if not (has_table(profiles, self.options.distance) or profiles.complete.all()):
            return None
        sampler = self.sampler
        if isinstance(sampler, TableSampler):
            return sampler.best_order(np.argsort(fit.draws["consensus"][:, -1]))
        if isinstance(sampler, RuggedSampler):
            return sampler.best_order(fit.draws["consensus"])
        if isinstance(sampler, MarginalSampler):
            return sampler.best_order(fit.settings.seed, fit.settings.threads)
        return None

    @cached_property
    def _contradiction(self) -> str | None:
        """How someone's answers fit no one ranking, if mistakes in comparisons could be why."""
        if has_stated_comparisons(self.data):
            try:
                with unhurried():
                    self._converted = self._profiles_with_prior(mistakes=False)
            except Contradiction as error:
                return str(error)
        return None

    def _profiles_in_time(self) -> Profiles:
        """Of all the assessors or, when the time is out, of the first."""
        mistakes = self.mistake_model != "none"
        if self._converted is not None:
            return self._converted
        profiles = self._profiles_with_prior(mistakes=mistakes)
        if not out_of_time():
            self._converted = profiles
        return profiles

    def _profiles_with_prior(self, *, mistakes: bool) -> Profiles:
        """The conjugate prior is further assessors. They have not seen the items that it omits."""
        prior = self.model.prior_ranking
        if prior is None:
            return profiles_of(self.data, mistakes=mistakes)
        items = self.data.items[locate(self.data.items, prior)]
        ranks = pd.DataFrame([list(prior.values())], columns=items)
        try:
            imagined = Rankings(ranks, "unseen", [self.model.prior_strength])
            both = Dataset([self.data.without_weights(), imagined])
        except DataError as error:
            raise DataError(f"prior_ranking cannot be used. {error}") from None
        people = np.append(self.data.weighted_people, self.model.prior_strength)
        return profiles_of(both, mistakes=mistakes, people=people)

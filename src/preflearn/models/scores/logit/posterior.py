"""The mixed logit's posterior for one data set."""

from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset, Rankings
from preflearn.data.gaps import lost_positions
from preflearn.data.whole_people import WHOLE_PEOPLE_NOTE, are_whole
from preflearn.deadline import out_of_time
from preflearn.errors import DataError, counted
from preflearn.inference import Draws, Quantity
from preflearn.limits import check_limit, check_memory
from preflearn.models.scores.logit.basis import Basis
from preflearn.models.scores.logit.draws import Recorder
from preflearn.models.scores.logit.newcomers import Newcomers
from preflearn.models.scores.logit.panels import Responses
from preflearn.models.scores.logit.prior import FIXED_SD, PopulationPrior
from preflearn.models.scores.logit.sampler import LogitSampler
from preflearn.models.scores.predictors.covariates import Context
from preflearn.models.scores.predictors.slopes import Slopes
from preflearn.models.scores.terms import lost_positions_note
from preflearn.results import Posterior

if TYPE_CHECKING:
    from preflearn.models.scores.logit.model import MixedLogit

MAX_ITEMS = 1000
USUAL_FACTORS = 10
# Unless people meet the same item again this often, their tastes cannot be told from chance.
_LEAST_SHARE_MET_AGAIN = 0.05
_UTILITY_BYTES = 200


class LogitPosterior(Posterior):
    """Its draws are those of `Recorder`."""

    model: "MixedLogit"

    @cached_property
    def title(self) -> str:
        words = [f"{self.model.name} over {'attributes' if self.data.attributes else 'items'}"]
        words.append(f"tastes related by {counted(self.n_factors, 'factor')}")
        return ", ".join([*words, *(() if self.predictor is None else self.predictor.details)])

    @cached_property
    def notes(self) -> tuple[str, ...]:
        notes = []
        if not self._learns_sds:
            notes.append(
                "People hardly ever met an item twice, so their own tastes cannot be told from "
                "chance. The part of a utility that the factors leave was given the sd "
                f"{FIXED_SD:g}."
            )
        parts = self.data.parts
        pairs = [part for part in parts if isinstance(part, Comparisons)]
        if ties := sum(int(part.counts[part.ties].sum()) for part in pairs):
            notes.append(f"{counted(ties, 'tied comparison')} left the order of two items open.")
        if lost := sum(lost_positions(part) for part in parts if isinstance(part, Rankings)):
            notes.append(lost_positions_note(lost))
        if not are_whole(self.data.weighted_people):
            notes.append(WHOLE_PEOPLE_NOTE)
        if (most := self.model.sample) and most < self.data.weighted_people.sum():
            notes.append(
                f"The group's tastes were learned from {most:,} people, drawn at random. Everyone "
                "has answers of her own."
            )
        return tuple(notes)

    @cached_property
    def predictor(self) -> Slopes | None:
        """That of the means, if they depend on the assessors' covariates."""
        if not self.model.assessor_covariates:
            return None
        return Slopes(len(self.data.items), Context.of(self.data, self.model.assessor_covariates))

    @cached_property
    def basis(self) -> Basis:
        advice = "MatrixFactorization takes any number of items."
        check_limit("utilities for each person", len(self.data.items), MAX_ITEMS, advice)
        return Basis.of(self.data)

    @property
    def n_factors(self) -> int:
        n_items, n_shifts = self.basis.shifts.shape
        n_free = n_items - n_shifts
        if self.model.factors is not None:
            return min(self.model.factors, n_free)
        # With a factor for each utility, they could stand in for the sds that are fixed.
        return min(USUAL_FACTORS, n_free if self._learns_sds else n_free // 2)

    def covariates_of(self, data: Dataset) -> Array:
        """A row for each assessor: a one, and then any covariates in standard units."""
        ones = np.ones((len(data.assessors), 1))
        if self.predictor is None:
            return ones
        return np.hstack([ones, self.predictor.own_conditions(data)])

    def responses_of(self, data: Dataset) -> Responses:
        return Responses.of(data, self.basis, self.covariates_of(data))

    def log_predictive(self, newcomers: Newcomers, data: Dataset) -> Array:
        """The log probability of each row of one part of `Rankings`, as that of a new person."""
        (part,) = data.parts
        assert isinstance(part, Rankings)
        if lost_positions(part):
            raise NotImplementedError("MixedLogit gives no probability to positions with gaps.")
        apart = part.replace(
            assessors=pd.RangeIndex(len(part)),
            assessor_codes=np.arange(len(part), dtype=np.int32),
            counts=np.ones(len(part), dtype=np.int64),
        )
        responses = self.responses_of(Dataset(apart, data.items))
        logs = np.empty(responses.electorate.n_profiles)
        for panel in responses.panels(np.arange(len(logs))):
            total = np.full(len(panel), -np.inf)
            count = 0
            for own in newcomers.standard_draws(panel.covariates):
                total = np.logaddexp(total, panel.standing(own).values)
                count += 1
            logs[panel.profiles] = total - np.log(count)
        return np.asarray(logs[responses.electorate.profiles])

    def new_sampler(self) -> LogitSampler:
        most = self.model.sample or np.inf
        n_utilities = len(self.data.items) * min(self.data.weighted_people.sum(), most)
        advice = "Give the model a smaller sample."
        check_memory("Utilities for each assessor", _UTILITY_BYTES * n_utilities, advice)
        responses = self.responses
        everyone = responses.everyone()
        if not len(everyone):
            raise DataError("The data prefer no item to another, so there is nothing to fit.")
        if len(everyone) > most:
            # The sample is part of the posterior, so it must not change with the seed.
            everyone = np.sort(np.random.default_rng(0).choice(everyone, int(most), replace=False))
        prior = PopulationPrior.of(len(responses.covariates) - 1, self.n_factors, self._learns_sds)
        context = None if self.predictor is None else self.predictor.context
        panels = []
        for panel in responses.panels(everyone):
            panels.append(panel)
            if out_of_time():
                break
        return LogitSampler(panels, prior, Recorder(self.basis, context))

    def quantities(self, draws: Draws) -> list[Quantity]:
        items = self.data.items
        quantities = [
            Quantity("mean", draws["means"], "item", items),
            Quantity("spread", draws["spreads"], "item", items),
        ]
        if not self.data.attributes:
            quantities += super().quantities(draws)
        for number, name in enumerate(self.predictor.context.columns if self.predictor else ()):
            slopes = draws["slopes"][:, :, number]
            quantities.append(Quantity(f"slope on {name}", slopes, "item", items))
        return quantities

    @cached_property
    def responses(self) -> Responses:
        if any(isinstance(part, Comparisons) and part.counts_people for part in self.data.parts):
            raise DataError(
                "MixedLogit needs to know who made each comparison: add the column 'assessor', or "
                "use BradleyTerry."
            )
        return self.responses_of(self.data)

    @property
    def own_responses(self) -> Responses:
        """For answers about each person, of which her weight says nothing, even if it is zero."""
        if not self.data.has_weights:
            return self.responses
        return self.responses_of(self.data.without_weights())

    @cached_property
    def _learns_sds(self) -> bool:
        """Over attributes one choice each is enough, since the alternatives differ in amounts."""
        if self.data.attributes:
            return True
        derived = all(isinstance(part, Comparisons) and part.derived for part in self.data.parts)
        return self.responses.share_met_again >= _LEAST_SHARE_MET_AGAIN and not derived

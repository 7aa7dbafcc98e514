"""The answers that only a Mallows posterior gives."""

from functools import cached_property

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled.random import new_stream
from preflearn.data import Comparisons, Rankings
from preflearn.deadline import out_of_time
from preflearn.inference.mixtures import mix
from preflearn.models.mallows.conversion import profiles_of
from preflearn.models.mallows.individuals import MallowsIndividuals, seconds_to_answer
from preflearn.models.mallows.parameters import some_parameters
from preflearn.models.mallows.posterior import MallowsPosterior
from preflearn.models.mallows.profile_likelihood import ROUGH, Annealing, ProfileLikelihood
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers.latent.sampler import LatentSampler
from preflearn.models.mallows.samplers.rugged.sampler import RuggedSampler
from preflearn.permutations.partition import mean_distance
from preflearn.results import Fit, Individuals
from preflearn.stopping import PROMPT_SECONDS, affordable, unhurried

_PAIRS_AT_ONCE = 512
# The draws at which likelihoods are worked out: few if estimated, and else by the data's size.
_ESTIMATED_DRAWS = 24
_FEWEST_EXACT_DRAWS = 50
_MOST_EXACT_DRAWS = 400
_RANKS_IN_ALL_DRAWS = 10_000_000
_DRAWS_OF_DISTANCE = 60
_LOG_RATE_STEP = 1e-5


class MallowsFit(Fit):
    """The posterior of a Mallows model."""

    posterior: MallowsPosterior

    def mistakes(self) -> pd.DataFrame:
        """The comparisons, with the `probability` that each contradicts its assessor's own ranking.

        The likeliest mistakes come first. The index is the position of the row in its table.
        """
        if self.posterior.mistake_model == "none":
            raise ValueError(
                'This fit has no mistakes. Fit with mistakes="bernoulli" or "logistic".'
            )
        tables = [
            self._mistakes_in(number, part)
            for number, part in enumerate(self.data.parts)
            if isinstance(part, Comparisons) and not part.derived
        ]
        return pd.concat(tables).sort_values("probability", ascending=False, kind="stable")

    def pair_probabilities(self, a: Array, b: Array, assessors: Array | None = None) -> Array:
        """The probability that a fresh answer puts item `a` above item `b`, mistakes included.

        All three are positions, in `items` and in `assessors`; -1 or None is a new person.
        """
        a = np.asarray(a)
        b = np.asarray(b)
        who = np.full(len(a), -1) if assessors is None else np.asarray(assessors)
        by_lead = self.posterior.chances_by_lead(self.run.draws, own=True)
        chances = np.empty(len(a))
        known = who >= 0
        if known.any():
            chances[known] = _mean_by_lead(
                self.individuals, who[known], a[known], b[known], by_lead
            )
        new = ~known
        if new.any():
            her = np.zeros_like(who[new])
            chances[new] = _mean_by_lead(self._stranger, her, a[new], b[new], by_lead)
        return chances

    def log_predictive(self, new_data: Rankings) -> Array:
        """The log probability of each row, as the answer of a new person."""
        rows = np.arange(len(new_data), dtype=np.int32)
        strangers = new_data.replace(
            anonymous=True, assessor_codes=rows, assessors=pd.RangeIndex(len(rows))
        )
        with unhurried():
            profiles = profiles_of(self.over_items(strangers), mistakes=False).merged()
        by_draw = self._log_likelihoods(profiles)
        means = np.logaddexp.reduce(by_draw) - np.log(len(by_draw))
        return np.asarray(means[profiles.of_assessor])

    def pointwise_log_likelihood(self) -> tuple[Array, Array]:
        """Each distinct assessor's log-likelihood (columns) in some draws, and her count."""
        profiles = self.posterior.profiles.merged()
        return self._log_likelihoods(profiles), profiles.people

    def within_distance(self) -> Array:
        """Draws of the total distance of the assessors' own rankings from their consensus."""
        if "within_distance" in self.draws:
            return np.asarray(self.draws["within_distance"].ravel())
        with unhurried():
            sampler = self.posterior.new_chain_sampler()
            summed_out = isinstance(sampler, RuggedSampler) and not sampler.moves.own.size
            if summed_out or not isinstance(sampler, LatentSampler | RuggedSampler):
                return self._expected_distances()
            start = some_parameters(self.run.draws, 1).at(0)
            stream = new_stream(self.settings.seed)
            return sampler.total_distances(stream, start, self.run.thin, seconds_to_answer(self))

    def _mistakes_in(self, number: int, part: Comparisons) -> pd.DataFrame:
        rows = np.flatnonzero(~part.ties & (part.row_weights > 0))
        who = self.data.assessor_codes(number)[part.assessor_codes[rows]]
        items = self.data.item_codes(part)
        winners = items[part.winners[rows]]
        losers = items[part.losers[rows]]
        is_behind = np.arange(-len(self.items), len(self.items)) < 0
        columns = {
            "assessor": self.assessors[who],
            "winner": self.items[winners],
            "loser": self.items[losers],
            "probability": _mean_by_lead(self.individuals, who, winners, losers, is_behind),
        }
        return pd.DataFrame(columns, index=rows)

    @cached_property
    def _stranger(self) -> Individuals:
        blank = Profiles.blank(len(self.items))
        return MallowsIndividuals(self, self.posterior.options, self.data, blank)

    def _expected_distances(self) -> Array:
        """Each is E[d] less the slope of the exact log-likelihood in the rate."""
        profiles = self.posterior.profiles.merged()
        options = self.posterior.options
        likelihood = ProfileLikelihood(profiles, options)
        seconds_each = 2 * likelihood.seconds(ROUGH)
        count = affordable(_DRAWS_OF_DISTANCE, seconds_each, seconds_to_answer(self))
        stream = new_stream(0)
        totals = []
        for at in some_parameters(self.run.draws, count).each():
            here = likelihood.by_cluster(stream, at, ROUGH)
            beside = at._replace(log_rates=at.log_rates + _LOG_RATE_STEP)
            rise = likelihood.by_cluster(stream, beside, ROUGH) - here
            slopes = rise / _LOG_RATE_STEP / np.exp(at.log_rates)[:, None]
            means = [[mean_distance(options.dispersion.table, each)] for each in at.log_rates]
            expected = (mix(here, at.log_weights).memberships * (means - slopes)).sum(axis=0)
            totals.append(expected @ profiles.people)
        return np.array(totals)

    def _log_likelihoods(self, profiles: Profiles) -> Array:
        """Draws by profiles. There are fewer draws if the fit is unconverged or the time is out."""
        with unhurried():
            likelihood = ProfileLikelihood(profiles, self.posterior.options)
        wanted = _ESTIMATED_DRAWS
        if likelihood.marginal is not None:
            by_size = _RANKS_IN_ALL_DRAWS // profiles.blocks.size
            wanted = min(max(by_size, _FEWEST_EXACT_DRAWS), _MOST_EXACT_DRAWS)
        seconds = seconds_to_answer(self)
        effort = _within(seconds, likelihood)
        count = affordable(wanted, likelihood.seconds(effort), seconds)
        draws = some_parameters(self.run.draws, count).each()
        stream = new_stream(self.settings.seed)
        found = []
        for at in draws:
            values = likelihood.mixed(stream, at, effort).log_likelihoods
            if out_of_time():
                break
            found.append(values)
        if not found:
            with unhurried():
                effort = _within(PROMPT_SECONDS / 3, likelihood)
                found.append(likelihood.mixed(stream, draws[0], effort).log_likelihoods)
        return np.array(found)


def _within(seconds: float, likelihood: ProfileLikelihood) -> Annealing:
    """The usual effort or, if one estimate would take longer than `seconds`, as much as fits."""
    usual = likelihood.careful()
    if likelihood.seconds(usual) <= seconds:
        return usual
    each_level = likelihood.seconds(Annealing(ROUGH.copies, levels=1))
    return Annealing(ROUGH.copies, affordable(usual.levels, each_level, seconds))


def _mean_by_lead(source: Individuals, people: Array, a: Array, b: Array, values: Array) -> Array:
    """For each person, the mean of `values[n + the lead of a over b]` in her own ranking."""
    n = len(values) // 2
    means = np.empty(len(people))

    def fill(ranks: Array, rows: Array, offsets: Array) -> None:
        for start in range(0, len(rows), _PAIRS_AT_ONCE):
            some = rows[start : start + _PAIRS_AT_ONCE]
            own = offsets[start : start + _PAIRS_AT_ONCE]
            leads = ranks[own, :, b[some]] - ranks[own, :, a[some]]
            means[some] = values[n + leads].mean(axis=1)

    source.each_batch(people, np.arange(len(people)), fill)
    return means

"""Each assessor's own ranking, drawn on demand given the draws of a fit."""

import math
from dataclasses import replace
from functools import cached_property
from typing import TYPE_CHECKING, cast

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator, new_stream
from preflearn.data import Dataset
from preflearn.models.mallows.alike import alike_items, chances_by_place, mean_by_item, twins
from preflearn.models.mallows.choose_sampler import choose_moves
from preflearn.models.mallows.likelihood.dispersion import LEAST_LOG_RATE, MOST_LOG_RATE
from preflearn.models.mallows.parameters import Options, Parameters, some_parameters
from preflearn.models.mallows.profile_likelihood import ROUGH, ProfileLikelihood
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers.guess import nearest_centres
from preflearn.models.mallows.samplers.latent.kernels import HOLD
from preflearn.models.mallows.samplers.latent.layout import sweep_seconds
from preflearn.models.mallows.samplers.latent.stepper import Stepper, sweeps_a_step
from preflearn.models.mallows.samplers.latent.walker import Walker
from preflearn.permutations.distances import FOOTRULE, KENDALL, SPEARMAN
from preflearn.permutations.partition import agreement, alpha_for_agreement
from preflearn.results import Fit, Individuals
from preflearn.stopping import PROMPT_SECONDS, affordable, unhurried

if TYPE_CHECKING:
    from preflearn.models.mallows.posterior import MallowsPosterior

# Few assessors get many rankings each, and very many get as many as the fit has effective draws.
_RANKS_IN_ALL = 30_000_000
_MOST_COPIES = 8
_RANKS_IN_A_BATCH = 2**24
_SETTLING_STEPS = 16
_MOST_STEPS = 128
# Rankings have forgotten where they were once twice the steps move them less than this much more.
_FORGOTTEN = 1.15
# Where time is short, there are fewer draws rather than fewer steps than this between two.
_STEPS_IN_A_HURRY = 2
_FEWEST_DRAWS = 8
_SECONDS_TO_STORE_A_RANK = 8e-9
# Memberships from the exact likelihood use this many draws, or more if the data are small.
_MEMBERSHIP_DRAWS = 100
_RANKS_FOR_MEMBERSHIPS = 20_000_000
_STREAM = 2**20
_ORDERS_A_RANKING = 16
# A place stands in for a whole consensus, which among a handful of items errs more than counting.
_FEWEST_ALIKE = 5


def seconds_to_answer(fit: Fit) -> float:
    """Precision is wasted on draws that have not converged, so their answers come promptly."""
    return math.inf if fit.converged else PROMPT_SECONDS


def _step_seconds(profiles: Profiles, options: Options) -> float:
    moves = choose_moves(profiles, options)
    return sweeps_a_step(options) * sweep_seconds(profiles, options, moves)


def _as_footrule(draws: Parameters, options: Options) -> Parameters:
    """The draws with the rates that give their agreement under the footrule."""
    n = options.n_items
    agreements = agreement(n, n * np.exp(draws.log_rates), options.distance)
    rates = alpha_for_agreement(n, agreements, FOOTRULE) / n
    return draws._replace(
        log_rates=np.log(rates.clip(math.exp(LEAST_LOG_RATE), math.exp(MOST_LOG_RATE)))
    )


class MallowsIndividuals(Individuals):
    """From one draw of the fit to the next, own rankings follow the consensus and mix afresh.

    Attributes:
        options: Those of the fit, but with the footrule if its own distance would take too long.
        draws: The parameters that the rankings are drawn under.
        copies: The rankings of each profile under each draw.
        most_steps: Between two draws.
    """

    def __init__(self, fit: Fit, options: Options, data: Dataset, answers: Profiles) -> None:
        self.answers = answers
        self.seed = fit.settings.seed
        self.seconds = seconds_to_answer(fit)
        self._fit = fit
        self._labels: dict[int, Array] = {}

        self.options = options
        if _FEWEST_DRAWS * _step_seconds(answers, options) > self.seconds:
            # Its swaps are the cheapest, and at the same agreement its rankings are much alike.
            self.options = replace(options, distance=FOOTRULE)
        self.step_seconds = _step_seconds(answers, self.options)

        available = math.prod(fit.draws["alpha"].shape[:2])
        by_size = _RANKS_IN_ALL / answers.blocks.size
        wanted = int(min(max(by_size, fit.settings.min_ess), _MOST_COPIES * available))
        storing = _SECONDS_TO_STORE_A_RANK * answers.blocks.size
        draw_seconds = _STEPS_IN_A_HURRY * self.step_seconds + storing
        wanted = affordable(wanted, draw_seconds, self.seconds, _FEWEST_DRAWS)
        self.most_steps = affordable(_MOST_STEPS, wanted * self.step_seconds, self.seconds)
        self.draws = some_parameters(fit.run.draws, wanted)
        if self.options.distance != options.distance:
            self.draws = _as_footrule(self.draws, options)
        self._most_orders = _ORDERS_A_RANKING * wanted
        self.copies = round(wanted / len(self.draws.orders))

        ranks_each = self.copies * len(self.draws.orders) * answers.n_items
        self.n_batches = math.ceil(len(answers) / max(1, _RANKS_IN_A_BATCH // ranks_each))
        batch_size = math.ceil(len(answers) / self.n_batches)
        super().__init__(data, answers.of_assessor, batch_size, fit.settings.threads)

    def draw(self, batch: int) -> Array:
        with unhurried():
            ranks, labels = self._ranks_and_labels(batch)
        if self.options.clusters > 1:
            self._labels[batch] = labels
        return ranks

    def chances(self, profile: int, by_draw: Array, is_open: Array) -> Array:
        counted = super().chances(profile, by_draw, is_open)
        alike = alike_items(self.answers, profile, is_open)
        if np.count_nonzero(alike) < _FEWEST_ALIKE:
            return counted
        labels = np.zeros(len(by_draw), dtype=np.int16)
        if self.options.clusters > 1:
            batch, offset = divmod(profile, self.batch_size)
            labels = self._labels[batch][offset]
        falling = self.options.distance in (FOOTRULE, SPEARMAN, KENDALL)
        counted[alike] = 0
        for cluster in np.unique(labels):
            hers = np.flatnonzero(labels == cluster)
            # The copies follow one another, each with all of the draws.
            orders = self.draws.orders[hers % len(self.draws.orders), cluster]
            by_place = chances_by_place(by_draw[hers], orders, alike, falling=falling)
            share = len(hers) / len(labels)
            counted += share * mean_by_item(by_place, self._all_orders[cluster], alike)
        # Twins have exactly the same chance, and noise must not put one before another.
        _, sets = np.unique(self._twins[alike], return_inverse=True)
        counted[alike] = (np.bincount(sets, counted[alike]) / np.bincount(sets))[sets]
        return counted

    @cached_property
    def _twins(self) -> Array:
        with unhurried():
            return twins(cast("MallowsPosterior", self._fit.posterior).profiles)

    @cached_property
    def _all_orders(self) -> Array:
        """Clusters by draws by places. These cost little, so there are more than of `draws`."""
        orders = some_parameters(self._fit.run.draws, self._most_orders).orders
        return np.ascontiguousarray(orders.swapaxes(0, 1))

    def memberships(self) -> Array:
        return np.asarray(self._memberships[self.profiles])

    @cached_property
    def _memberships(self) -> Array:
        """Profiles by clusters."""
        if self.options.clusters == 1:
            return np.ones((len(self.answers), 1))
        with unhurried():
            likelihood = ProfileLikelihood(self.answers, self.options)
            if likelihood.marginal is not None:
                return self._exact_memberships(likelihood)
            clusters = np.arange(self.options.clusters)
            shares = []
            for batch in range(math.ceil(len(self.answers) / self.batch_size)):
                _, labels = self._ranks_and_labels(batch)
                shares.append((labels[..., None] == clusters).mean(axis=1))
            return np.concatenate(shares)

    def _exact_memberships(self, likelihood: ProfileLikelihood) -> Array:
        wanted = max(_RANKS_FOR_MEMBERSHIPS // self.answers.blocks.size, _MEMBERSHIP_DRAWS)
        wanted = affordable(wanted, likelihood.seconds(ROUGH), self.seconds)
        used = self.draws.each()[:: math.ceil(len(self.draws.orders) / wanted)]
        stream = new_stream(self.seed)
        total = np.zeros((self.options.clusters, len(self.answers)))
        for at in used:
            total += likelihood.mixed(stream, at, ROUGH).memberships
        return total.T / len(used)

    def _ranks_and_labels(self, batch: int) -> tuple[Array, Array]:
        """Ranks from 1 (profile, draw, item), and clusters (profile, draw)."""
        start = batch * self.batch_size
        rows = np.arange(start, min(start + self.batch_size, len(self.answers)))
        if self.options.clusters == 1 and self.answers.complete[rows].all():
            return self.answers.ranks[rows, None] + np.int16(1), np.zeros((len(rows), 1))
        stream = new_stream(self.seed, _STREAM, batch)
        copies = np.repeat(rows, self.copies)
        columns = self.answers.take(copies, np.ones(len(copies)))
        stepper = Stepper(columns, self.options, choose_moves(columns, self.options))
        walker = self._settled(stream, stepper, columns)
        steps = self._steps_to_forget(stream, stepper, walker)
        ranks, labels = stepper.follow(stream, walker, self.draws, steps)
        return ranks.reshape(len(rows), -1, columns.n_items), labels.reshape(len(rows), -1)

    def _settled(self, stream: Array, stepper: Stepper, columns: Profiles) -> Walker:
        """A walker at the first draw, with rankings and labels that suit it."""
        first = self.draws.at(0)
        walker = stepper.new_walker(first)
        if self.options.clusters > 1:
            walker.labels[:] = self._first_labels(stream, columns)
        stepper.follow_from_item_order(walker)
        steps = affordable(_SETTLING_STEPS, 4 * self.copies * self.step_seconds, self.seconds)
        stepper.run(stream, walker, stepper.effort(walker, HOLD), steps)
        stepper.tune(walker)
        return walker

    def _first_labels(self, stream: Array, columns: Profiles) -> Array:
        first = self.draws.at(0)
        likelihood = ProfileLikelihood(columns, self.options)
        if self.n_batches * likelihood.seconds(ROUGH) > self.seconds / 4:
            return nearest_centres(columns.rough_ranks(), np.argsort(first.orders))
        log_odds = likelihood.by_cluster(stream, first, ROUGH) + first.log_weights[:, None]
        noise = generator(stream).gumbel(size=log_odds.shape)
        return np.asarray(np.argmax(log_odds + noise, axis=0))

    def _steps_to_forget(self, stream: Array, stepper: Stepper, walker: Walker) -> int:
        """Double the steps until that takes the rankings hardly any further."""
        effort = stepper.effort(walker, HOLD)
        steps = 1
        moved_before = 0.0
        while steps < self.most_steps:
            start = walker.ranks.astype(np.float32)
            stepper.run(stream, walker, effort, steps)
            moved = float(((walker.ranks - start) ** 2).sum())
            if steps > 2 and moved <= _FORGOTTEN * moved_before:
                break
            steps *= 2
            moved_before = moved
        return max(steps // 2, 1)

"""The search for modes, for data without a cheap exact likelihood."""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.deadline import out_of_time
from preflearn.inference.mode_search import NEGLIGIBLE, Modes
from preflearn.limits import check_memory
from preflearn.models.mallows.choose_sampler import LatentMoves
from preflearn.models.mallows.parameters import Options, Parameters
from preflearn.models.mallows.profile_likelihood import ROUGH, Annealing, ProfileLikelihood
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers.guess import nearest_centres
from preflearn.models.mallows.samplers.latent.kernels import HOLD
from preflearn.models.mallows.samplers.latent.stepper import Stepper
from preflearn.models.mallows.samplers.latent.swap_gains import is_trapped, make_clear_swaps
from preflearn.models.mallows.samplers.latent.walker import Walker
from preflearn.models.mallows.samplers.search import MallowsLandscape

_BYTES_A_RANK = 40.0
_SWEEPS_TO_SETTLE = 24
# The consensus cools in these stages, from a power at which the data count as so many people.
_COOLING_STAGES = 6
_PEOPLE_WHEN_HOT = 30
_K_MEANS_ROUNDS = 15
# k-means starts with centres so small that only their direction counts.
_SMALL = 1e-3
# A rough estimate of one person's log-likelihood has at most about this standard error.
_MOST_ROUGH_ERROR = 2.0
# Two estimated heights may be misjudged by so many standard errors of one.
_ERRORS_APART = 4
# Each closer look at the modes halves their errors. All take no longer than so many steps.
_LEVELS_GROWTH = 4
_STEPS_TO_COMPARE = 400


class LatentLandscape(MallowsLandscape):
    """Climbs by k-means on rough ranks, and then by sampling with a consensus that cools.

    Where the moves include no `search`, there is no `likelihood`, and all climbs count as equal.
    """

    def __init__(self, profiles: Profiles, options: Options, moves: LatentMoves) -> None:
        super().__init__(profiles, options)
        mixture = options.clusters > 1
        size = (
            profiles.n_people if mixture else np.where(profiles.complete, 1, profiles.people).sum()
        )
        advice = "PlackettLuce and BradleyTerry need no ranking for each assessor."
        memory = _BYTES_A_RANK * size * (options.n_items + 2)
        check_memory("A ranking for each assessor", memory, advice)
        columns = profiles.one_each(even_complete=mixture)
        self.stepper = Stepper(columns, options, moves)
        self.rough = columns.rough_ranks()
        self.people = columns.people.astype(np.float32)
        self.likelihood = ProfileLikelihood(profiles, options) if moves.search else None
        # A climb ends on a draw, whose height varies with the number of parameters.
        self.tolerance = 3 * math.sqrt(options.clusters * options.n_items)
        if self.likelihood is not None and self.likelihood.marginal is None:
            self.noise = _ERRORS_APART * _MOST_ROUGH_ERROR * float(np.linalg.norm(profiles.people))
        self.patience = 2 * (options.clusters - 1) if moves.search else 0
        self.restarts = 1 if mixture else 2

    def settled(self, stream: Array, parameters: Parameters) -> Walker:
        """A walker with these parameters, and rankings and labels that suit them."""
        stepper = self.stepper
        walker = stepper.new_walker(parameters)
        if self.clusters > 1:
            walker.labels[:] = nearest_centres(self.rough, np.argsort(parameters.orders))
        stepper.run(
            stream, walker, stepper.effort(walker, HOLD), _SWEEPS_TO_SETTLE // stepper.sweeps
        )
        stepper.tune(walker)
        return walker

    def climb(self, stream: Array, point: Array, to_beat: float) -> float:
        stepper = self.stepper
        parts = self.split(point)
        self._k_means(generator(stream), parts)
        walker = self.settled(stream, parts)
        steps = (8 + self.options.n_items // 5) // stepper.sweeps
        hottest = min(1, _PEOPLE_WHEN_HOT / self.profiles.n_people)
        for power in np.geomspace(hottest, 1, _COOLING_STAGES):
            stepper.run(stream, walker, stepper.effort(walker, float(power)), steps)
        if self.likelihood is not None:
            self._polish(stream, walker, steps)
        point[:] = self.point_of(walker.parameters)
        if self.likelihood is None or out_of_time():
            return 0.0
        return self.likelihood.total(stream, parts, ROUGH)

    def compared(self, stream: Array, modes: Modes) -> tuple[Modes, float]:
        """Anneal ever more slowly, until one mode is left or that would cost too much."""
        noise = self.noise
        if self.likelihood is None or not noise:
            return modes, noise
        seconds_left = _STEPS_TO_COMPARE * self.stepper.step_seconds
        effort = ROUGH
        while len(modes.points) > 1 and noise > self.tolerance and not out_of_time():
            seconds_left -= 2 * len(modes.points) * self.likelihood.seconds(effort)
            if seconds_left < 0 and effort != ROUGH:
                break
            heights, errors = np.transpose(
                [self.likelihood.estimate(stream, self.split(at), effort) for at in modes.points]
            )
            noise = _ERRORS_APART * float(errors.max())
            best_first = np.argsort(-heights)
            modes = Modes(heights[best_first], modes.points[best_first])
            modes = modes.within(NEGLIGIBLE + self.tolerance + noise)
            effort = Annealing(effort.copies, _LEVELS_GROWTH * effort.levels)
        return modes, noise

    def _polish(self, stream: Array, walker: Walker, steps: int) -> None:
        """Make the swaps that a crowd's rankings keep the chain from, until there are none."""
        stepper = self.stepper
        for _ in range(self.options.n_items):
            stepper.tune(walker)
            stepper.run(stream, walker, stepper.effort(walker), steps)
            if out_of_time() or not is_trapped(stepper, walker):
                return
            if not make_clear_swaps(stream, stepper, walker):
                return
            stepper.run(stream, walker, stepper.effort(walker, HOLD), steps)

    def _k_means(self, random: np.random.Generator, parts: Parameters) -> None:
        """Move the orders to the centres that k-means finds from them, give or take."""
        n = self.options.n_items
        centres = _SMALL * (np.argsort(parts.orders) - (n - 1) / 2).astype(np.float32)
        clusters = np.arange(self.clusters)[:, None]
        for _ in range(1 if self.clusters == 1 else _K_MEANS_ROUNDS):
            members = (nearest_centres(self.rough, centres) == clusters) * self.people
            sizes = members.sum(axis=1, keepdims=True)
            sums = np.einsum("cj,ji->ci", members, self.rough)
            # A centre that nobody is nearest to stays where it is.
            centres = (sums + _SMALL * centres) / (sizes + _SMALL)
            if out_of_time():
                break
        ranks = np.argsort(np.argsort(centres))
        parts.orders[:] = np.argsort(ranks + random.normal(scale=n / 8, size=ranks.shape))
        parts.log_weights[:] = np.log(sizes[:, 0] + 1)

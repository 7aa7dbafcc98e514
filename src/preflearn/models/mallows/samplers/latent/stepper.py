"""The Python side of the latent sampler: calls of its kernels, and the tuning of its moves."""

import numpy as np

from preflearn.arrays import Array
from preflearn.models.mallows.choose_sampler import LatentMoves
from preflearn.models.mallows.likelihood.distances import RUGGED
from preflearn.models.mallows.likelihood.mistakes import FORBIDDEN, NONE, fill_penalties
from preflearn.models.mallows.parameters import Options, Parameters
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers.latent import following, kernels, swaps
from preflearn.models.mallows.samplers.latent.carrying import new_queues
from preflearn.models.mallows.samplers.latent.kernels import HOLD, Effort, Problem
from preflearn.models.mallows.samplers.latent.layout import (
    Group,
    lay_out,
    members_of,
    subgroup,
    sweep_seconds,
)
from preflearn.models.mallows.samplers.latent.neighbour_swaps import new_tile
from preflearn.models.mallows.samplers.latent.walker import Tuning, Walker
from preflearn.permutations.distances import CAYLEY, HAMMING, ULAM
from preflearn.stopping import run_stoppable

# About how many pairs that are not neighbours are checked for near ties.
_FAR_PAIRS = 150
# Shifts are Ulam's own small change, which swaps are under the other distances.
_LEAP_CHANCE = 0.01
_ULAM_LEAP_CHANCE = 0.3
_GLIDES_A_JOINT_SWEEP = 4
_FIRST_PASSES = 4
_FEWEST_PASSES = 2
_MOST_PASSES = 6
_COLUMNS_TO_TUNE_BY = 200
_DRAWS_TO_AIM_BY = 100


def sweeps_a_step(options: Options) -> int:
    """A mixture makes more, since it copies each cluster's columns at every step."""
    return 4 if options.clusters == 1 else 8


class Stepper:
    """Moves walkers that have a column for each of these profiles.

    Attributes:
        soft: Whether some edges may be broken, as mistakes.
        pairs: The positions in a consensus whose swap is a small change.
    """

    def __init__(self, profiles: Profiles, options: Options, moves: LatentMoves) -> None:
        n = options.n_items
        self.options = options
        self.moves = moves
        whole, columns = lay_out(profiles, bit_sets=moves.bit_sets)
        priors = options.dispersion, options.mistakes, options.weight_prior
        self.problem = Problem(options.distance, whole, columns, *priors)
        self.soft = options.mistakes.kind != NONE
        self.sweeps = sweeps_a_step(options)
        self.sweep_seconds = sweep_seconds(profiles, options, moves)
        self.step_seconds = self.sweep_seconds * self.sweeps * min(options.clusters, 2)
        # Under Cayley and Hamming, a far pair is as near as neighbours are.
        widest = 1 + _FAR_PAIRS // n if options.distance in (CAYLEY, HAMMING) else 1
        self.pairs = np.array(
            [(p, p + gap) for gap in range(1, widest + 1) for p in range(n - gap)]
        )

    def new_walker(self, parameters: Parameters) -> Walker:
        """Everyone in the first cluster, at the ranking that her profile holds."""
        n = self.options.n_items
        copied = Parameters(*(part.copy() for part in parameters))
        tuning = Tuning(
            # Swaps of neighbours take the place of the sweeps without the joint move.
            joint_period=1 if self.moves.neighbour_swaps else 2,
            reach=n,
            joint_reach=n - 1,
            neighbour_passes=_FIRST_PASSES if self.moves.neighbour_swaps else 0,
            focus=swaps.even_focus(n),
        )
        return Walker(
            copied._replace(orders=copied.orders.astype(np.int32)),
            self.problem.whole.ranks.copy(),
            np.zeros(self.problem.columns.size, dtype=np.int32),
            tuning,
        )

    def effort(self, walker: Walker, power: float = 1.0) -> Effort:
        tuning = walker.tuning
        # The quick moves share the work between consensus and own rankings as the sweeps would.
        return Effort(
            sweeps=self.sweeps,
            joint_period=tuning.joint_period,
            reach=float(tuning.reach),
            joint_reach=float(tuning.joint_reach),
            neighbour_passes=tuning.neighbour_passes,
            glides=_GLIDES_A_JOINT_SWEEP // tuning.joint_period if self.moves.glides else 0,
            demon_sweeps=tuning.joint_period if self.moves.demons else 0,
            leap_chance=_ULAM_LEAP_CHANCE if self.options.distance == ULAM else _LEAP_CHANCE,
            power=power,
        )

    def run(
        self,
        stream: Array,
        walker: Walker,
        effort: Effort,
        thin: int,
        draws: int = 1,
        modes: Array | None = None,
    ) -> tuple[Parameters, Array]:
        """Draws of the parameters and of the total distance. It may jump between `modes`."""
        now = walker.parameters
        kept = now.room_for(draws)
        totals = np.empty(draws)
        space = self.space(walker, self.problem.whole)
        run_stoppable(
            space.swaps.scratch.stop,
            draws * thin * self.step_seconds,
            kernels.advance,
            stream,
            self._problem_of(walker),
            now,
            self._moving_labels(walker),
            effort,
            now.orders[:0] if modes is None else modes,
            space,
            thin,
            kept,
            totals,
        )
        return kept, totals

    def follow_from_item_order(self, walker: Walker) -> None:
        """Put the items that a new walker's data leave open in the order of the consensus."""
        orders = walker.parameters.orders
        by_number = np.sort(orders)
        queues = new_queues(self.options.n_items)
        alike = self.problem.columns.alike
        following.carry_all(walker.ranks, alike, walker.labels, by_number, orders, queues)

    def follow(
        self, stream: Array, walker: Walker, draws: Parameters, steps: int
    ) -> tuple[Array, Array]:
        """Ranks from 1 (column, draw, item) and labels (column, draw), under the `draws`."""
        shape = len(walker.labels), len(draws.orders)
        ranks = np.empty((*shape, self.options.n_items), dtype=np.int16)
        labels = np.empty(shape, dtype=np.int16)
        space = self.space(walker, self.problem.whole)
        run_stoppable(
            space.swaps.scratch.stop,
            len(draws.orders) * steps * self.step_seconds,
            following.follow,
            stream,
            self._problem_of(walker),
            draws,
            walker.parameters,
            walker.parameters.room_for(1),
            walker.labels,
            self._moving_labels(walker),
            self.effort(walker, HOLD),
            steps,
            space,
            ranks,
            labels,
        )
        return ranks, labels

    def space(self, walker: Walker, group: Group) -> kernels.Space:
        n = self.options.n_items
        return kernels.Space(
            swaps.new_space(self.options.distance, group, walker.tuning.focus),
            new_tile(n if self.moves.neighbour_swaps else 0),
            new_queues(n),
        )

    def cluster(self, walker: Walker, cluster: int) -> tuple[Group, kernels.Space]:
        """A copy of one cluster's columns, and working space with the present penalties."""
        group = subgroup(self._problem_of(walker).whole, members_of(walker.labels, cluster))
        space = self.space(walker, group)
        kind = self.options.mistakes.kind
        fill_penalties(kind, walker.parameters.mistakes, FORBIDDEN, 1.0, space.swaps.penalties)
        return group, space

    def tune(self, walker: Walker) -> None:
        """Swap items about as far apart as own rankings stray from their consensus."""
        if self.options.distance in RUGGED:
            return
        size = len(walker.labels)
        some = slice(0, size, 1 + size // _COLUMNS_TO_TUNE_BY)
        homes = np.argsort(walker.parameters.orders, axis=1)[walker.labels[some]]
        stray = float(np.abs(walker.ranks.T[some] - homes).mean())
        walker.tuning.reach = min(max(3 * stray, 2), self.options.n_items - 1)
        if self.moves.neighbour_swaps:
            walker.tuning.neighbour_passes = min(max(round(stray), _FEWEST_PASSES), _MOST_PASSES)

    def aim(self, walkers: list[Walker], draws: Array) -> None:
        """Spend the joint moves on the ranks that are slow to mix, over gaps as wide as they vary.

        `draws` are ranks from 1, of shape (chain, draw, cluster, item).
        """
        n = self.options.n_items
        ranks = draws.reshape(-1, *draws.shape[2:])
        variance = ranks.var(axis=0)
        squared_strides = (np.diff(draws, axis=1).astype(float) ** 2).mean(axis=(0, 1))
        # About the square of the draws that each rank takes to forget, within reason.
        need = np.minimum(variance / (squared_strides + 0.01), 10) ** 2
        some = ranks[:: 1 + len(ranks) // _DRAWS_TO_AIM_BY]
        by_position = np.bincount(some.ravel() - 1, np.broadcast_to(need, some.shape).ravel())
        # A third of the moves are spread evenly.
        shares = np.cumsum(by_position + 0.5 * by_position.mean() + 1e-9)
        slots = n * swaps.FOCUS
        focus = np.searchsorted(shares / shares[-1] * slots, np.arange(slots) + 0.5)
        for walker in walkers:
            walker.tuning.focus[:] = focus
            if self.options.distance not in RUGGED:
                widest = 2 * float(np.sqrt(variance.max()))
                walker.tuning.joint_reach = min(max(widest, 1.1), n - 1)

    def _problem_of(self, walker: Walker) -> Problem:
        return self.problem._replace(whole=self.problem.whole._replace(ranks=walker.ranks))

    def _moving_labels(self, walker: Walker) -> Array | None:
        return None if self.options.clusters == 1 else walker.labels

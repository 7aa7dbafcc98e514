"""The sampler for data that one items × items table sums up."""

from functools import cached_property
from typing import Any

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import new_stream
from preflearn.inference import Draws, State
from preflearn.inference.mode_search import MOST_MODES, NEGLIGIBLE
from preflearn.limits import check_memory
from preflearn.models.mallows.likelihood.dispersion import LEAST_LOG_RATE, MOST_LOG_RATE
from preflearn.models.mallows.posterior import MallowsPosterior
from preflearn.models.mallows.profiles import Evidence
from preflearn.models.mallows.samplers.table import kernels as table_kernels
from preflearn.permutations.distances import CAYLEY, HAMMING, KENDALL, SPEARMAN, ULAM
from preflearn.results.ranks import ranks_of_order

_WARM_UP_STEPS = 40


def has_table(evidence: Evidence, distance: int) -> bool:
    """Whether a table holds all that the evidence says."""
    if len(evidence.edges.profiles) or distance in (CAYLEY, ULAM):
        return False
    return evidence.contiguous if distance == KENDALL else bool(evidence.settled.all())


def make_table(evidence: Evidence, distance: int) -> table_kernels.Table:
    """The table of `evidence`, where `has_table`."""
    check_memory("The table of items by ranks", 16 * evidence.n_items**2)
    cost, ties = table_kernels.tabulate(evidence.cells, evidence.counts.astype(float), distance)
    ties = ties[: np.count_nonzero(ties)]
    return table_kernels.Table(cost, distance == KENDALL, float(evidence.n_people), ties)


def local_optima(table: table_kernels.Table, evidence: Evidence, tries: int) -> tuple[Array, Array]:
    """Orders that no small move improves, best first, and their total distances.

    Half start from assessors' own rankings, since each camp of a split opinion is near a mode.
    """
    n, seeded = evidence.n_items, tries // 2
    picks = (np.arange(seeded) * 0.6180339887 % 1) * evidence.n_people
    rows = np.searchsorted(np.cumsum(evidence.counts), picks, side="right")
    orders = np.empty((tries, n), dtype=np.int32)
    orders[:seeded], orders[seeded:] = np.argsort(evidence.ranks[rows]), np.arange(n)
    if not table.pairwise:
        from scipy.optimize import linear_sum_assignment

        orders[0] = linear_sum_assignment(table.cost.T)[1]
    totals = table_kernels.climb(new_stream(0), table, orders, seeded)
    best_first = np.argsort(totals, kind="stable")
    return orders[best_first], totals[best_first]


def first_guess(evidence: Evidence, distance: int, weights: Array) -> Array:
    """A good order for weighted profiles: the best under a distance that has a table."""
    from scipy.optimize import linear_sum_assignment

    stand_in = {KENDALL: SPEARMAN, ULAM: SPEARMAN, CAYLEY: HAMMING}.get(distance, distance)
    cost, _ = table_kernels.tabulate(evidence.cells, weights, stand_in)
    return np.asarray(linear_sum_assignment(cost.T)[1])


class TablePosterior(MallowsPosterior):
    """One group, with complete rankings or, under the Kendall distance, any tied blocks."""

    def __init__(self, *args: Any) -> None:
        super().__init__(*args)
        n = self.evidence.n_items
        self.table = make_table(self.evidence, self.distance)
        self.step_seconds = 4e-7 + n * (2e-8 + self.table.pairwise * 5e-10 * min(n, 200))

    @cached_property
    def optima(self) -> tuple[Array, Array]:
        # Only Kendall's best ranking has to be found by search.
        return local_optima(self.table, self.evidence, 24 if self.table.pairwise else 12)

    @cached_property
    def modes(self) -> tuple[Array, float]:
        """The distinct optima that matter, and a log rate to go with the best of them."""
        orders, totals = self.optima
        tuning = np.array([self.first_log_rate(), 1.0, 1.0])
        self._advance(new_stream(1), orders[:0], orders[0].copy(), tuning, 1, 4, adapt=False)
        log_rate = float(np.clip(tuning[0], LEAST_LOG_RATE, MOST_LOG_RATE))
        near = orders[(totals - totals[0]) * np.exp(log_rate) < NEGLIGIBLE]
        distinct = {order.tobytes(): order for order in near}
        return np.array(list(distinct.values())[:MOST_MODES]), log_rate

    def start(self, stream: Array) -> State:
        order = np.arange(self.evidence.n_items, dtype=np.int32)
        return {"stream": stream, "order": order, "tuning": np.array([self.modes[1], 1.0, 1.0])}

    def warm_up(self, state: State) -> bool:
        """Cool from a random order. Where that ends far below the best mode, go there instead."""
        stream, order, tuning = state["stream"], state["order"], state["tuning"]
        (total,) = table_kernels.climb(stream, self.table, order[None], 0)
        orders, totals = self.optima
        if (total - totals[0]) * np.exp(tuning[0]) > NEGLIGIBLE / 5:
            order[:] = orders[0]
        self._advance(stream, self.modes[0], order, tuning, 1, _WARM_UP_STEPS, adapt=True)
        return True

    def advance(self, state: State, draws: int, thin: int) -> Draws:
        chain = state["stream"], self.modes[0], state["order"], state["tuning"]
        return self._advance(*chain, draws, thin, adapt=False)

    def most_probable(self, fit: Any, cluster: int | None) -> Array:
        orders, totals = self.optima
        drawn = np.argsort(fit.draws["consensus"][:, -1]).astype(np.int32)
        found = table_kernels.climb(new_stream(0), self.table, drawn, len(drawn))
        return ranks_of_order(drawn[np.argmin(found)] if found.min() < totals[0] else orders[0])

    def _advance(
        self,
        stream: Array,
        modes: Array,
        order: Array,
        tuning: Array,
        draws: int,
        thin: int,
        *,
        adapt: bool,
    ) -> Draws:
        consensus, log_rates = np.empty((draws, len(order)), dtype=np.int16), np.empty(draws)
        table_kernels.advance(
            stream, self.table, self.dispersion, modes, order, tuning, adapt, thin, consensus,
            log_rates,
        )  # fmt: skip
        return {"consensus": consensus, "alpha": self.alpha_of(log_rates)}

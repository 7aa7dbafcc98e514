"""The chain on a table: one group, with complete rankings or, under Kendall, any tied blocks."""

import math
from dataclasses import dataclass

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import new_stream
from preflearn.inference import Draws, Sampler
from preflearn.inference.mode_search import MOST_MODES, NEGLIGIBLE
from preflearn.models.mallows.likelihood.dispersion import LEAST_LOG_RATE, MOST_LOG_RATE
from preflearn.models.mallows.parameters import Options
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers.table import kernels
from preflearn.models.mallows.samplers.table.optima import climb, local_optima, table_of
from preflearn.permutations.distances import KENDALL
from preflearn.stopping import new_flag, run_stoppable

# Starts of the search for modes. Kendall's has to find the best one too.
_TRIES = 12
_KENDALL_TRIES = 24
_STEPS_TO_FIND_THE_RATE = 4
_WARM_UP_STEPS = 40
# A chain stays at its own optimum if that is no further than this below the best.
_RIVAL = NEGLIGIBLE / 5


@dataclass
class TableState:
    """Where a chain is, and how it moves.

    Attributes:
        total: The distance of all the people from `order`.
        width, reach: Of the slices for the log rate, and the usual largest gap of a move.
    """

    stream: Array
    order: Array
    total: float
    log_rate: float
    width: float = 1.0
    reach: int = 1


class TableSampler(Sampler[TableState]):
    """Swaps, shifts and 3-cycles, and jumps between the `modes` that a search found."""

    state_type = TableState
    state_version = "mallows table 2"

    def __init__(self, profiles: Profiles, options: Options) -> None:
        n = options.n_items
        kendall = options.distance == KENDALL
        self.options = options
        self.dispersion = options.dispersion
        self.step_seconds = 4e-7 + 2e-8 * n + (5e-10 * n * min(n, 200) if kendall else 0)
        self.draw_bytes = options.draw_bytes
        self.table = table_of(profiles, options.distance)
        self.optima = local_optima(self.table, profiles, _KENDALL_TRIES if kendall else _TRIES)

        # Which optima matter depends on the rate, so a few steps without jumps find that first.
        orders, totals = self.optima
        self.modes = orders[:0]
        self.log_rate = options.first_log_rate
        scout = self.start(new_stream(1))
        self._advance(scout, 1, _STEPS_TO_FIND_THE_RATE, adapt=False)
        self.log_rate = min(max(scout.log_rate, LEAST_LOG_RATE), MOST_LOG_RATE)
        near = orders[(totals - totals[0]) * math.exp(self.log_rate) < NEGLIGIBLE]
        distinct = {order.tobytes(): order for order in near}
        self.modes = np.array(list(distinct.values())[:MOST_MODES])

    def start(self, stream: Array) -> TableState:
        """At the best optimum, which suits a fit that is stopped. The warm-up leaves it."""
        orders, totals = self.optima
        return TableState(stream, orders[0].copy(), float(totals[0]), self.log_rate)

    def warm_up(self, state: TableState) -> bool:
        """Cool from a random order, and go on from there unless it ends far below the best."""
        cooled = state.order.copy()
        (total,) = climb(state.stream, self.table, cooled[None], cooled_from=0)
        if (total - state.total) * math.exp(state.log_rate) <= _RIVAL:
            state.order = cooled
            state.total = float(total)
        self._advance(state, 1, _WARM_UP_STEPS, adapt=True)
        return True

    def advance(self, state: TableState, draws: int, thin: int) -> Draws:
        return self._advance(state, draws, thin, adapt=False)

    def best_order(self, drawn: Array) -> Array:
        """The best of the optima, and of those that the `drawn` orders lead to."""
        drawn = drawn.astype(np.int32)
        totals = climb(new_stream(0), self.table, drawn, cooled_from=len(drawn))
        better = totals.min() < self.optima.totals[0]
        return np.asarray(drawn[np.argmin(totals)] if better else self.optima.orders[0])

    def _advance(self, state: TableState, draws: int, thin: int, *, adapt: bool) -> Draws:
        consensus = np.empty((draws, len(state.order)), dtype=np.int16)
        log_rates = np.empty(draws)
        stop = new_flag()
        state.total, state.width, state.reach = run_stoppable(
            stop,
            draws * thin * self.step_seconds,
            kernels.advance,
            state.stream,
            self.table,
            self.dispersion,
            self.modes,
            state.order,
            state.total,
            state.log_rate,
            state.width,
            state.reach,
            adapt,
            thin,
            consensus,
            log_rates,
            stop,
        )
        state.log_rate = float(log_rates[-1])
        return {"consensus": consensus, "alpha": self.options.alpha_of(log_rates)}

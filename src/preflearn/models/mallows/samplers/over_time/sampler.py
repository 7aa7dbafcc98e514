"""The chain for a consensus, and an α, in each period."""

import math
from dataclasses import dataclass
from typing import TYPE_CHECKING

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.data.ragged import offsets_of
from preflearn.inference import Draws, Sampler
from preflearn.models.mallows.likelihood.dispersion import Dispersion, first_log_rate
from preflearn.models.mallows.likelihood.distances import ITEMWISE, RUGGED, new_scratch
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers.over_time import consensus_kernels as kernels
from preflearn.models.mallows.samplers.over_time.consensus_kernels import Kept, Path, Problem
from preflearn.permutations.distances import distance_code
from preflearn.permutations.partition import partition_table
from preflearn.stopping import affordable, run_stoppable

if TYPE_CHECKING:
    from preflearn.models.mallows.dynamic import DynamicMallows

_WARM_UP_STEPS = 60
_SECONDS_A_STAGE = 0.1
# Beforehand, log α is expected to wander about this far from the first period to the last.
_EXPECTED_WANDER = 0.5
# Chains start from mean ranks that are smoothed over this many periods, each by its own choice.
_SMOOTHING = 0.3, 2.0
_START_NOISE = 0.3


@dataclass
class PathState:
    """Where a chain is, and how it moves.

    Attributes:
        log_beta_rate: log(β / n).
        reach: The usual largest gap between two items that trade.
    """

    stream: Array
    path: Path
    log_beta_rate: float
    log_drift: float
    reach: int
    warm_up_steps: int = 0


class Period:
    """The profiles of a period, with a row for each person, and their centred mean ranks."""

    def __init__(self, profiles: Profiles) -> None:
        self.profiles = profiles.one_each(even_complete=False)
        self.mean_ranks = profiles.people @ profiles.rough_ranks() / profiles.n_people


class PathSampler(Sampler[PathState]):
    """`periods` has those in which anyone says anything, by their position among all `count`."""

    state_type = PathState
    state_version = "mallows over time 1"

    def __init__(self, model: "DynamicMallows", periods: dict[int, Period], count: int) -> None:
        self.model = model
        profiles = {t: periods[t].profiles for t in sorted(periods)}
        self.problem = _problem(model, profiles, count)
        self.first_ranks = _as_columns([each.ranks for each in profiles.values()])
        n, width = self.first_ranks.shape
        self.mean_ranks = np.zeros((count, n))
        for t, period in periods.items():
            self.mean_ranks[t] = period.mean_ranks
        each_item = 1 if self.problem.distance in ITEMWISE else 1 + n / 8
        self.step_seconds = 1e-9 * n * kernels.SWEEPS * each_item * (40 * count + 4 * width)
        self.state_bytes = 2 * n * width
        self.draw_bytes = count * (2 * n + 8)

    def start(self, stream: Array) -> PathState:
        from scipy.ndimage import gaussian_filter1d

        random = generator(stream)
        count, n = self.mean_ranks.shape
        smooth = gaussian_filter1d(self.mean_ranks, random.uniform(*_SMOOTHING), axis=0)
        # This orders the periods that are far from any data.
        smooth += 0.01 * self.mean_ranks.mean(axis=0)
        smooth += _START_NOISE * random.normal(size=n) * (smooth.std(axis=1, keepdims=True) + 1e-9)
        orders = np.argsort(smooth).astype(np.int32)
        homes = np.argsort(orders).T.astype(np.int16, "C")
        distance = self.problem.distance
        log_rates = np.full(count, first_log_rate(n, distance, self.model.alpha))
        return PathState(
            stream,
            Path(orders, homes, self.first_ranks.copy(), log_rates),
            log_beta_rate=first_log_rate(n, distance, self.model.beta),
            log_drift=math.log(self.problem.mean_drift or 1),
            reach=n - 1,
        )

    def warm_up(self, state: PathState) -> bool:
        steps = affordable(_WARM_UP_STEPS // 2, self.step_seconds, _SECONDS_A_STAGE)
        self.advance(state, 1, steps)
        if self.problem.distance not in RUGGED:
            # Trades reach about as far as own rankings stray from their consensus.
            homes = np.repeat(state.path.homes, np.diff(self.problem.starts), axis=1)
            stray = np.abs(state.path.ranks - homes).mean()
            state.reach = min(max(int(2 * stray), 2), len(homes) - 1)
        state.warm_up_steps += steps
        return state.warm_up_steps >= _WARM_UP_STEPS

    def advance(self, state: PathState, draws: int, thin: int) -> Draws:
        count, n = self.mean_ranks.shape
        ranks = np.empty((draws, count, n), dtype=np.int16)
        kept = Kept(ranks, np.empty((draws, count)), np.empty(draws), np.empty(draws))
        scratch = new_scratch(self.problem.distance, n, len(self.problem.people))
        run_stoppable(
            scratch.stop,
            draws * thin * self.step_seconds,
            kernels.advance,
            state.stream,
            self.problem,
            state.path,
            state.log_beta_rate,
            state.log_drift,
            state.reach,
            scratch,
            thin,
            kept,
        )
        state.log_beta_rate = float(kept.log_beta_rates[-1])
        state.log_drift = float(kept.log_drifts[-1])
        alphas = n * np.exp(kept.log_rates)
        found = {
            "consensus": ranks[:, -1].copy(),
            "alpha": alphas[:, -1].copy(),
            "beta": n * np.exp(kept.log_beta_rates),
            "path": ranks,
            "alphas": alphas,
        }
        if self.problem.mean_drift > 0:
            found["alpha_drift"] = np.exp(kept.log_drifts)
        return found


def _as_columns(by_period: list[Array]) -> Array:
    return np.concatenate(by_period).T.astype(np.int16, "C")


def _problem(model: "DynamicMallows", by_period: dict[int, Profiles], count: int) -> Problem:
    widths = np.zeros(count, dtype=np.int64)
    period_people = np.zeros(count)
    incomplete = np.zeros(count, dtype=bool)
    for t, profiles in by_period.items():
        widths[t] = len(profiles)
        period_people[t] = profiles.n_people
        incomplete[t] = not profiles.complete.all()
    starts = offsets_of(widths)
    blocks = _as_columns([profiles.blocks for profiles in by_period.values()])
    distance = distance_code(model.distance)
    table = partition_table(len(blocks), distance)
    drifts = model.alpha is None and not model.constant_alpha
    return Problem(
        distance,
        starts,
        blocks,
        np.concatenate([profiles.people for profiles in by_period.values()]).astype(np.float64),
        period_people,
        incomplete,
        *_edges(by_period, starts, len(blocks)),
        alpha=Dispersion(table, fixed=model.alpha is not None, shape=1.0, decay=0.0),
        beta=Dispersion(table, fixed=model.beta is not None, shape=1.0, decay=0.0),
        mean_drift=_EXPECTED_WANDER / math.sqrt(count - 1) if drifts else 0.0,
    )


def _edges(by_period: dict[int, Profiles], starts: Array, n_items: int) -> tuple[Array, Array]:
    """`edge_starts` and `edges` of the `Problem`."""
    slots, others = [], []
    for t, profiles in by_period.items():
        edges = profiles.edges
        if edges.size:
            first_slots = (starts[t] + edges.profiles.astype(np.int64)) * n_items
            slots += [first_slots + edges.winners, first_slots + edges.losers]
            others += [edges.losers, -1 - edges.winners]
    if not slots:
        return np.zeros(1, dtype=np.int64), np.empty(0, dtype=np.int32)
    slot = np.concatenate(slots)
    edge_starts = offsets_of(np.bincount(slot, minlength=n_items * starts[-1]))
    return edge_starts, np.concatenate(others)[np.argsort(slot, kind="stable")].astype(np.int32)

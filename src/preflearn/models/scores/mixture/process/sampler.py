"""The chains of the process, and what a draw records."""

import math
from dataclasses import dataclass

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.lanes import DOUBLE_LANES
from preflearn.compiled.random import generator
from preflearn.deadline import out_of_time
from preflearn.inference import Draws, Sampler
from preflearn.inference.chain import SLICE_SECONDS
from preflearn.inference.hmc import StepTuning, new_tuning, tuned
from preflearn.inference.objective import LEAST_SECONDS_FOR_THREADS
from preflearn.models.scores.mixture.luce.mixture import LuceByProfile
from preflearn.models.scores.mixture.process.glide import MOST_LEAPS, duration, glide
from preflearn.models.scores.mixture.process.groups import ATOMS, count_groups
from preflearn.models.scores.mixture.process.space import Space
from preflearn.models.scores.mixture.process.sweep import draw_labels, draw_parameters
from preflearn.models.scores.mixture.process.tables import Clusters, Hyperparameters, Root
from preflearn.models.scores.mixture.process.turnover import TRIES, turn_over
from preflearn.models.scores.mixture.process.universe import Universe
from preflearn.models.scores.mixture.process.visits import Visitors, new_visitors
from preflearn.stopping import new_flag, run_stoppable

_FIRST_CLUSTERS = 12
_BURN_IN_SWEEPS = 200
_LONGEST_STRIDE = 3.0
# There are free rows for many times the new clusters that one sweep is likely to make.
_FREE_ROWS = 12 + TRIES
_FREE_ROWS_A_CONCENTRATION = 4
_MOST_FREE_ROWS = 200
# The visits, and the rounds of the root, each take about this share of a plain sweep's time.
_SHARE_OF_TIME = 0.5
_FEWEST_VISITORS = 20
_MOST_ROOT_ROUNDS = 8
_PYTHON_SECONDS = 3e-4
# All the items that a cluster lacks are reported with this share of its least worth.
_LACKING_SHARE = 0.01


@dataclass
class ProcessState:
    stream: Array
    clusters: Clusters
    root: Root
    hyperparameters: Hyperparameters
    tuning: StepTuning
    log_likelihood: float = np.nan
    sweeps_burnt: int = 0


class ProcessSampler(Sampler[ProcessState]):
    """Every chain starts with many clusters, and shares nothing with the others.

    So one that is stuck with a group too many does not pass as converged.

    Args:
        base: Each item's base measure, which is 0 in an open universe.
        priors: The means of the hyperparameters' priors.
    """

    state_type = ProcessState
    state_version = "gamma processes 1"

    def __init__(
        self, likelihood: LuceByProfile, universe: Universe, base: float, priors: Hyperparameters
    ) -> None:
        self.universe = universe
        self.base = base
        self.priors = priors
        self.n_items = n_items = len(universe.mentions)
        self.n_named = likelihood.electorate.n_items
        self.lane_seconds = likelihood.seconds(DOUBLE_LANES)

        round_seconds = DOUBLE_LANES * 3e-7 * n_items
        plain_seconds = likelihood.sweep_seconds(DOUBLE_LANES) + 2 * round_seconds + _PYTHON_SECONDS
        spare_seconds = _SHARE_OF_TIME * plain_seconds
        wins = universe.mentions.sum() / universe.n_people
        visit_seconds = DOUBLE_LANES * (4e-8 + 1e-9 * n_items + 8e-9 * wins)
        affordable = max(spare_seconds / visit_seconds, _FEWEST_VISITORS)
        self.n_visitors = int(min(affordable, universe.n_people))
        self.root_rounds = int(np.clip(spare_seconds / round_seconds, 1, _MOST_ROOT_ROUNDS))
        self._gibbs_seconds = plain_seconds + self.n_visitors * visit_seconds
        self._gibbs_seconds += (self.root_rounds - 1) * round_seconds
        self.step_seconds = self._seconds_with(_FIRST_CLUSTERS)
        self.suits_threads = self.lane_seconds > LEAST_SECONDS_FOR_THREADS
        self.state_bytes = 16 * 4 * ATOMS * (len(universe.people_so_far) + 2 * n_items)
        self.draw_bytes = 10 * ATOMS * self.n_named

    def seconds_per_step(self, state: ProcessState) -> float:
        return self._seconds_with(int(np.count_nonzero(state.clusters.weights)))

    def _seconds_with(self, clusters: int) -> float:
        evaluations = 3 + min(2 * duration(self.universe), MOST_LEAPS)
        vectors = math.ceil(clusters / DOUBLE_LANES)
        return float(self._gibbs_seconds + evaluations * (vectors * self.lane_seconds + 2e-5))

    def start(self, stream: Array) -> ProcessState:
        random = generator(stream)
        even = np.full(_FIRST_CLUSTERS, 1 / _FIRST_CLUSTERS)
        people = self.universe.ballots.people.astype(np.int64)
        labels = np.ascontiguousarray(random.multinomial(people, even).T, dtype=np.float64)
        exists = (self.universe.mentions + self.base > 0).astype(np.float64)
        base = np.full(self.n_items, self.base)
        if self.universe.is_open:
            base[-1] = 1
        counts = np.tile(exists, (_FIRST_CLUSTERS, 1))
        worths = (counts + base) * random.exponential(size=counts.shape)
        worths /= worths.sum(axis=1, keepdims=True)
        clusters = Clusters(labels.sum(axis=1), even, labels, counts, worths)
        clusters = clusters.with_free_rows(ATOMS)
        tuning = new_tuning(1.0, longest=_LONGEST_STRIDE)
        return ProcessState(
            stream, clusters, Root(base, exists), Hyperparameters(1.0, 1.0, 1.0), tuning
        )

    def warm_up(self, state: ProcessState) -> bool:
        left = _BURN_IN_SWEEPS - state.sweeps_burnt
        sweeps = int(np.clip(SLICE_SECONDS / self.seconds_per_step(state), 1, left))
        self.advance(state, 1, sweeps, tunes=True)
        state.sweeps_burnt += sweeps
        return sweeps == left

    def advance(self, state: ProcessState, draws: int, thin: int, *, tunes: bool = False) -> Draws:
        random = generator(state.stream)
        visitors = new_visitors(self.n_visitors, self.n_items)
        space = Space(self.universe, self.lane_seconds)
        rows = []
        for _ in range(draws):
            for _ in range(thin):
                if out_of_time():
                    break
                self._sweep(state, random, space, visitors, tunes)
            rows.append(self._record(state))
        found = {name: np.array([row[name] for row in rows]) for name in rows[0]}
        worths = found.pop("worths")
        if self.universe.is_open:
            found["atom_unlisted"] = worths[..., -1].copy()
        else:
            del found["variety"]
        known = self.universe.known
        of_data = np.zeros((draws, ATOMS, self.n_named))
        of_data[..., known] = worths[..., : len(known)]
        found["atom_scores"] = _scores_of(state.stream, of_data)
        found["atom_weights"] /= found["atom_weights"].sum(axis=1, keepdims=True)
        return found

    def _sweep(
        self,
        state: ProcessState,
        random: np.random.Generator,
        space: Space,
        visitors: Visitors,
        tunes: bool,
    ) -> None:
        stream, root = state.stream, state.root
        free = _FREE_ROWS + _FREE_ROWS_A_CONCENTRATION * state.hyperparameters.concentration
        clusters = state.clusters = state.clusters.with_free_rows(min(int(free), _MOST_FREE_ROWS))
        stop = new_flag()
        tables = self.universe, root, clusters, visitors
        rest = state.hyperparameters, self.priors, self.root_rounds, stop
        state.hyperparameters = run_stoppable(
            stop, self._gibbs_seconds, draw_parameters, stream, *tables, *rest
        )

        stride = state.tuning.trial if tunes else state.tuning.settled
        chance = glide(random, space, root, clusters, stride)
        if tunes and chance is not None:
            state.tuning = tuned(state.tuning, chance)

        not_dust = clusters.weights >= self.universe.dust
        people = clusters.labels[not_dust].sum(axis=0)
        clusters.labels[not_dust] = clusters.members[not_dust] = 0
        turn_over(stream, space, root, clusters, people, state.hyperparameters.concentration)

        weights = clusters.weights
        rows = np.argsort(-weights)[: np.count_nonzero(weights)]
        state.log_likelihood, memberships = space.mixed(clusters.worths[rows], weights[rows])
        rows = rows[weights[rows] >= self.universe.dust]
        if len(rows):
            draw_labels(stream, clusters, people, rows, memberships)

    def _record(self, state: ProcessState) -> dict[str, Array | float]:
        clusters = state.clusters
        largest = np.argsort(-clusters.weights)[:ATOMS]
        weights = clusters.weights[largest]
        return state.hyperparameters._asdict() | {
            "log_likelihood": state.log_likelihood,
            "clusters": float(np.count_nonzero(clusters.members)),
            "groups": float(count_groups(clusters.members, self.universe.n_people)),
            "atom_weights": weights,
            "atom_members": clusters.members[largest],
            "worths": clusters.worths[largest] * (weights[:, None] > 0),
        }


def _scores_of(stream: Array, worths: Array) -> Array:
    """Centred log worths. Those that are 0 come below all the others, in a random order."""
    lacking = worths == 0
    least = np.where(lacking, 1, worths).min(axis=-1, keepdims=True)
    each = _LACKING_SHARE * least / np.maximum(lacking.sum(axis=-1, keepdims=True), 1)
    luck = 1 - generator(stream).random(worths.shape)
    scores = np.log(np.where(lacking, each * luck, worths))
    return np.asarray(scores - scores.mean(axis=-1, keepdims=True), dtype=np.float32)

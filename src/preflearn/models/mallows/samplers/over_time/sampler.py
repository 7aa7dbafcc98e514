"""The posterior of the time-varying Mallows model."""

import math
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.data import Dataset
from preflearn.data.periods import Periods
from preflearn.data.ragged import offsets_of
from preflearn.errors import DataError
from preflearn.inference import Draws, Quantity, State
from preflearn.limits import check_memory
from preflearn.models.mallows.likelihood.dispersion import Dispersion
from preflearn.models.mallows.likelihood.distances import new_scratch
from preflearn.models.mallows.new_assessor import around_consensus
from preflearn.models.mallows.profiles import Contradiction, Evidence, gather, tie_notes
from preflearn.models.mallows.samplers.latent.layout import one_each
from preflearn.models.mallows.samplers.over_time import consensus_kernels as kernels
from preflearn.models.mallows.samplers.over_time.consensus_kernels import (
    LOG_BETA,
    LOG_DRIFT,
    REACH,
    Chain,
)
from preflearn.permutations.distances import FOOTRULE, KENDALL, SPEARMAN, distance_code
from preflearn.permutations.draws import draw_mallows
from preflearn.permutations.partition import agreement, partition_table
from preflearn.results.over_time import MOST_AHEAD, DynamicPosterior
from preflearn.results.questions import with_slips

if TYPE_CHECKING:
    from preflearn.models.mallows.dynamic import DynamicMallows

_WARM_UP_STEPS = 60
# Forecasts are drawn in groups of draws with nearly the same β.
_RATE_GROUPS = 40


class PathPosterior(DynamicPosterior):
    """Its draws include "beta", and "path" and "alphas": the consensus and α of each period."""

    model: "DynamicMallows"

    def __init__(self, model: "DynamicMallows", data: Dataset) -> None:
        self.periods = periods = Periods.of(data, model.period)
        name = model.distance if model.distance == "footrule" else model.distance.capitalize()
        title = f"Dynamic Mallows model with the {name} distance over {periods.describe()}"
        super().__init__(model, data, title, periods.notes + tie_notes(data))
        n, count, self.distance = len(data.items), periods.count, distance_code(model.distance)
        each = _evidence_by_period(data, periods)
        self.problem = _problem(model, each, n, count)
        self.ranks = np.concatenate([one.ranks for one in each.values()]).T.astype(np.int16, "C")
        self.debuts = np.zeros(n, dtype=np.int64)
        self.rough = np.zeros((count, n))
        for t, one in each.items():
            self.rough[t] = _rough_ranks(one)
        cost = 1 if self.distance in (FOOTRULE, SPEARMAN) else 1 + n / 8
        self.step_seconds = (
            1e-9 * n * kernels.SWEEPS * cost * (40 * count + 4 * self.ranks.shape[1])
        )
        self.state_bytes, self.draw_bytes = 2 * self.ranks.size, count * (2 * n + 8)

    def start(self, stream: Array) -> State:
        """Near each period's mean ranks, with chains that differ in how much they smooth them."""
        from scipy.ndimage import gaussian_filter1d

        random, (count, n) = generator(stream), self.rough.shape
        smooth = gaussian_filter1d(self.rough, random.uniform(0.3, 2), axis=0)
        smooth += 0.01 * self.rough.mean(axis=0)
        smooth += random.normal(size=n) * 0.3 * (smooth.std(axis=1, keepdims=True) + 1e-9)
        orders = np.argsort(smooth).astype(np.int32)
        loose = 2 / n if self.distance == SPEARMAN else 1
        alpha, beta = (
            math.log((fixed or loose) / n) for fixed in (self.model.alpha, self.model.beta)
        )
        chain = Chain(
            orders,
            np.argsort(orders).T.astype(np.int16, "C"),
            self.ranks.copy(),
            np.full(count, alpha),
            np.array([beta, math.log(self.problem.mean_drift or 1), n - 1]),
        )
        return {"stream": stream, "warmed": np.zeros(1)} | chain._asdict()

    def warm_up(self, state: State) -> bool:
        steps = int(np.clip(0.1 / self.step_seconds, 1, _WARM_UP_STEPS / 2))
        self.advance(state, 1, steps)
        if self.distance in (FOOTRULE, SPEARMAN, KENDALL):
            # Trades reach about as far as rankings stray from their consensus.
            homes = np.repeat(state["path"], np.diff(self.problem.starts), axis=1)
            stray = np.abs(state["ranks"] - homes).mean()
            state["numbers"][REACH] = min(max(2 * stray, 2), len(homes) - 1)
        state["warmed"] += steps
        return bool(state["warmed"][0] >= _WARM_UP_STEPS)

    def advance(self, state: State, draws: int, thin: int) -> Draws:
        chain, (count, n) = Chain(*(state[name] for name in Chain._fields)), self.rough.shape
        paths, log_rates = np.empty((draws, count, n), np.int16), np.empty((draws, count))
        kept = chain._replace(path=paths, log_rates=log_rates, numbers=np.empty((draws, 3)))
        scratch = new_scratch(self.distance, n, self.ranks.shape[1])
        kernels.advance(state["stream"], self.problem, chain, scratch, thin, kept)
        alphas, numbers = n * np.exp(log_rates), np.exp(kept.numbers[:, :REACH])
        found = {"consensus": paths[:, -1].copy(), "alpha": alphas[:, -1].copy()}
        found |= {"beta": n * numbers[:, LOG_BETA], "path": paths, "alphas": alphas}
        return found | ({"alpha_drift": numbers[:, LOG_DRIFT]} if self.problem.mean_drift else {})

    def draws_at(self, draws: Draws, position: int, stream: Array) -> Draws:
        nearest = min(max(position, 0), self.periods.count - 1)
        if (steps := abs(position - nearest)) > MOST_AHEAD:
            raise DataError(f"A forecast can go at most {MOST_AHEAD:,} periods from the data.")
        ranks, alpha = draws["path"][:, nearest].copy(), draws["alphas"][:, nearest].copy()
        if steps and "alpha_drift" in draws:
            noise = generator(stream).normal(size=len(alpha)) * math.sqrt(steps)
            alpha *= np.exp(np.clip(draws["alpha_drift"] * noise, -30, 30))
        n, by_beta = ranks.shape[1], np.argsort(draws["beta"], kind="stable")
        for group in np.array_split(by_beta, min(_RATE_GROUPS, len(ranks))) if steps else ():
            rate = float(np.median(draws["beta"][group])) / n
            changes = draw_mallows(stream, n, rate, self.distance, steps * len(group))
            for change in changes.reshape(steps, len(group), n):
                ranks[group] = np.take_along_axis(change, ranks[group] - 1, axis=1) + 1
        return {"consensus": ranks, "alpha": alpha}

    def quantities(self, draws: Draws) -> list[Quantity]:
        labels, path = self.periods.labels, draws["path"]
        names = [f"{item}, {period}" for period, item in product(labels, self.data.items)]
        single = [Quantity(name, draws[name]) for name in ("beta", "alpha_drift") if name in draws]
        if self.problem.mean_drift:
            single.append(Quantity("alpha", draws["alphas"], "item", labels))
        ranks = Quantity("rank", path.reshape(*path.shape[:2], -1), "rank", names)
        return [Quantity("alpha", draws["alpha"]), *single, ranks]

    def chances_by_lead(self, draws: Draws, *, own: bool) -> Array:
        return around_consensus(with_slips(len(self.data.items), 0), draws["alpha"], self.distance)

    def parameters(self, draws: Draws) -> dict[str, Array]:
        n = len(self.data.items)
        shares = {"agreement": draws["alpha"], "steadiness": draws["beta"]}
        derived = {name: agreement(n, values, self.distance) for name, values in shares.items()}
        return super().parameters(draws) | derived


def _evidence_by_period(data: Dataset, periods: Periods) -> dict[int, Evidence]:
    """A profile for each person in each period in which anyone says anything."""
    check_memory("A consensus for each period", 40 * periods.count * len(data.items))
    found = {}
    for t in np.unique(np.concatenate(periods.codes)).tolist():
        rows = zip(data.parts, periods.codes, strict=True)
        parts = [part.take(codes == t) for part, codes in rows if (codes == t).any()]
        try:
            evidence = gather(Dataset(parts, data.items), mistakes=False)
        except Contradiction as error:
            advice = "DynamicBradleyTerry allows for answers that contradict each other."
            raise DataError(f"In {periods.name(t)}: {error} {advice}") from None
        try:
            evidence = evidence.informative().merged()
        except DataError:
            continue
        size = float(evidence.counts[~evidence.settled].sum())
        check_memory("A ranking for each assessor", 40 * size * len(data.items))
        found[t] = one_each(evidence, mixture=False)
    if not found:
        raise DataError("No assessor prefers any item to another, so there is nothing to fit.")
    return found


def _problem(
    model: "DynamicMallows", each: dict[int, Evidence], n: int, count: int
) -> kernels.Problem:
    sizes, people = np.zeros(count, dtype=np.int64), np.zeros(count)
    for t, one in each.items():
        sizes[t], people[t] = len(one.counts), one.n_people
    starts, slots, others = offsets_of(sizes), [], []
    for t, one in each.items():
        who, winners, losers, _ = one.edges
        slots += [(starts[t] + who.astype(np.int64)) * n + items for items in (winners, losers)]
        others += [losers, -1 - winners]
    slot, other = np.concatenate(slots), np.concatenate(others).astype(np.int32)
    distance = distance_code(model.distance)
    table = partition_table(n, distance)
    drifts = model.alpha is None and not model.constant_alpha
    return kernels.Problem(
        distance,
        starts,
        np.concatenate([one.cells for one in each.values()]).T.astype(np.int16, "C"),
        np.concatenate([one.counts for one in each.values()]).astype(np.float64),
        np.array([t in each and not each[t].settled.all() for t in range(count)]),
        offsets_of(np.bincount(slot, minlength=n * starts[-1] * (len(slot) > 0))),
        other[np.argsort(slot, kind="stable")],
        people,
        Dispersion(table, model.alpha is not None, 1.0, 0.0),
        Dispersion(table, model.beta is not None, 1.0, 0.0),
        0.5 * drifts / math.sqrt(count - 1),
    )


def _rough_ranks(evidence: Evidence) -> Array:
    """Each item's mean rank, centred, where a ranking's open parts count as level."""
    count, n = evidence.cells.shape
    keys = (evidence.cells + n * np.arange(count)[:, None]).ravel()
    means = np.bincount(keys, evidence.ranks.ravel()) / np.maximum(np.bincount(keys), 1)
    ranks = means[keys].reshape(count, n)
    who, winners, losers, _ = evidence.edges
    for items in (winners, losers):
        ranks[who, items] = evidence.ranks[who, items]
    return np.asarray(evidence.counts @ ranks / evidence.n_people - (n - 1) / 2)

"""The answers that only a Mallows posterior gives."""

from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.compiled.random import new_stream
from preflearn.data import Comparisons, Rankings
from preflearn.inference.mixtures import mix
from preflearn.models.mallows.individuals import MallowsIndividuals
from preflearn.models.mallows.likelihood.marginal import summed_out
from preflearn.models.mallows.likelihood.mistakes import NONE, mistake_probabilities
from preflearn.models.mallows.posterior import MallowsPosterior
from preflearn.models.mallows.profiles import Evidence, gather
from preflearn.models.mallows.samplers.latent.sampler import LatentPosterior
from preflearn.permutations.partition import mean_distance
from preflearn.results import Fit, Individuals

_PAIRS_AT_ONCE = 512


class MallowsFit(Fit):
    """The posterior of a Mallows model."""

    posterior: MallowsPosterior

    def mistakes(self) -> pd.DataFrame:
        """The comparisons, with the `probability` that each contradicts its assessor's own ranking.

        The likeliest mistakes come first. The index is the position of the row in its table.
        """
        if self.posterior.mistakes.kind == NONE:
            raise ValueError(
                'This fit has no mistakes. Fit with mistakes="bernoulli" or "logistic".'
            )
        tables = []
        for number, part in enumerate(self.data.parts):
            if isinstance(part, Comparisons) and not part.derived:
                rows, codes = (
                    np.flatnonzero(~part.ties & (part.counts > 0)),
                    self.data.item_codes(part),
                )
                who = self.data.assessor_codes(number)[part.assessor_codes[rows]]
                winners, losers = codes[part.winners[rows]], codes[part.losers[rows]]
                n = len(self.items)
                wrong = _by_lead(self.individuals, who, winners, losers, np.arange(-n, n) < 0)
                columns = {"assessor": self.assessors[who], "winner": self.items[winners]}
                columns |= {"loser": self.items[losers], "probability": wrong}
                tables.append(pd.DataFrame(columns, index=rows))
        return pd.concat(tables).sort_values("probability", ascending=False, kind="stable")

    def pair_probabilities(self, a: Array, b: Array, assessors: Array | None = None) -> Array:
        """The probability that a fresh answer puts item `a` above item `b`, mistakes included.

        All three are positions, in `items` and in `assessors`; -1 or None is a new person.
        """
        a, b, n = np.asarray(a), np.asarray(b), len(self.items)
        who = np.full(len(a), -1) if assessors is None else np.asarray(assessors)
        points = self.posterior.points(self.run.draws, 200)
        wrong = mistake_probabilities(self.posterior.mistakes.kind, points.mistakes, n)
        by_lead = np.concatenate([[0], wrong[::-1], [0.5], 1 - wrong])
        out = np.empty(len(a))
        for rows, known in ((who >= 0, True), (who < 0, False)):
            if rows.any():
                source = self.individuals if known else self._stranger
                out[rows] = _by_lead(source, who[rows] * known, a[rows], b[rows], by_lead)
        return out

    def log_predictive(self, new_data: Rankings) -> Array:
        """The log probability of each row, as the answer of a new person."""
        rows = np.arange(len(new_data), dtype=np.int32)
        each = new_data.replace(
            anonymous=True, assessor_codes=rows, assessors=pd.RangeIndex(len(rows))
        )
        evidence = gather(self.over_items(each), mistakes=False).merged()
        fits = self._pointwise(evidence)
        return np.asarray(np.logaddexp.reduce(fits)[evidence.profiles] - np.log(len(fits)))

    def pointwise_log_likelihood(self) -> tuple[Array, Array]:
        """Each distinct assessor's log-likelihood (columns) in some draws, and her count."""
        evidence = self.posterior.evidence.merged()
        return self._pointwise(evidence), evidence.counts

    def within_distance(self) -> Array:
        """Draws of the total distance of the assessors' own rankings from their consensus."""
        if "within_distance" in self.draws:
            return np.asarray(self.draws["within_distance"].ravel())
        posterior = self.posterior
        evidence, points = posterior.evidence, posterior.points(self.run.draws, 60)
        if isinstance(posterior, LatentPosterior):
            engine, stream = posterior.engine, new_stream(self.settings.seed)
            state = posterior.landscape.settle(stream, points.at(0))
            return engine.run(stream, state, engine.effort(state), self.run.thin, 100)[1][20:]
        # The expected distance is minus the slope of the unnormalized likelihood in the rate.
        stream, totals = new_stream(0), []
        for point in map(points.at, range(len(points.orders))):
            fits = posterior.fits(stream, evidence, posterior.profiles, point)
            moved = point._replace(log_rates=point.log_rates + 1e-5)
            slope = (posterior.fits(stream, evidence, posterior.profiles, moved) - fits) / 1e-5
            typical = [[mean_distance(posterior.dispersion.table, u)] for u in point.log_rates]
            apart = typical - slope / np.exp(point.log_rates)[:, None]
            totals.append((mix(fits, point.log_weights)[1] * apart).sum(axis=0) @ evidence.counts)
        return np.array(totals)

    @cached_property
    def _stranger(self) -> Individuals:
        n = len(self.items)
        nothing = self.posterior.evidence.edges.where(np.arange(0))
        one = np.ones(1, dtype=np.int64)
        blank = Evidence(
            np.zeros((1, n), np.int16), np.arange(n, dtype=np.int16)[None], nothing, one, one - 1
        )
        return MallowsIndividuals(self.posterior, self, self.data, blank)

    def _pointwise(self, evidence: Evidence) -> Array:
        """Draws by profiles, for as many draws as take a moment."""
        posterior, stream = self.posterior, new_stream(self.settings.seed)
        profiles = summed_out(evidence, posterior.distance)
        draws = 24 if profiles is None else int(np.clip(1e7 / evidence.cells.size, 50, 400))
        points = posterior.points(self.run.draws, draws)
        return np.array(
            [
                mix(posterior.fits(stream, evidence, profiles, point), point.log_weights)[0]
                for point in map(points.at, range(len(points.orders)))
            ]
        )


def _by_lead(source: Individuals, people: Array, a: Array, b: Array, values: Array) -> Array:
    """For each person, the mean of `values[n + the lead of a over b]` in her own ranking."""
    out, n = np.empty(len(people)), len(values) // 2

    def fill(ranks: Array, rows: Array, offsets: Any) -> None:
        for start in range(0, len(rows), _PAIRS_AT_ONCE):
            some, at = rows[start : start + _PAIRS_AT_ONCE], offsets[start : start + _PAIRS_AT_ONCE]
            out[some] = values[n + ranks[at, :, b[some]] - ranks[at, :, a[some]]].mean(axis=1)

    source.each_batch(people, np.arange(len(people)), fill)
    return out

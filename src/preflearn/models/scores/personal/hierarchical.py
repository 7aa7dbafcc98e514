"""The hierarchical Bradley-Terry model, in which each assessor has scores of her own."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator, new_stream
from preflearn.data import Comparisons, Dataset, Rankings
from preflearn.data.pairs import pairs_of
from preflearn.data.ragged import offsets_of, spans
from preflearn.errors import DataError, check_positive
from preflearn.inference import Draws, State
from preflearn.limits import check_memory
from preflearn.models.base import BayesianModel
from preflearn.models.scores.bradley_terry import BradleyTerry
from preflearn.models.scores.fit import ScoreFit
from preflearn.models.scores.options import DEFAULT_STRENGTH, check_options
from preflearn.models.scores.personal.leaps import trajectory
from preflearn.models.scores.personal.moves import LEAST_SHAPE, Cells, personal_draws, sweep
from preflearn.models.scores.posterior import ScorePosterior, SmoothPosterior
from preflearn.models.scores.predictors.base import score_draws
from preflearn.models.scores.priors.gamma import GammaPrior
from preflearn.models.scores.priors.known_scores import KnownScores
from preflearn.results import Fit, Individuals, Posterior
from preflearn.results.posterior import SelfSampling
from preflearn.results.ranks import ranks_of_scores

_WARM_UP_STEPS = 80
_ACCEPTANCE = 0.85
_PERSONAL_DRAWS = 800
_PERSONAL_PASSES = 12
_BATCH_CELLS = 2**17


class HierarchicalFit(ScoreFit):
    """`scores` are the logs of the mean worths. Each assessor's own ranking is there too."""

    def pair_probabilities(self, a: Array, b: Array, assessors: Array | None = None) -> Array:
        """As for any score fit. Without an assessor, or for the code -1, she is a new one."""
        found = super().pair_probabilities(a, b)
        if assessors is None:
            return found
        personal = self.individuals
        assert isinstance(personal, PersonalScores)
        a, b, assessors = np.asarray(a), np.asarray(b), np.asarray(assessors)
        batches, offsets = np.divmod(assessors, personal.batch_size)
        order = np.argsort(batches, kind="stable")
        for rows in np.split(order, np.flatnonzero(np.diff(batches[order])) + 1):
            if len(rows) and batches[rows[0]] >= 0:
                scores = personal.scores(int(batches[rows[0]]))
                gaps = scores[offsets[rows], :, a[rows]] - scores[offsets[rows], :, b[rows]]
                found[rows] = (1 + np.tanh(gaps / 2).mean(axis=1)) / 2
        return found


@dataclass(frozen=True, repr=False)
class HierarchicalBradleyTerry(BayesianModel[HierarchicalFit]):
    """Assessor j prefers a to b with odds μ_ja : μ_jb, and her worths vary around shared ones.

    μ_ji is gamma with mean μ_i, and μ_i is inverse gamma. Scores are ln μ_i, with mean zero. A tie
    is half a win each. Rankings, ratings and clicks are split into pairs, which are not counted as
    independent. Crispino and Frigessi, in Liu et al. (2019), eqs. 13 and 14.

    Args:
        shape: Of the gamma distribution: the larger, the more alike the assessors. By default it
            is learned, with a log-normal prior (median 1, sd 1.5 on the log scale, from 0.04).
        score_prior: The shape of the inverse gamma prior. By default 1, or less if the data show
            the scores to be further apart.
        prior_scores, prior_strength: As in `BradleyTerry`, for the shared scores.

    Example:
        >>> choices = {"assessor": [1, 1, 2], "winner": list("ABC"), "loser": list("BCA")}
        >>> fit = HierarchicalBradleyTerry().fit(Comparisons(choices), seed=1)
        >>> fit.prefers("C", "A", assessor=2) > fit.prefers("C", "A", assessor=1)
        True
    """

    fit_type = HierarchicalFit
    name = "Hierarchical Bradley-Terry"
    log_odds_per_unit = 1.0

    shape: float | None = None
    score_prior: float | None = None
    prior_scores: Any = None
    prior_strength: float = DEFAULT_STRENGTH

    def __post_init__(self) -> None:
        check_options(self)
        for option in ("shape", "score_prior"):
            if (value := getattr(self, option)) is not None:
                check_positive(option, value)
                if value < LEAST_SHAPE:
                    raise ValueError(f"{option} must be at least {LEAST_SHAPE}, not {value}.")

    def posterior(self, data: Dataset) -> Posterior:
        return HierarchicalPosterior(self, data)

    def pair_predictor(
        self, data: Dataset, scores: Array, parameters: Mapping[str, Array]
    ) -> Callable[[Array, Array], Array]:
        """For a new assessor, whose ratio of two gamma variates is taken at even quantiles."""
        from scipy.special import betaincinv, logit

        levels = (np.random.default_rng(0).permutation(len(scores)) + 0.5) / (2 * len(scores))
        noise = logit(betaincinv(parameters["shape"], parameters["shape"], levels))[:, None]

        def predict(a: Array, b: Array) -> Array:
            gaps = scores[:, a] - scores[:, b]
            both = np.tanh((gaps + noise) / 2) + np.tanh((gaps - noise) / 2)
            return np.asarray(0.5 + both.mean(axis=0) / 4)

        return predict

    def ranking_term(self, *_: Any) -> Any:
        raise NotImplementedError(f"{self.name} gives no probability to a whole ranking.")


class HierarchicalPosterior(ScorePosterior, SelfSampling):
    def __init__(self, model: HierarchicalBradleyTerry, data: Dataset) -> None:
        if any(isinstance(p, Comparisons) and p.anonymous and not p.derived for p in data.parts):
            raise DataError(
                "HierarchicalBradleyTerry needs to know who made each comparison: add the column "
                "'assessor', or use BradleyTerry."
            )
        self.cells = cells_of(data, everyone=True)
        pooled = SmoothPosterior(BradleyTerry(ties="half", order_effect=False), data)
        self.pooled, n = pooled.sampler.mode, len(data.items)
        shape = float(model.score_prior or GammaPrior(1.0).widened(-self.pooled).shape)
        title, notes = f"{model.name}, inverse gamma prior with shape {shape:.3g}", pooled.notes
        self.prior = np.array([np.full(n, shape), np.ones(n)])
        if model.prior_scores is not None:
            # The conjugate counterpart of a normal error, around the usual prior's mode.
            known = KnownScores.of(model.prior_scores, model.prior_strength, data.items)
            worths = np.exp(known.scores - known.scores.mean()) / shape
            self.prior[:, known.items] += known.precision * np.array([np.ones(len(worths)), worths])
            title += f", prior scores of strength {model.prior_strength:g}"
            notes += known.notes
        super().__init__(model, data, title, notes)
        size, (a, b, games) = len(self.cells.items), self.cells.pairs()
        as_second = np.bincount(b, games, size)
        self.games = a, b, games, self.cells.wins - as_second
        self.played = np.bincount(a, games, size) + as_second * 1.0
        self.step_seconds = 3e-5 + 1e-7 * (size + n) + 6e-8 * len(games)
        self.state_bytes, self.draw_bytes = 64 * size + 8 * len(games), 10 * n

    def start(self, stream: Array) -> State:
        random, n = generator(stream), len(self.pooled)
        means = self.pooled + random.normal(0, 0.5, n)
        shape = self.model.shape or np.exp(random.uniform(-1, 1.5))
        return {
            "stream": stream,
            "means": means,
            "shape": np.array([shape], dtype=np.float64),
            "own": means[self.cells.items] + random.normal(0, 0.5, len(self.cells.items)),
            "widths": 2 / np.sqrt(1 + np.diff(self.cells.item_starts)),
            "step": np.array([(1 + len(self.cells.items)) ** -0.25]),
            "done": np.zeros(1, dtype=np.int64),
        }

    def warm_up(self, state: State) -> bool:
        random, done = generator(state["stream"]), state["done"]
        for _ in range(int(np.clip(0.1 / self.step_seconds, 1, 20))):
            rate = 2 / np.sqrt(9 + done[0])
            chance = self._step(state, random, rate)
            state["step"][:] = min(state["step"][0] * np.exp(rate * (chance - _ACCEPTANCE) / 2), 1)
            done += 1
        return bool(done[0] >= _WARM_UP_STEPS)

    def advance(self, state: State, draws: int, thin: int) -> Draws:
        random = generator(state["stream"])
        means, shapes = np.empty((draws, len(self.pooled))), np.empty(draws)
        for draw in range(draws):
            for _ in range(thin):
                self._step(state, random, 0.0)
            means[draw], shapes[draw] = state["means"], state["shape"][0]
        return score_draws(means) | {"shape": shapes}

    def individuals(self, fit: Fit, data: Dataset) -> Individuals:
        return PersonalScores(fit, data)

    def _step(self, state: State, random: np.random.Generator, rate: float) -> float:
        """A sweep, which copes with any data, and a trajectory, whose chance is returned."""
        stream, cells, learn = state["stream"], self.cells, self.model.shape is None
        moving = state["means"], state["shape"], state["own"]
        sweep(stream, tuple(cells), self.prior, learn, state["widths"], rate, *moving)
        momentum = random.standard_normal(len(cells.items) + len(self.pooled) + 1)
        step = state["step"][0] * random.uniform(0.7, 1.2)
        known = self.games, cells.items, self.played, self.prior
        return trajectory(stream, *known, learn, step, momentum, *moving)


class PersonalScores(Individuals):
    """Each assessor's worths, sampled afresh given draws of the shared ones."""

    def __init__(self, fit: Fit, data: Dataset) -> None:
        n = len(data.items)
        every = -(-fit.draws["shape"].size // _PERSONAL_DRAWS)
        self.means = fit.draws["scores"].reshape(-1, n)[::every].astype(np.float64, order="C")
        self.shapes = fit.draws["shape"].ravel()[::every].copy()
        self.cells, self.seed = cells_of(data, everyone=False), fit.settings.seed
        batch_size = max(1, _BATCH_CELLS // self.means.size)
        super().__init__(data, np.arange(len(data.assessors)), batch_size, fit.settings.threads)

    def scores(self, batch: int) -> Array:
        """Log worths of shape (assessor, draw, item)."""
        first = batch * self.batch_size
        out = np.empty((min(self.batch_size, len(self.assessors) - first), *self.means.shape))
        stream, cells = new_stream(self.seed, 1, batch), tuple(self.cells)
        personal_draws(stream, cells, first, self.means, self.shapes, _PERSONAL_PASSES, out)
        return out

    def draw(self, batch: int) -> Array:
        return ranks_of_scores(self.scores(batch))


def cells_of(data: Dataset, *, everyone: bool) -> Cells:
    """With `everyone`, a ranking with a count becomes that many assessors; otherwise one."""
    from scipy.sparse import coo_array

    n, n_people, columns = len(data.items), len(data.assessors), []
    for number, part in enumerate(data.parts):
        copies = part.counts if isinstance(part, Rankings) else None
        once = part if copies is None else part.replace(counts=np.minimum(copies, 1))
        pairs = pairs_of(data, once, merge=False).halved()
        by_row = isinstance(part, Comparisons | Rankings)
        who = data.assessor_codes(number)[part.assessor_codes[pairs.rows] if by_row else pairs.rows]
        columns.append((who, pairs.a, pairs.b, *pairs.weights * [pairs.wins, pairs.losses]))
        if everyone and copies is not None and (copies > 1).any():
            extra = np.maximum(copies - 1, 0)
            check_memory("Scores for each assessor", 200.0 * extra[pairs.rows].sum(dtype=float))
            who = n_people + spans(offsets_of(extra)[pairs.rows], extra[pairs.rows])
            pairs = pairs.take(np.repeat(np.arange(len(pairs)), extra[pairs.rows]))
            columns.append((who, pairs.a, pairs.b, *pairs.weights * [pairs.wins, pairs.losses]))
            n_people += int(extra.sum())
    who, a, b, wins, losses = map(np.concatenate, zip(*columns, strict=True))
    keys, cell = np.unique(
        np.append(who * np.int64(n) + a, who * np.int64(n) + b), return_inverse=True
    )
    rival, size = np.roll(cell, len(a)), len(keys)
    met = coo_array((np.tile(wins + losses, 2), (cell, rival)), (size, size)).tocsr()
    owners, items = np.divmod(keys, n)
    return Cells(
        offsets_of(np.bincount(owners, minlength=n_people)),
        items.astype(np.int32),
        np.bincount(cell, np.append(wins, losses), size).astype(np.float64),
        met.indptr.astype(np.int64),
        met.indices.astype(np.int32),
        met.data,
        np.argsort(items, kind="stable"),
        offsets_of(np.bincount(items, minlength=n)),
    )

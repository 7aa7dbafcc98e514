"""The draws from which a fit chooses its next questions, and its exploring recommendations."""

from typing import Any, cast

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Rankings
from preflearn.data.labels import locate
from preflearn.errors import check_whole
from preflearn.inference import seed_or_random
from preflearn.results.individuals import placed_items
from preflearn.results.questions import Beliefs, chances_by_lead, chances_by_score
from preflearn.results.ranks import RankSample


def beliefs_of(source: Any, assessor: Any, newcomer: bool, cluster: int | None) -> Beliefs:
    """`source` is a fit or a prediction. The other arguments are those of `suggest`."""
    if (assessor is not None) + bool(newcomer) + (cluster is not None) > 1:
        raise ValueError("Give one of an assessor, a newcomer and a cluster, not several.")
    fit = getattr(source, "fit", source)
    draws = dict(fit.draws)
    n = len(fit.items)
    if assessor is not None or (newcomer and fit.has_individuals):
        ranks = _own_sample(source, assessor).ranks[:, None]
        return Beliefs(
            ranks, chances_by_lead(ranks, fit.posterior.chances_by_lead(draws, own=True))
        )
    if cluster is not None:
        check_whole("cluster", cluster, least=0, most=fit.n_clusters - 1)
    ranks = draws["consensus"].reshape(-1, fit.n_clusters, n)
    weights = draws["weights"].reshape(len(ranks), -1) if fit.n_clusters > 1 else None
    if "scores" in draws:
        scores = draws["scores"].reshape(ranks.shape)
        unit = fit.model.log_odds_per_unit
        return Beliefs(ranks, chances_by_score(scores, unit, weights))
    by_lead = fit.posterior.chances_by_lead(draws, own=False)
    return Beliefs(ranks, chances_by_lead(ranks, by_lead, weights))


def thompson_sample(source: Any, m: int, assessor: Any, seed: int | None) -> pd.DataFrame:
    """The table of `explore`."""
    check_whole("m", m)
    random = np.random.default_rng(seed_or_random(seed))
    sample = _own_sample(source, assessor)
    rest: Array = np.arange(len(source.items))
    if assessor is not None:
        placed = placed_items(source.individuals.data)[locate(source.assessors, [assessor])]
        rest = np.setdiff1d(rest, placed.indices)
    ranks = sample.ranks[:, rest]
    best = np.argsort(ranks[random.choice(len(ranks), p=sample.weights)])[:m]
    last = np.sort(ranks, axis=1)[:, len(best) - 1 : len(best)]
    chances = sample.mean(ranks[:, best] <= last)
    return pd.DataFrame({"item": source.items[rest[best]], "probability": chances})


def _own_sample(source: Any, assessor: Any) -> RankSample:
    """Without an assessor, of someone who has said nothing."""
    fit = getattr(source, "fit", source)
    if assessor is not None or not fit.has_individuals:
        return cast(RankSample, source.rank_sample(assessor))
    if "_newcomer" not in vars(fit):
        # Data must rank something, so the silent row is taken from beside one that does.
        both = Rankings.from_orderings([[], list(fit.items[:2])], fit.items, "unseen")
        fit._newcomer = fit.predict(both.take([0])).rank_sample(0)
    return cast(RankSample, fit._newcomer)

"""How figures 4 and 8 of Liu et al. depend on priors that the paper does not state."""

from liu_pairs import nested_pairs, personal_results
from study import LUCE, MALLOWS

import preflearn as pf


def run(study):
    own = study.potatoes.to_table()
    sets = [dict(nested_pairs(study.potatoes, seed)) for seed in study.repeats(10)]

    def fits(model, percent):
        return [study.fit(model, each[percent], seed) for seed, each in enumerate(sets)]

    # On pairs, Plackett-Luce is Bradley-Terry with the gamma prior of Caron and Doucet.
    for percent in (10, 20):
        both = zip(fits(LUCE, percent), fits(MALLOWS, percent), strict=True)
        gaps = [
            a.mean_squared_error(study.truth) - b.mean_squared_error(study.truth) for a, b in both
        ]
        what = f"mse at {percent}%, Bradley-Terry with a Gamma(1) prior less Mallows"
        study.note("Fig. 4", what, "above 0", gaps)
    for shape, percent, published in ((1, 10, "1.7"), (0.1, 10, "1.7"), (0.1, 50, "2.5")):
        model = pf.HierarchicalBradleyTerry(shape=shape, score_prior=1)
        hits = [personal_results(fit, own)["top 3 correct"] for fit in fits(model, percent)]
        what = f"Top 3 correct at {percent}%, hierarchical with the shape fixed at {shape}"
        study.note("Fig. 8", what, published, hits, 10)

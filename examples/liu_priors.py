"""How figures 4 and 8 of Liu et al. depend on priors that the paper does not state."""

from liu_pairs import nested_pairs, personal_results
from study import LUCE, MALLOWS

import preflearn as pf

FIGURE_8 = {(1, 10): "1.7", (0.1, 10): "1.7", (0.1, 50): "2.5"}


def one_draw(study, seed):
    own, sets, row = study.potatoes.to_table(), dict(nested_pairs(study.potatoes, seed)), {}
    # On pairs, Plackett-Luce is Bradley-Terry with the gamma prior of Caron and Doucet.
    for percent in (10, 20):
        a, b = (study.fit(model, sets[percent], seed) for model in (LUCE, MALLOWS))
        row[percent] = a.mean_squared_error(study.truth) - b.mean_squared_error(study.truth)
    for shape, percent in FIGURE_8:
        model = pf.HierarchicalBradleyTerry(shape=shape, score_prior=1)
        fit = study.fit(model, sets[percent], seed)
        row[shape, percent] = personal_results(fit, own)["top 3 correct"]
    return row


def run(study):
    runs = study.repeat(10, one_draw)
    for percent in (10, 20):
        what = f"mse at {percent}%, Bradley-Terry with a Gamma(1) prior less Mallows"
        study.note("Fig. 4", what, "above 0", [row[percent] for row in runs])
    for (shape, percent), published in FIGURE_8.items():
        what = f"Top 3 correct at {percent}%, hierarchical with the shape fixed at {shape}"
        study.note("Fig. 8", what, published, [row[shape, percent] for row in runs], 10)

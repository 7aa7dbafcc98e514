"""Liu et al., figures 1 and 2: the consensus from complete rankings of the potatoes."""

import pandas as pd
from study import LUCE, MALLOWS, heat, panels

import preflearn as pf

MODELS = {
    "Footrule": MALLOWS,
    "Spearman": pf.Mallows("spearman", alpha_rate=1),
    "Kendall": pf.Mallows("kendall", alpha_rate=0.1),
    "Plackett-Luce": LUCE,
}
# The paper names the potatoes A to T.
G, Q = "P7", "P17"


def run(study):
    fits = {
        name: [study.fit(model, study.potatoes, seed, min_ess=1000) for seed in study.repeats(10)]
        for name, model in MODELS.items()
    }
    figure, axes = panels(1, 4)
    for ax, (name, each) in zip(axes, fits.items(), strict=True):
        heat(each[0], name, ax, truth=study.truth)
    study.save(figure, "liu-01-02")

    def table(measure):
        return pd.DataFrame({name: map(measure, each) for name, each in fits.items()})

    mse = table(lambda fit: fit.mean_squared_error(study.truth))
    for name in MODELS:
        study.note("Fig. 1, 2", f"mse, {name}", "", mse[name])
    for name in ("Footrule", "Kendall"):
        study.note("Fig. 1", f"mse, {name} less Spearman", "above 0", mse[name] - mse["Spearman"])
        for letter, item, rank in (("Q", Q, "5"), ("G", G, "6")):
            modes = [fit.rank_probabilities().loc[item].idxmax() for fit in fits[name]]
            study.note("Fig. 1", f"Likeliest rank of potato {letter}, {name}", rank, modes)
    peak = table(lambda fit: fit.rank_probabilities().max(axis=1).mean())
    for name in ("Spearman", "Plackett-Luce"):
        what = f"Mean probability of the likeliest rank, footrule less {name}"
        study.note("Fig. 1, 2", what, "above 0", peak["Footrule"] - peak[name])

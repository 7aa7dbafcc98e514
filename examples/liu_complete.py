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


def one_seed(study, seed):
    fits = {name: study.fit(model, study.potatoes, seed, 1000) for name, model in MODELS.items()}
    if seed == 0:
        figure, axes = panels(1, 4)
        for ax, (name, fit) in zip(axes, fits.items(), strict=True):
            heat(fit, name, ax, truth=study.truth)
        study.save(figure, "liu-01-02")
    found = {}
    for name, fit in fits.items():
        chances = fit.rank_probabilities()
        found["mse", name] = fit.mean_squared_error(study.truth)
        found["peak", name] = chances.max(axis=1).mean()
        found |= {(item, name): chances.loc[item].idxmax() for item in (G, Q)}
    return pd.Series(found)


def run(study):
    runs = pd.DataFrame(study.repeat(10, one_seed))
    mse, peak = runs["mse"], runs["peak"]
    for name in MODELS:
        study.note("Fig. 1, 2", f"mse, {name}", "", mse[name])
    for name in ("Footrule", "Kendall"):
        study.note("Fig. 1", f"mse, {name} less Spearman", "above 0", mse[name] - mse["Spearman"])
        for letter, item, rank in (("Q", Q, "5"), ("G", G, "6")):
            what = f"Likeliest rank of potato {letter}, {name}"
            study.note("Fig. 1", what, rank, runs[item, name])
    for name in ("Spearman", "Plackett-Luce"):
        what = f"Mean probability of the likeliest rank, footrule less {name}"
        study.note("Fig. 1, 2", what, "above 0", peak["Footrule"] - peak[name])

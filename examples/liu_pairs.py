"""Liu et al., figures 4 to 8: each assessor compares a share of the pairs of potatoes."""

import numpy as np
import pandas as pd
from study import MALLOWS, heat, panels

import preflearn as pf

MODELS = {
    "Mallows": MALLOWS,
    "Bradley-Terry": pf.BradleyTerry(),
    "Hierarchical": pf.HierarchicalBradleyTerry(),
}
PERCENTS = range(10, 101, 10)
# The models are closest with few pairs, so those shares get more runs than the paper's.
PAPERS_RUNS, CLOSE = 10, (10, 20)


def nested_pairs(full, seed):
    """For each percentage, pairs that include those of the smaller ones."""
    possible = full.n_items * (full.n_items - 1) // 2
    table = (
        pf.simulate.pairs(full, possible, seed=seed).to_table().sample(frac=1, random_state=seed)
    )
    for percent in PERCENTS:
        kept = table.groupby("assessor").head(possible * percent // 100)
        yield percent, pf.Comparisons(kept, full.items)


def personal_results(fit, own):
    errors = [fit.mean_squared_error(ranks, who) for who, ranks in own.iterrows()]
    hits = [(own.loc[who, fit.top_k(3, who).nlargest(3).index] <= 3).sum() for who in own.index]
    return {"own mse": np.mean(errors), "top 3 correct": np.mean(hits)}


def one_draw(study, seed):
    own, rows, fits = study.potatoes.to_table(), [], {}
    for percent, data in nested_pairs(study.potatoes, seed):
        if seed < PAPERS_RUNS or percent in CLOSE:
            for name, model in MODELS.items():
                fit = fits[name, percent] = study.fit(model, data, seed)
                row = {"model": name, "% of pairs": percent, "run": seed}
                row["consensus mse"] = fit.mean_squared_error(study.truth)
                rows.append(row | ({} if name == "Bradley-Terry" else personal_results(fit, own)))
    if seed == 0:
        draw_assessors(study, fits, own)
    return pd.DataFrame(rows)


def run(study):
    runs = pd.concat(study.repeat(40, one_draw), ignore_index=True)
    draw_curves(study, runs)
    compare(study, runs.set_index(["model", "% of pairs", "run"]).sort_index())


def draw_curves(study, runs):
    figure, axes = panels(1, 3, height=3.6)
    shared, personal = runs[runs["model"] != "Hierarchical"], runs.dropna()
    pf.plot_curves(shared, "% of pairs", "consensus mse", "model", ax=axes[0])
    pf.plot_curves(personal, "% of pairs", "own mse", "model", ax=axes[1])
    pf.plot_curves(personal, "% of pairs", "top 3 correct", "model", ax=axes[2])
    study.save(figure, "liu-04-05-08")


def draw_assessors(study, first, own):
    (heats, grid), (tops, sides), who = panels(2, 3), panels(1, 2, 5.5, 5), own.index[0]
    for name, axes, side in zip(("Hierarchical", "Mallows"), grid, sides, strict=True):
        for percent, ax in zip((20, 60, 100), axes, strict=True):
            heat(first[name, percent], f"{name}, {percent}%", ax, assessor=who, truth=own.loc[who])
        first[name, 50].plot.top_k(3, ax=side)
        side.set_xlabel(name)
    study.save(heats, "liu-06")
    study.save(tops, "liu-07")


def compare(study, runs):
    mse, own, hits = runs["consensus mse"], runs["own mse"], runs["top 3 correct"]
    study.note("Fig. 4", "mse at 20% of pairs, Mallows", "below 2", mse["Mallows", 20])
    for percent, published in {10: "above 0", 20: "above 0", 50: "", 100: ""}.items():
        what = f"mse at {percent}%, Bradley-Terry less Mallows"
        study.note(
            "Fig. 4", what, published, mse["Bradley-Terry", percent] - mse["Mallows", percent]
        )
    for percent in (10, 50, 100):
        what = f"Own ranking's mse at {percent}%, hierarchical less Mallows"
        study.note(
            "Fig. 5", what, "above 0", own["Hierarchical", percent] - own["Mallows", percent]
        )
    study.note("Fig. 6", "Own ranking's mse at 100%, Mallows", "0.00", own["Mallows", 100])
    published = {("Mallows", 10): "2.5", ("Hierarchical", 10): "1.7", ("Hierarchical", 50): "2.5"}
    for (name, percent), value in published.items():
        study.note("Fig. 8", f"Top 3 correct at {percent}%, {name}", value, hits[name, percent], 10)

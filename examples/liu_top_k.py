"""Liu et al., figure 3 and tables 1 and 2: each assessor ranks about 7 of the potatoes."""

import numpy as np
import pandas as pd
from study import LUCE, MALLOWS, heat, next_hits, panels, truncated_poisson

import preflearn as pf

MODELS = {"Mallows": MALLOWS, "Plackett-Luce": LUCE}
WEIGHED = "potato_weighing.csv"
TABLE_1 = {1: ("0.450", "0.077", "485"), 2: ("1.325", "0.333", "298")}
TABLE_2 = {
    "min": ("0.172", "0.210"),
    "25%": ("0.418", "0.576"),
    "50%": ("0.489", "0.673"),
    "mean": ("0.484", "0.651"),
    "75%": ("0.559", "0.755"),
    "max": ("0.642", "0.837"),
}


def cut(full, seed):
    known = truncated_poisson(np.random.default_rng(seed), 7, 17, len(full))
    return known, pf.simulate.top_k(full, known)


def one_cut(study, seed):
    full, offers = study.potatoes, []
    known, data = cut(full, seed)
    fits = {name: study.fit(model, data, seed) for name, model in MODELS.items()}
    hindsight = study.fit(MALLOWS, full, seed).predict(data)
    row = {f"{name} mse": fit.mean_squared_error(study.truth) for name, fit in fits.items()}
    for m in TABLE_1:
        offered = fits["Mallows"].recommend(m)
        offers.append(offered.assign(m=m, run=seed))
        row[f"hits {m}"] = next_hits(offered, full, known, m)
        row[f"hindsight {m}"] = next_hits(hindsight.recommend(m), full, known, m)
        row[f"chance {m}"] = np.mean(m * m / (full.n_items - known))
    return row, pd.concat(offers)


def weighed_cut(study, full, seed):
    known, data = cut(full, seed)
    fit, row = study.fit(MALLOWS, data, seed), {}
    for m in TABLE_1:
        offered = fit.recommend(m)
        row[f"hits {m}"] = next_hits(offered, full, known, m)
        row[f"probability {m}"] = offered["probability"].mean()
    return row


def weighed(study):
    """The same assessors also ranked the potatoes after lifting them. The paper omits that."""
    runs = pd.DataFrame(study.repeat(100, weighed_cut, pf.read(study.folder / WEIGHED)))
    for m, (hits, _, _) in TABLE_1.items():
        study.note("Table 1", f"Next {m}: correct, weighed by hand", hits, runs[f"hits {m}"], 10)
        what, published = f"Next {m}: mean, weighed by hand", TABLE_2["mean"][m - 1]
        study.note("Table 2", what, published, runs[f"probability {m}"], 10)


def draw(study, runs):
    figure, axes = panels(1, 3)
    for ax, (name, model) in zip(axes[:2], MODELS.items(), strict=True):
        heat(study.fit(model, cut(study.potatoes, 0)[1], 0), name, ax, truth=study.truth)
    pf.plot_paired(runs, "Mallows mse", "Plackett-Luce mse", ax=axes[2])
    study.save(figure, "liu-03")


def run(study):
    runs, offers = zip(*study.repeat(150, one_cut), strict=True)
    runs, offers = pd.DataFrame(runs), pd.concat(offers)
    draw(study, runs)
    gain = runs["Plackett-Luce mse"] - runs["Mallows mse"]
    study.note("Fig. 3", "mse, Plackett-Luce less Mallows", "above 0", gain)
    study.note("Fig. 3", "Share of runs in which Mallows has the lower mse", "1.00", gain > 0, 10)
    for m, (hits, chance, better) in TABLE_1.items():
        ours, blind = runs[f"hits {m}"], runs[f"chance {m}"]
        study.note("Table 1", f"Next {m}: correct", hits, ours, 10)
        study.note("Table 1", f"Next {m}: correct with hindsight", "", runs[f"hindsight {m}"])
        study.note("Table 1", f"Next {m}: correct by chance", chance, blind)
        study.note("Table 1", f"Next {m}: improvement, %", better, 100 * (ours / blind - 1), 10)
    for m, offered in offers.groupby("m"):
        # The paper pools ten runs, which matters for the extremes.
        summary = offered.groupby(offered["run"] // 10)["probability"].describe()
        for name, published in TABLE_2.items():
            study.note("Table 2", f"Next {m}: {name}", published[m - 1], summary[name], 1)
        excess = offered.groupby("run")["probability"].mean() - runs[f"hits {m}"] / m
        study.note("Table 2", f"Next {m}: mean probability less share correct", "", excess)
    if (study.folder / WEIGHED).is_file():
        weighed(study)

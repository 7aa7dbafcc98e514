"""Liu et al., figure 9: each assessor clicks on her best few potatoes."""

import numpy as np
import pandas as pd
from study import MALLOWS, next_hits, truncated_poisson

import preflearn as pf

MEANS = range(3, 13)


def one_draw(study, seed):
    full, rows = study.potatoes, []
    for mean in MEANS:
        # At least two potatoes must be left to recommend.
        random = np.random.default_rng([seed, mean])
        known = truncated_poisson(random, mean, full.n_items - 2, len(full))
        data = pf.simulate.top_clicks(full, known)
        fits = {
            "Mallows": study.fit(MALLOWS, data, seed),
            "Factorization": pf.MatrixFactorization().fit(data, seed=seed, threads=1),
        }
        for name, fit in fits.items():
            hits = next_hits(fit.recommend(2), full, known, 2)
            rows.append({"model": name, "run": seed, "mean clicks": mean, "correct of 2": hits})
    return pd.DataFrame(rows)


def run(study):
    runs = pd.concat(study.repeat(20, one_draw), ignore_index=True)
    study.save(pf.plot_curves(runs, "mean clicks", "correct of 2", "model"), "liu-09")

    hits = runs.set_index(["model", "run", "mean clicks"])["correct of 2"].unstack()
    for name in runs["model"].unique():
        study.note("Fig. 9", f"Next 2 correct, {name}", "above 1", hits.loc[name].mean(axis=1))
        slopes = np.polyfit(hits.columns, hits.loc[name].T, 1)[0]
        study.note("Fig. 9", f"Its change with each further click, {name}", "0.000", slopes)
    edge = (hits.loc["Mallows"] - hits.loc["Factorization"]).mean(axis=1)
    study.note("Fig. 9", "Next 2 correct, Mallows less factorization", "above 0", edge)

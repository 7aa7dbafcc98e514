"""Liu et al., figures 10 and 11 and table 3: three groups rank about 20 of 100 items."""

from dataclasses import replace

import numpy as np
import pandas as pd
from scipy.optimize import linear_sum_assignment
from study import LUCE, MALLOWS, heat, panels, truncated_poisson

import preflearn as pf

TABLE_3 = {"Plackett-Luce": ("0.250", "0.495", "0.255"), "Mallows": ("0.252", "0.492", "0.257")}
MODELS = {"Plackett-Luce": replace(LUCE, clusters=3), "Mallows": replace(MALLOWS, clusters=3)}
MOST_CLUSTERS = 7


def simulated(people, n, seed):
    up = np.arange(1, n + 1)
    centres = [up[::-1], up, np.roll(up[::-1], n // 2)]
    full = pf.simulate.mallows(people, n, 3, consensus=centres, weights=[1, 2, 1], seed=seed)
    known = truncated_poisson(np.random.default_rng(seed), n / 5, n - 3, people)
    return pf.simulate.top_k(full, known), centres


def results(fit, centres, members):
    """A row for each true cluster, about the fitted one that is nearest to it."""
    errors = np.array([[fit.mean_squared_error(c, cluster=k) for k in range(3)] for c in centres])
    _, found = linear_sum_assignment(errors)
    chances = fit.memberships()[found].to_numpy()
    columns = {"found": found, "mse": errors[range(3), found], "weight": fit.weights[found].values}
    columns["assigned"] = np.bincount(chances.argmax(axis=1), minlength=3) / len(members)
    columns["certainty"] = [chances[members == k, k].mean() for k in range(3)]
    return pd.DataFrame(columns)


def at_scale(study, seed):
    size = min(study.scale, 1)
    return *simulated(max(100, round(2000 * size)), max(10, 2 * round(50 * size)), seed), size


def one_draw(study, seed):
    data, centres, size = at_scale(study, seed)
    members = data.covariates["cluster"].to_numpy()
    fits = {name: study.fit(m, data, seed, max_seconds=60 * size) for name, m in MODELS.items()}
    found = {name: results(fit, centres, members) for name, fit in fits.items()}
    if seed == 0:
        figure, grid = panels(2, 3)
        for (name, fit), axes in zip(fits.items(), grid, strict=True):
            for ax, centre, cluster in zip(axes, centres, found[name]["found"], strict=True):
                heat(fit, name, ax, cluster=cluster, truth=centre)
                ax.set(yticks=[], ylabel="Items, in their true order")
        study.save(figure, "liu-10")
    return {(name, seed): table for name, table in found.items()}


def run(study):
    runs = pd.concat({k: v for each in study.repeat(6, one_draw) for k, v in each.items()})
    runs = runs.unstack()
    for name, published in TABLE_3.items():
        # The paper's Mallows figures are the shares assigned by the likeliest cluster.
        # They come from one simulated data set, whose groups' sizes are themselves random.
        shares = runs.loc[name]["assigned" if name == "Mallows" else "weight"]
        for k in range(3):
            study.note("Table 3", f"Cluster {k + 1}, {name}", published[k], shares[k], runs=1)
        mse = runs.loc[name]["mse"]
        what = f"mse, clusters 1 and 3 less cluster 2, {name}"
        study.note("Fig. 10", what, "above 0", mse[[0, 2]].mean(axis=1) - mse[1])
        study.note("Fig. 10", f"mse, mean of the clusters, {name}", "", mse.mean(axis=1))
    sure = runs.loc["Mallows"]["certainty"]
    what = "Probability of the right cluster, cluster 1 less the others"
    study.note("Fig. 11", what, "above 0", sure[0] - sure[[1, 2]].mean(axis=1))

    data, _, size = at_scale(study, 0)
    limits = {"min_ess": 50, "max_seconds": 1 + 14 * size}
    choice = pf.choose_clusters(data, MALLOWS, MOST_CLUSTERS, seed=1, **limits)
    study.fits += len(choice.fits)
    study.unconverged.update(repr(f.model) for f in choice.fits.values() if not f.converged)
    figure, axes = panels(1, 2, 5.5, 3.8)
    choice.fits[3].plot.memberships(ax=axes[0])
    choice.plot(ax=axes[1])
    study.save(figure, "liu-11")
    study.note("Fig. 11", "Number of clusters chosen", "3", [choice.clusters])

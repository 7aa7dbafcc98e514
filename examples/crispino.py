"""Crispino et al.: figure 1 and the top-3 success rates, for both models of mistakes."""

import numpy as np
from scipy.special import logit
from study import panels, truncated_poisson

import preflearn as pf

ITEMS, PAIRS, REPEATS = 10, 45, 8
TRUTH = np.arange(1, ITEMS + 1)
# The paper's text gives neither the number of assessors nor theta, so these are a choice.
BASE = {"N": 40, "θ": 0.1, "α": 3, "pairs": 25}
# Each from the harder setting to the easier one.
VARIED = {"θ": (0.2, 0.1, 0.05), "N": (20, 40, 80), "α": (2, 3, 4), "pairs": (15, 25, 35)}
SUCCESS = {(2, 15): "0.60 to 0.85", (3, 25): "0.90 to 1.00", (4, 30): "0.90 to 1.00"}


def fitted(study, mistakes, setting, seed, *, poisson):
    """Logistic mistakes have the chance θ at a gap of 3 ranks, and a slope of -0.5."""
    full = pf.simulate.mallows(setting["N"], ITEMS, setting["α"], seed=seed)
    sizes = setting["pairs"]
    if poisson:
        sizes = truncated_poisson(np.random.default_rng([seed, 1]), sizes, PAIRS, len(full))
    beta = logit(setting["θ"]) + 1.5, -0.5
    noise = {"theta": setting["θ"]} if mistakes == "bernoulli" else {"beta": beta}
    data = pf.simulate.pairs(full, sizes, seed=seed, **noise)
    return study.fit(pf.Mallows(mistakes=mistakes, alpha_rate=0.1), data, seed), full.to_table()


def distances(study, mistakes, setting, seed):
    fit, _ = fitted(study, mistakes, setting, seed, poisson=True)
    return pf.distance(fit.rank_sample().ranks, TRUTH)


def consensus_distances(study, mistakes):
    figure, axes = panels(1, len(VARIED), 3.6, 3.2)
    found = {}
    for ax, (name, values) in zip(axes, VARIED.items(), strict=True):
        means = {}
        for value in values:
            setting = BASE | {name: value}
            key = tuple(setting.values())
            if key not in found:
                found[key] = study.repeat(REPEATS, distances, mistakes, setting)
            means[value] = np.array([each.mean() for each in found[key]])
            steps = np.arange(0, 17, 2)
            curve = np.mean([(each[:, None] <= steps).mean(axis=0) for each in found[key]], axis=0)
            ax.step(steps, curve, where="post", label=f"{name} = {value}")
        ax.set(xlabel="Footrule distance from the truth", ylabel="Probability", ylim=(0, 1.02))
        ax.legend(loc="lower right")
        what = f"Distance at {name} = {values[0]} less at {values[-1]}, {mistakes}"
        study.note("Crispino, fig. 1", what, "above 0", means[values[0]] - means[values[-1]])
    study.save(figure, f"crispino-01-{mistakes}")


def success(study, mistakes, setting, seed):
    """The share of assessors whose likeliest top 3 lie within their true top 5."""
    fit, own = fitted(study, mistakes, setting, seed, poisson=False)
    return np.mean([(own.loc[who, fit.top_set(3, who).items] <= 5).all() for who in own.index])


def success_rates(study, mistakes):
    for (alpha, pairs), published in SUCCESS.items():
        setting = BASE | {"α": alpha, "pairs": pairs}
        rates = study.repeat(REPEATS, success, mistakes, setting)
        what = f"Top-3 success at α = {alpha} with {pairs} pairs, {mistakes}"
        study.note("Crispino, text", what, published, rates)


def run(study):
    for mistakes in ("bernoulli", "logistic"):
        consensus_distances(study, mistakes)
        success_rates(study, mistakes)

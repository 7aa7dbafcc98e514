"""Mixtures: the simulation of Liu et al., and choosing the number of clusters."""

import numpy as np
from manual import heading, line
from measuring import SEED, SEED_LINE, apart, main, real, section_5, shown, sized, timed

import preflearn as pf
from preflearn.inference.cluster_labels import matching

FAMILIES = (pf.Mallows, pf.PlackettLuce)


def accuracy(fit, data):
    """The share assigned right, and the largest error in a weight."""
    truth = np.eye(3)[data.covariates["cluster"]]
    memberships = fit.memberships().to_numpy()
    ours = matching(memberships.T[None], truth.T)[0]
    right = (memberships.argmax(axis=1) == ours[truth.argmax(axis=1)]).mean()
    return f"{right:.1%}", f"{np.abs(fit.weights.to_numpy()[ours] - truth.mean(axis=0)).max():.3f}"


def fit_and_score(model, data):
    timed(model.fit, data.take(np.arange(30)), seed=1, max_seconds=0)  # It loads the libraries.
    seconds, fit = timed(model.fit, data, seed=SEED, max_seconds=sized(60, 1))
    return shown(seconds, fit), fit.n_clusters, *accuracy(fit, data)


def hard_cases():
    ballots = pf.read(real("rankings/dublin_west_2002.csv"), unranked="below")
    election = pf.read(real("rankings/apa_1980.csv"), unranked="below")
    issues = pf.read(real("choices/issues_best_worst.csv"))
    # No number of classes suits tastes that vary smoothly.
    varied = pf.simulate.best_worst(20, sized(1000, 20), sd=1, seed=SEED)
    yield pf.PlackettLuce(clusters=3), "Best-worst issues", issues
    yield pf.LatentClassLogit(3), "Best-worst issues", issues
    yield pf.LatentClassLogit(2), "1,000 × 20 best-worst, with no classes", varied
    for family in FAMILIES:
        yield family(clusters=6), "Dublin West", ballots
    yield pf.PlackettLuce("nonparametric"), "Section 5, 2,000 assessors", section_5()
    yield pf.PlackettLuce("nonparametric"), "APA", election


def fit_only(model, data):
    timed(model.fit, data, seed=1, max_seconds=0)  # It loads the libraries.
    seconds, fit = timed(model.fit, data, seed=SEED, max_seconds=sized(60, 0.5))
    return shown(seconds, fit), fit.n_clusters, "", ""


def mixtures():
    yield SEED_LINE
    columns = "Fit", "Groups", "Assigned right", "Weight error", "Peak memory"
    yield heading("Model", "Data", *columns, labels=2)
    for model in (family(clusters=3) for family in FAMILIES):
        for data in map(section_5, (2000, 20_000)):
            cells, megabytes = apart(fit_and_score, model, data)
            yield line(
                f"`{model!r}`",
                f"Section 5, {len(data):,} assessors",
                *cells,
                f"{megabytes:,.0f} MB",
            )
    for model, name, data in hard_cases():
        cells, megabytes = apart(fit_only, model, data)
        yield line(f"`{model!r}`", name, *cells, f"{megabytes:,.0f} MB")


def choice():
    ballots = pf.read(real("rankings/dublin_west_2002.csv"), unranked="below")
    columns = "Time", "Favoured", "Real groups", "Not converged in 40 s"
    yield heading("Dublin West, 1 to 6 clusters", *columns)
    limits = sized({}, {"max_clusters": 2, "max_seconds": 0.5})
    seconds, found = timed(pf.choose_clusters, ballots, seed=1, **limits)
    late = ", ".join(f"{count} clusters" for count, fit in found.fits.items() if not fit.converged)
    yield line("`choose_clusters`", shown(seconds), found.favoured, found.clusters, late or "None")


TABLES = {"mixtures": mixtures, "cluster-choice": choice}

if __name__ == "__main__":
    main(TABLES)

"""Mixtures: the simulation of Liu et al., the number of clusters, and the search for modes.

Usage: python benchmarks/groups.py [simulation] [choice] [FILE ...]

Each FILE of rankings (unranked items count as below) is fitted from five seeds, and its number of
clusters is chosen. With no argument, both simulated tables are printed.
"""

import sys
import tracemalloc
from pathlib import Path

import numpy as np
from measuring import heading, row, section_5, timed

import preflearn as pf
from preflearn.models.mixtures.labels import matching

FAMILIES = (pf.Mallows, pf.PlackettLuce)


def accuracy(fit, data):
    """The share assigned right, and the largest error in a weight."""
    truth = np.eye(3)[data.covariates["cluster"]]
    memberships = fit.memberships().to_numpy()
    ours = matching(memberships.T[None], truth.T)[0]
    right = (memberships.argmax(axis=1) == ours[truth.argmax(axis=1)]).mean()
    return f"{right:.1%}", f"{np.abs(fit.weights.to_numpy()[ours] - truth.mean(axis=0)).max():.3f}"


def simulation():
    heading("Model", "Assessors", "Seconds", "Converged", "Assigned right", "Weight error", "MB")
    for model in [family(clusters=3) for family in FAMILIES] + [pf.PlackettLuce("nonparametric")]:
        timed(model.fit, section_5(300), seed=1, min_ess=20, max_seconds=2)
        for assessors in (2000, 20_000):
            data = section_5(assessors)
            seconds, fit = timed(model.fit, data, seed=1, max_seconds=120)
            figures = accuracy(fit, data) if fit.n_clusters == 3 else ("", "")
            # Tracing slows a fit down, so memory is measured on a short one of its own.
            tracemalloc.start()
            timed(model.fit, data, seed=1, max_seconds=min(seconds, 5))
            megabytes = tracemalloc.get_traced_memory()[1] / 1e6
            tracemalloc.stop()
            cells = f"{seconds:.1f}", fit.converged, *figures, f"{megabytes:.0f}"
            row(f"`{model!r}`", f"{assessors:,}", *cells)


def choices(jobs):
    heading("Data", "Model", "Recommended", "Not converged", "Seconds")
    for name, data in jobs.items():
        for family in FAMILIES:
            seconds, found = timed(pf.choose_clusters, data, family(), seed=1)
            late = ", ".join(str(count) for count, fit in found.fits.items() if not fit.converged)
            row(name, family.__name__, found.clusters, late, f"{seconds:.0f}")


def modes(files):
    heading("Data", "Model", "Clusters", "Best log-likelihood", "Seeds that reach it", "Seconds")
    for name, data in files.items():
        for family in FAMILIES:
            for clusters in range(2, 6):
                runs = [timed(family(clusters=clusters).mle, data, seed=seed) for seed in range(5)]
                heights = np.array([found.log_likelihood for _, found in runs])
                reached = f"{(heights > heights.max() - 0.01).sum()} of 5"
                seconds = f"{np.median([seconds for seconds, _ in runs]):.1f}"
                row(name, family.__name__, clusters, f"{heights.max():.2f}", reached, seconds)


def main(words):
    if "simulation" in words:
        simulation()
    if "choice" in words:
        one = pf.simulate.mallows(2000, 10, 3, seed=3)
        choices({"Three groups, 2,000 × 100": section_5(2000), "One group, 2,000 × 10": one})
    paths = [Path(word) for word in words if word not in ("simulation", "choice")]
    if files := {path.stem: pf.read(path, unranked="below") for path in paths}:
        modes(files)
        choices(files)


if __name__ == "__main__":
    main(sys.argv[1:] or ["simulation", "choice"])

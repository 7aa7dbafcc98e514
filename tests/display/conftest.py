import matplotlib
import numpy as np
import pandas as pd
import pytest

import preflearn as pf

matplotlib.use("Agg")


@pytest.fixture(scope="session")
def awkward_labels():
    """Labels that a page, a plot, a terminal or a spreadsheet might take for something else."""
    return ["=1+1", r"$5 or $\bad{", "<script>x()</script>", "[red]\x1b[2J", "{=A1}", "007"]


@pytest.fixture(scope="session")
def noisy_fit():
    def fit(labels, assessors=12, noise=2.0):
        scores = np.arange(len(labels)) + np.random.default_rng(1).normal(
            0, noise, (assessors, len(labels))
        )
        ranks = pd.DataFrame(scores.argsort(axis=1).argsort(axis=1) + 1, columns=labels)
        return pf.Mallows().fit(pf.Rankings(ranks), seed=1)

    return fit


@pytest.fixture(scope="session")
def fit(noisy_fit, awkward_labels):
    return noisy_fit(awkward_labels)

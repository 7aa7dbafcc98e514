import numpy as np
import pandas as pd
import pytest
from scipy.optimize import approx_fprime
from scipy.special import expit

import preflearn as pf
from preflearn.data import Dataset
from preflearn.models.scores.latent_classes.density import OWN_SD, SHARED_SD, ClassDensity


@pytest.fixture(scope="module")
def two_groups():
    scores = np.linspace(2, -2, 5)
    larger = pf.simulate.best_worst(scores, 45, 8, sd=0, seed=1).to_table()
    smaller = pf.simulate.best_worst(-scores, 15, 8, sd=0, seed=2).to_table()
    return pd.concat([larger, smaller.assign(assessor=smaller["assessor"] + 45)])


def test_the_gradient_is_that_of_the_density(two_groups):
    data = Dataset(pf.Choices(two_groups.assign(weight=1 + two_groups["assessor"] % 3)))
    density = ClassDensity(data, np.eye(5) - 0.2, clusters=3, weight_prior=2)
    point = np.random.default_rng(0).normal(0, 0.3, density.size)
    expected = approx_fprime(point, density.value, 1e-6)
    np.testing.assert_allclose(density.evaluate(point)[1], expected, atol=1e-3)


def test_one_class_has_the_exact_posterior():
    wins = np.arange(12) < 9
    table = {"task": np.arange(24) // 2, "item": ["a", "b"] * 12}
    fit = pf.LatentClassLogit(1).fit(
        pf.Choices(table | {"best": np.column_stack([wins, ~wins]).ravel()}), seed=1
    )
    gaps = np.linspace(-10, 15, 5001)
    density = (
        expit(gaps) ** 9 * expit(-gaps) ** 3 * np.exp(-(gaps**2) / (4 * (SHARED_SD**2 + OWN_SD**2)))
    )
    draws = 2 * fit.draws["scores"][..., 0, 0]
    error = draws.std() / np.sqrt(fit.convergence.smallest_ess)
    assert draws.mean() == pytest.approx(np.average(gaps, weights=density), abs=4 * error)


def test_a_mirrored_division_is_noted(two_groups):
    # Any two of three groups, whose picks are the same but for the items' names, may share a class.
    one = pf.simulate.best_worst([3, 1.5, 0, 0, -1.5, -3], 10, 8, sd=0, seed=1).to_table()
    groups = [
        one.assign(assessor=one["assessor"] + 10 * turn, item=(one["item"] + 2 * turn) % 6)
        for turn in range(3)
    ]
    for table, is_contested in ((pd.concat(groups), True), (two_groups, False)):
        fit = pf.LatentClassLogit(2).fit(pf.Choices(table), seed=1, min_ess=20, chains=2)
        assert ("Another way" in fit.summary()) == is_contested


def test_people_are_sorted_into_their_classes(two_groups, tmp_path):
    data = pf.Choices(two_groups)
    fit = pf.LatentClassLogit(2).fit(data, seed=1, min_ess=100)
    assert fit.memberships().idxmax(axis=1).tolist() == [0] * 45 + [1] * 15
    assert fit.people()["first_choice"].tolist() == [0] * 45 + [4] * 15
    assert fit.weights[0] == pytest.approx(49 / 68, abs=0.03)
    chances = fit.choice_probabilities(data).to_numpy()
    np.testing.assert_allclose(chances.reshape(-1, 4).sum(axis=1), 1)
    assert chances[two_groups["best"]].mean() > 0.5
    assert set(fit.reach(2).index) == {0, 4}
    fit.save(tmp_path / "classes.fit")
    assert pf.load(tmp_path / "classes.fit").summary() == fit.summary()


def test_choice_probabilities_ask_for_choices():
    study = pf.simulate.best_worst(dict(zip("abcd", range(4), strict=True)), 24, seed=1)
    fit = pf.LatentClassLogit().fit(study, seed=1, chains=2, min_ess=50)
    with pytest.raises(pf.DataError, match="Expected Choices, not Rankings"):
        fit.choice_probabilities(pf.Rankings.from_orderings([list("abcd")]))

import json

import numpy as np
import pytest
from scipy.optimize import approx_fprime

import preflearn as pf
from preflearn.cli import main
from preflearn.data import Dataset
from preflearn.deadline import OutOfTime
from preflearn.evaluation import clusters, continuum
from preflearn.evaluation.continuum.choices import Panel
from preflearn.evaluation.continuum.populations import Likelihood, Population
from preflearn.inference import checkpoints

MERITS = np.linspace(1.5, -1.5, 6)
CENTRES = np.array([[0, 1, 2, 3, 4, 5], [5, 3, 0, 4, 2, 1], [3, 5, 4, 0, 1, 2]])
QUICK = {"seed": 1, "min_ess": 30, "chains": 2}


def people(kind, groups=1, count=800, seed=1):
    random = np.random.default_rng(seed)
    merits = MERITS[CENTRES[random.integers(groups, size=count)]]
    noise = random.gumbel if kind == "luce" else random.normal
    tastes = merits + noise(size=merits.shape)
    if kind == "correlated":
        tastes += random.normal(0, 1.5, (count, 1)) * (-1) ** np.arange(6)
    if kind == "careless":
        tastes[: count // 3] -= merits[: count // 3]
    return pf.Rankings((-tastes).argsort(axis=1).argsort(axis=1) + 1)


class Unscored:
    """A mixture that takes no part in the contest."""

    def __init__(self, data):
        self.data = Dataset(data)

    def log_predictive(self, new_data):
        raise NotImplementedError


def panel_of(data):
    return Panel.of(np.random.default_rng(1), Dataset(data))


@pytest.mark.parametrize("length", [6, 4])
@pytest.mark.parametrize(
    ("kind", "groups"),
    [("luce", 1), ("normal", 1), ("correlated", 1), ("careless", 1), ("luce", 3), ("normal", 3)],
)
def test_the_contest_finds_the_real_groups(kind, groups, length):
    data = pf.simulate.top_k(people(kind, groups), length)
    assert continuum.hold_contest(Unscored(data), 4, seed=1).groups == groups


def test_the_contest_takes_pairs_ratings_and_weights():
    data = people("luce", groups=2)
    for answers in (pf.simulate.pairs(data, 10, seed=1), pf.simulate.stars(data, 6, seed=1)):
        assert continuum.hold_contest(Unscored(answers), 3, seed=1).groups == 2
    table = np.vstack([people("luce").to_table(), 7 - people("luce", seed=2).to_table()])
    first_half = pf.Rankings(table, weights=np.repeat([1, 0], 800))
    assert continuum.hold_contest(Unscored(first_half), 2, seed=1).groups == 1


@pytest.mark.parametrize(
    "population",
    [Population.of_groups(MERITS[CENTRES]), Population.of_continuum(MERITS, MERITS[CENTRES[1:]])],
)
def test_a_population_is_a_distribution_with_the_right_gradient(population):
    lists = [[a, b] for a in range(6) for b in range(6) if a != b]
    likelihood = Likelihood(panel_of(pf.Rankings.from_orderings(lists, range(6), "below")))
    population = population._replace(log_sharpness=np.linspace(0.3, -0.3, 8))
    assert np.exp(likelihood.by_person(population)).sum() == pytest.approx(1, abs=1e-5)

    def total(vector):
        return likelihood.by_person(population.at(vector)).sum()

    slopes = [approx_fprime(population.vector, total, step) for step in (0.01, -0.01)]
    gradient = likelihood._evaluate(population)[1]
    np.testing.assert_allclose(gradient, np.mean(slopes, axis=0), atol=0.01)


def test_varied_tastes_are_one_group_with_the_defaults_consensus():
    choice = pf.choose_clusters(people("correlated"), max_clusters=2, **QUICK)
    assert (choice.favoured, choice.clusters) == (2, 1)
    assert choice.verdict.startswith("One group, with varied tastes")
    assert choice.best.model == pf.Majorities()
    assert choice.populations["score"].idxmax() == "one group, tastes varied in 1 way"
    named = pf.choose_clusters(people("correlated"), pf.Mallows(), max_clusters=2, **QUICK)
    assert named.best is named.fits[1]


def test_careless_people_are_no_group():
    choice = pf.choose_clusters(people("careless"), max_clusters=2, **QUICK)
    assert (choice.favoured, choice.clusters) == (2, 1)


def test_a_contest_that_runs_out_of_time_is_noted(monkeypatch):
    def late(*_):
        raise OutOfTime

    monkeypatch.setattr(clusters.continuum, "hold_contest", late)
    choice = pf.choose_clusters(people("correlated"), max_clusters=2, **QUICK)
    assert choice.clusters == 2
    assert "real groups was not tested: the time ran out" in choice.notes[-1]


def test_finished_counts_are_checkpointed(monkeypatch):
    monkeypatch.setattr(checkpoints, "FIRST_SECONDS", 0)
    saved = []
    with checkpoints.checkpointing(saved.append):
        choice = pf.choose_clusters(people("luce", 2), max_clusters=2, threads=1, **QUICK)
    assert saved
    assert all(fit is choice.fits[fit.n_clusters] for fit in saved)


@pytest.mark.parametrize(
    ("flags", "model"), [([], "Majorities()"), (["--model", "mallows"], "Mallows()")]
)
def test_the_shell_shows_the_default_unless_a_model_is_named(flags, model, tmp_path, capsys):
    people("correlated").to_table().add_prefix("item ").to_csv(tmp_path / "a.csv", index=False)
    quick = "--clusters auto --max-clusters 2 --seed 1 --min-ess 30 --chains 2 --json"
    assert main(["fit", str(tmp_path / "a.csv"), *quick.split(), *flags]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert (printed["recommended_clusters"], printed["model"]) == (1, model)
    assert len(printed["populations"]) == 4

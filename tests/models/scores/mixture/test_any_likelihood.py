"""Mixtures of ordinary terms: against quadrature, and on data whose groups are known."""

from concurrent.futures import ThreadPoolExecutor
from itertools import product

import numpy as np
import pandas as pd
import pytest
from scipy.special import betaln, ndtr

import preflearn as pf
from preflearn.cli import main
from preflearn.cli.modelling import Modelling
from preflearn.data import Dataset
from preflearn.inference.diagnostics import diagnose

UP = np.linspace(-2, 2, 6)
SCORES = np.array([UP, -UP])
ITEMS = list("ABCDEF")
SHARED = {"order_effect": 0.5, "effect[length]": 1.0, "tie": 0.4}
MODEL = pf.BradleyTerry(covariates="length", clusters=2)
QUICK = {"seed": 1, "min_ess": 100, "chains": 2}


def logistic(gap, tie):
    """The chances of a win, a loss and a tie."""
    odds = np.broadcast_arrays(np.exp(gap / 2), np.exp(-gap / 2), tie)
    return odds / np.sum(odds, axis=0)


def probit(gap, tie):
    return np.array([ndtr(gap - tie), ndtr(-gap - tie), ndtr(tie - gap) - ndtr(-tie - gap)])


def votes(scores, each, seed=1):
    """Bradley-Terry comparisons with the `SHARED` effects, from each person's row of scores."""
    random = np.random.default_rng(seed)
    who = np.repeat(np.arange(len(scores)), each)
    a = random.integers(6, size=len(who))
    b = (a + random.integers(1, 6, size=len(who))) % 6
    length = random.normal(size=len(who))
    gap = scores[who, a] - scores[who, b] + SHARED["order_effect"] + length
    outcome = (logistic(gap, SHARED["tie"]).cumsum(axis=0) < random.random(len(who))).sum(axis=0)
    lost, names = outcome == 1, np.array(ITEMS)
    table = {"assessor": who, "winner": names[np.where(lost, b, a)], "first": names[a]}
    table |= {"loser": names[np.where(lost, a, b)], "length": np.where(lost, -length, length)}
    return pd.DataFrame(table | {"tie": outcome == 2})


@pytest.fixture(scope="module")
def labels():
    return (np.arange(150) % 3 == 0).astype(int)


@pytest.fixture(scope="module")
def data(labels):
    return pf.Comparisons(votes(SCORES[labels], 12), ITEMS)


@pytest.fixture(scope="module")
def fit(data):
    return MODEL.fit(data, seed=1, min_ess=200)


# Five people compare A with B: (person, outcome for A, A's length less B's, repeats).
WIN, LOSS, TIE = range(3)
FEW = [(0, WIN, 1, 2), (0, WIN, -1, 1), (1, LOSS, 1, 1), (1, LOSS, -1, 3), (2, TIE, 1, 1)]
FEW += [(2, WIN, 1, 1), (3, TIE, -1, 1), (4, WIN, -1, 1), (4, LOSS, -1, 1)]


def exact_means(chances):
    """E Σ weight², E Σ weight × gap, E effect and E ln tie, over every split of the people."""
    axes = np.linspace(-7, 7, 57), np.linspace(-7, 9, 65), np.linspace(-8, 3, 56)
    gap, effect, log_tie = np.meshgrid(*axes, indexing="ij", sparse=True)
    of_person = np.ones((5, *map(len, axes)))
    for person, outcome, length, repeats in FEW:
        of_person[person] *= chances(gap + length * effect, np.exp(log_tie))[outcome] ** repeats
    shared_prior = np.exp(-((effect[0] / 2.5) ** 2 + (log_tie[0] / 3) ** 2) / 2)
    sums = np.zeros(5)
    for inside in map(np.array, product([False, True], repeat=5)):
        joint = [np.exp(-(gap**2) / 4) * of_person[side].prod(axis=0) for side in (inside, ~inside)]
        mass = [each.sum(axis=0) for each in joint]
        sizes = 1.0 + np.array([inside.sum(), (~inside).sum()])
        prior = shared_prior * np.exp(betaln(*sizes))
        both = prior * mass[0] * mass[1]
        gaps = [(prior * (gap * joint[c]).sum(axis=0) * mass[1 - c]).sum() for c in (0, 1)]
        square = (sizes * (sizes + 1)).sum() / (7 * 8) * both.sum()
        shared = (both * effect[0]).sum(), (both * log_tie[0]).sum()
        sums += square, sizes @ gaps / 7, *shared, both.sum()
    return sums[:4] / sums[4]


@pytest.mark.parametrize(("kind", "chances"), [(pf.BradleyTerry, logistic), (pf.Thurstone, probit)])
def test_a_mixture_with_a_covariate_and_ties_agrees_with_quadrature(kind, chances):
    person, outcome, length, repeats = np.array(FEW).T
    lost = outcome == LOSS
    table = {"assessor": person, "winner": np.where(lost, "B", "A"), "count": repeats}
    table |= {"loser": np.where(lost, "A", "B"), "length": np.where(lost, -length, length)}
    data = pf.Comparisons(table | {"tie": outcome == TIE}, ["A", "B"])
    draws = kind(covariates="length", score_sd=1, clusters=2).fit(data, seed=1, min_ess=1000).draws
    weights, gaps = draws["weights"], draws["scores"] @ [1, -1]
    found = [(weights**2).sum(-1), (weights * gaps).sum(-1)]
    found += [draws["effect[length]"], np.log(draws["tie"])]
    mean, sd, _, ess = diagnose(np.stack(found, axis=-1))
    assert (np.abs(mean - exact_means(chances)) < 4 * sd / np.sqrt(ess)).all()


def test_the_groups_and_the_shared_effects_are_recovered(fit, labels):
    sds = fit.draws["scores"].std(axis=(0, 1))
    assert (np.abs(fit.scores.T - SCORES) < 4 * sds).all(axis=None)
    assert (fit.memberships().idxmax(axis=1).sort_index() == labels).mean() > 0.97
    table = fit.parameters()
    for name, value in (SHARED | {"weight[0]": 2 / 3}).items():
        assert table.loc[name, "mean"] == pytest.approx(value, abs=4 * table.loc[name, "sd"])
    assert fit.score_table(1).index[0] == fit.consensus(assessor=0).index[0] == "A"
    assert fit.win_probability("A", "F", assessor=0) > 0.9
    assert fit.win_probability("A", "F") == pytest.approx(1 / 3, abs=0.06)


def test_the_estimate_matches_the_posterior(data, fit, tmp_path):
    found = MODEL.mle(data, seed=1)
    sds = fit.draws["scores"].std(axis=(0, 1)).T
    assert (np.abs(found.scores - fit.scores) < 1.5 * sds).all(axis=None)
    assert np.median(found.standard_errors / sds) == pytest.approx(1, abs=0.15)
    shared = fit.parameters().loc[list(SHARED)]
    np.testing.assert_allclose(found.parameters()["estimate"], shared["mean"], atol=0.05)
    np.testing.assert_allclose(found.parameters()["standard_error"], shared["sd"], rtol=0.2)
    assert found.log_likelihood > fit.draws["log_likelihood"].max()
    np.testing.assert_allclose(found.memberships().mean(), found.weights, atol=1e-4)
    found.save(tmp_path / "groups.fit")
    assert pf.load(tmp_path / "groups.fit").summary() == found.summary()


def test_a_newcomer_is_judged_by_the_fits_likelihood(fit):
    # Her rows have no tie and another scale of lengths, and the fit's parameters hold all the same.
    table = {"assessor": ["new"], "winner": ["C"], "loser": ["E"], "first": ["E"]}
    new = pf.Comparisons(table | {"winner_length": [7.0], "loser_length": [4.0]})
    draws = fit.draws
    lead = 3 * draws["effect[length]"] - draws["order_effect"]
    gaps = draws["scores"][..., 2] - draws["scores"][..., 4] + lead[..., None]
    joint = draws["weights"] * logistic(gaps, draws["tie"][..., None])[WIN]
    expected = (joint / joint.sum(axis=-1, keepdims=True)).mean(axis=(0, 1))
    np.testing.assert_allclose(fit.predict(new).memberships().loc["new"], expected, rtol=1e-6)


def test_a_saved_fit_answers_and_resumes_alike(fit, tmp_path):
    fit.save(tmp_path / "groups.fit")
    loaded = pf.load(tmp_path / "groups.fit")
    assert loaded.summary() == fit.summary()
    pd.testing.assert_frame_equal(loaded.memberships(), fit.memberships())
    one, other = (each.resume(min_ess=400) for each in (fit, loaded))
    np.testing.assert_equal(dict(one.draws), dict(other.draws))
    loaded.report(tmp_path / "page.html")


def test_threads_change_nothing_and_an_update_goes_on(data, fit):
    with ThreadPoolExecutor(2) as pool:
        spread = MODEL.fit(data, seed=1, min_ess=200, executor=pool)
    assert np.array_equal(spread.draws["tie"], fit.draws["tie"])
    later = fit.update(pf.Comparisons(votes(SCORES[[1]], 12, seed=2).assign(assessor=999), ITEMS))
    assert later.memberships().loc[999, 1] > 0.9


@pytest.mark.parametrize(
    "options",
    [
        {"ties": "half"},
        {"covariates": "length", "assessor_covariates": "age"},
        {"item_covariates": pd.DataFrame({"price": UP}, ITEMS)},
    ],
)
def test_the_gradient(options, labels):
    table = votes(SCORES[labels[:20]], 4)
    data = pf.Comparisons(table.assign(age=table["assessor"] % 3, count=1 + table.index % 2), ITEMS)
    mixture = pf.BradleyTerry(clusters=3, **options).posterior(Dataset(data)).mixture
    point = np.random.default_rng(1).normal(size=mixture.size)
    value, gradient = mixture.evaluate(point)
    assert value == pytest.approx(mixture.value(point))
    rises = [mixture.value(point + nudge) - value for nudge in 1e-6 * np.eye(mixture.size)]
    np.testing.assert_allclose(gradient, np.array(rises) / 1e-6, atol=1e-3)


def test_each_cluster_has_its_own_slopes_and_item_effects(labels, tmp_path):
    ages = np.where(np.arange(150) % 2, 60.0, 20.0)
    scores = SCORES[labels]
    # Only in the larger cluster does A gain with age.
    scores[labels == 0, 0] += 0.1 * (ages[labels == 0] - 40)
    table = votes(scores, 16)
    data = pf.Comparisons(table.assign(age=ages[table["assessor"]]), ITEMS)
    prices = pd.DataFrame({"price": UP}, ITEMS)
    options = {"covariates": "length", "assessor_covariates": "age", "item_covariates": prices}
    fit = pf.BradleyTerry(clusters=2, **options).fit(data, **QUICK)
    slopes = fit.effects()["effect"]
    assert slopes[0, "age", "A"] > 0.05 > 0.03 > abs(slopes[1, "age", "A"])
    assert fit.at(age=60).scores.loc["A", 0] > fit.at(age=20).scores.loc["A", 0] + 2
    effects = fit.parameters()["mean"]
    assert effects["effect[price][0]"] > 0.5 > -0.5 > effects["effect[price][1]"]
    old, young = 1, 2
    assert fit.prefers("A", "B", old) > 0.9 > 0.1 > fit.prefers("A", "B", young)
    assert fit.win_probability("A", "B", old) > 0.6 > 0.3 > fit.win_probability("A", "B", young)

    fit.report(tmp_path / "page.html")
    fit.at(age=60).save(tmp_path / "old.fit")
    assert pf.load(tmp_path / "old.fit").summary() == fit.at(age=60).summary()
    pytest.importorskip("arviz")
    assert fit.to_arviz().posterior["slopes"].dims[2:] == ("cluster", "covariate", "item")


@pytest.mark.parametrize(
    "model",
    [
        pf.PlackettLuce(2, ties="davidson"),
        pf.Thurstone(clusters=2),
        pf.BradleyTerry(clusters=2),
    ],
    ids=repr,
)
def test_rankings_with_ties_are_clustered(model):
    full = pf.simulate.plackett_luce_mixture(SCORES[:, ::2], 90, weights=[2, 1], seed=1)
    ranks = full.to_table()[[0, 1, 2]].to_numpy(copy=True)
    ranks[::4] = np.maximum(ranks[::4], 2) - 1
    fit = model.fit(pf.Rankings(ranks), **QUICK)
    assert (fit.memberships().idxmax(axis=1) == full.covariates["cluster"]).mean() > 0.8
    assert ("tie_2" in fit.draws) == isinstance(model, pf.PlackettLuce)
    assert fit.consensus(assessor=1)["mean_rank"].sort_index().tolist() == ranks[1].tolist()


def test_log_predictive_adds_up_over_all_rankings():
    full = pf.simulate.plackett_luce_mixture(SCORES[:, ::2], 40, seed=1)
    fit = pf.Thurstone(clusters=2, score_sd=1).fit(full, seed=1, min_ess=30, chains=2)
    every = pf.Rankings([[1, 2, 3], [1, 3, 2], [2, 1, 3], [2, 3, 1], [3, 1, 2], [3, 2, 1]])
    assert np.exp(fit.log_predictive(every)).sum() == pytest.approx(1, abs=1e-4)


def test_choose_clusters_takes_bradley_terry(data):
    assert pf.choose_clusters(data, MODEL, 2, **QUICK).clusters == 2
    alike = pf.Comparisons(votes(SCORES[np.zeros(30, int)], 6), ITEMS)
    assert pf.choose_clusters(alike, MODEL, 2, seed=1, min_ess=30, chains=2).clusters == 1


def test_the_shell_takes_clusters(labels, tmp_path, capsys):
    votes(SCORES[labels], 12).to_csv(tmp_path / "votes.csv", index=False)
    flags = ["--clusters", "2", "--set", "covariates=length", "--seed", "1", "--min-ess", "50"]
    assert main(["fit", str(tmp_path / "votes.csv"), *flags]) == 0
    assert "Bradley-Terry, 2 clusters" in capsys.readouterr().out


def test_what_cannot_be_mixed_is_refused(data):
    unnamed = pf.Comparisons(data.to_table().drop(columns="assessor"))
    for call in (MODEL.fit, MODEL.mle, lambda each: pf.choose_clusters(each, MODEL, 2)):
        with pytest.raises(pf.DataError, match="name none"):
            call(unnamed)
    for option in ("margins", "both_bad", "limit_influence"):
        with pytest.raises(ValueError, match=f"cannot use {option}"):
            pf.BradleyTerry(clusters=2, **{option: True}).fit(data)
    with pytest.raises(ValueError, match="needs PlackettLuce"):
        pf.BradleyTerry(clusters="nonparametric")
    with pytest.raises(ValueError, match="needs fit"):
        pf.BradleyTerry(clusters=2, assessor_covariates="length").mle(data)


@pytest.mark.parametrize(
    ("ties", "kind"),
    [("unordered", pf.PlackettLuce), ("davidson", pf.PlackettLuce), ("half", pf.BradleyTerry)],
)
def test_the_shell_picks_a_mixture_that_has_the_ties(ties, kind):
    model, _ = Modelling(clusters="2", ties=ties).choose(pf.Rankings([[1, 2, 3], [3, 1, 1]]))
    assert model == kind(clusters=2, ties=ties)

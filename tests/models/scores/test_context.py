"""Covariates of the assessors, and prior scores."""

import numpy as np
import pandas as pd
import pytest
from models.scores.test_posteriors import assert_mean
from scipy import stats
from scipy.special import log_expit, logsumexp, softmax

import preflearn as pf
from preflearn.data import Dataset

SCORES, SLOPES = np.array([0.5, 0.2, 0, -0.7]), np.array([-0.15, 0, 0.05, 0.1])


def trial(count, seed=1, noise="gumbel"):
    random = np.random.default_rng(seed)
    heat = random.uniform(15, 25, count)
    errors = (
        random.gumbel(size=(count, 4))
        if noise == "gumbel"
        else random.normal(0, 0.5**0.5, (count, 4))
    )
    worth = pd.DataFrame(SCORES + np.outer(heat - 20, SLOPES) + errors, columns=list("ABCD"))
    covariates = pd.DataFrame({"heat": heat, "side": np.where(heat > 20, "south", "north")})
    return pf.Rankings(worth.rank(axis=1, ascending=False), covariates=covariates)


@pytest.fixture(scope="module")
def fit():
    return pf.PlackettLuce(assessor_covariates="heat").fit(trial(600), seed=1)


def test_the_likelihood_against_plain_numpy():
    data = trial(12)
    ranks = data.to_table()[list("ABCD")]
    top = pf.Rankings(
        ranks.where(ranks <= 2), "below", np.arange(1, 13), covariates=data.covariates
    )
    posterior = pf.PlackettLuce(assessor_covariates=["heat", "side"]).posterior(Dataset(top))
    columns, target = posterior.predictor.context.rows(top), posterior.sampler.target
    point = np.random.default_rng(1).normal(size=16)
    own = point[:4] + columns @ point[4:].reshape(3, 4)
    ordered = np.take_along_axis(own, ranks.to_numpy().argsort(axis=1), axis=1)
    logs = sum(ordered[:, k] - logsumexp(ordered[:, k:], axis=1) for k in range(2))
    assert target.likelihood.value(point) == pytest.approx(logs @ top.counts)
    steps = 1e-5 * np.eye(16)
    slopes = (target.values(point + steps) - target.values(point - steps)) / 2e-5
    assert target.evaluate(point)[1] == pytest.approx(slopes, abs=1e-5)


@pytest.mark.parametrize("model", [pf.BradleyTerry, pf.PlackettLuce, pf.Thurstone])
def test_two_items_against_integration(model):
    age, won = np.arange(10.0, 70, 2), np.arange(30) % 7 + np.arange(30) > 16
    table = {"winner": np.where(won, "A", "B"), "loser": np.where(won, "B", "A"), "age": age}
    fit = model(assessor_covariates="age").fit(pf.Comparisons(table, ["A", "B"]), 1, min_ess=2000)
    gap, slope = (axis.ravel() for axis in np.meshgrid(*[np.linspace(-12, 12, 400)] * 2))
    leads = (gap[:, None] + np.outer(slope, stats.zscore(age))) * np.where(won, 1, -1)
    logs = (stats.norm.logcdf if model is pf.Thurstone else log_expit)(leads).sum(axis=1)
    for values, typical in (gap, 1), (slope, 0.2):
        units = values * model.log_odds_per_unit / typical / 2**0.5
        logs += stats.t.logpdf(units, 4) - (units / 15) ** 4 / 8
    weights = softmax(logs)
    assert_mean(2 * fit.draws["scores"][..., 0], weights @ gap)
    assert_mean(2 * fit.draws["slopes"][..., 0, 0], weights @ slope / age.std())
    exact = weights @ (gap + slope * (60 - age.mean()) / age.std())
    assert_mean(2 * fit.at(age=60).draws["scores"][..., 0], exact)


def test_slopes_are_recovered(fit):
    normal = trial(100, noise="normal")
    for each in fit, pf.Thurstone(assessor_covariates="heat").fit(normal, seed=1, min_ess=100):
        effects = each.effects().loc["heat"].sort_index()
        assert (abs(effects["effect"] - SLOPES) < 3.5 * effects["sd"]).all()
        assert effects["sd"].max() < 0.04
    assert fit.at(heat=15).consensus().index[0] == "A"
    assert fit.at({"heat": 25}).consensus().index[0] != "A"
    assert "straight line" in fit.at(heat=40).notes[-1]
    assert "slope on heat[A]" in fit.diagnostics().index


@pytest.mark.parametrize("split", [False, True])
def test_levels_match_separate_fits(split):
    data, model = trial(3000), pf.BradleyTerry if split else pf.PlackettLuce
    fit = model(assessor_covariates="side").fit(data, seed=1)
    for side in "north", "south":
        alone = model().mle(data.take(data.covariates["side"] == side)).scores
        assert fit.at(side=side).scores.to_numpy() == pytest.approx(alone.to_numpy(), abs=0.03)
    with pytest.raises(pf.DataError, match="'east' is not one of 'north'"):
        fit.at(side="east")


def test_predictions_use_each_assessors_covariates(fit):
    new = trial(300, seed=2)
    plain = pf.PlackettLuce().fit(fit.data, seed=1)
    assert fit.log_predictive(new).mean() > plain.log_predictive(new).mean() + 0.05
    own = fit.at(heat=fit.data.parts[0].covariates["heat"][7]).win_probability("A", "D")
    expected = [own, fit.win_probability("A", "D")]
    assert fit.pair_probabilities([0, 0], [3, 3], [7, -1]) == pytest.approx(expected, abs=0.005)


def test_a_moved_fit_is_saved_and_reported(fit, tmp_path):
    warm = fit.at(heat=24)
    warm.save(tmp_path / "a.fit")
    assert pf.load(tmp_path / "a.fit").summary() == warm.summary() != fit.summary()
    warm.report(tmp_path / "a.html")
    assert "How the covariates shift" in (tmp_path / "a.html").read_text()


def test_slopes_are_labelled_for_arviz(fit):
    pytest.importorskip("arviz")
    slopes = fit.to_arviz().posterior["slopes"].sel(covariate="heat", item="B")
    assert float(slopes.mean()) == pytest.approx(fit.effects().loc[("heat", "B"), "effect"])


def test_bad_covariates_are_named(fit):
    model, data = fit.model, trial(20)
    data.covariates.loc[4, ["heat", "side"]] = np.nan
    for name in "heat", "side":
        with pytest.raises(pf.DataError, match=f"(?i)row 5.*{name}.*empty"):
            pf.PlackettLuce(assessor_covariates=name).fit(data)
    with pytest.raises(pf.DataError, match=r"(?i)row 5.*heat"):
        fit.update(data)
    with pytest.raises(pf.DataError, match="no covariate 'heat'"):
        fit.update(data.replace(covariates=None))
    with pytest.raises(pf.DataError, match="same in every row"):
        model.fit(data.take([0, 0]))
    with pytest.raises(pf.DataError, match="no covariate 'Heat'"):
        fit.at(Heat=3)
    with pytest.raises(pf.DataError, match="must be a number"):
        fit.at(heat="warm")
    with pytest.raises(ValueError, match="Use fit"):
        model.mle(data)
    ratings = {"assessor": [1, 1, 2, 2], "item": list("ABAB"), "rating": [1, 2, 2, 1]}
    assert len(model.fit(pf.Ratings(ratings | {"heat": [1, 1, 2, 2]}), seed=1).effects()) == 2
    with pytest.raises(pf.DataError, match=r"(?i)row 4.*another value"):
        model.fit(pf.Ratings(ratings | {"heat": [1, 1, 2, 3]}))


def test_beans_on_warm_nights(shared):
    beans = pf.read(shared / "data/rankings/beans.csv")
    effects = pf.PlackettLuce(assessor_covariates="maxTN").fit(beans, seed=1).effects()
    warm = beans.covariates["maxTN"] > beans.covariates["maxTN"].median()
    high, low = (pf.PlackettLuce().mle(beans.take(rows)).scores for rows in (warm, ~warm))
    assert effects.loc["maxTN"].index[:2].tolist() == (high - low).nlargest(2).index.tolist()


@pytest.mark.parametrize("model", [pf.BradleyTerry, pf.Thurstone, pf.MallowsBradleyTerry])
def test_prior_scores_against_integration(model):
    games = pf.Comparisons({"winner": ["A", "B"], "loser": ["B", "A"], "count": [6, 2]})
    known = model(score_sd=2, prior_scores={"A": 4, "B": 5, "Z": 0}, prior_strength=8)
    fit, gap = known.fit(games, seed=1, min_ess=2000), np.linspace(-8, 8, 801)
    link = stats.norm.logcdf if model is pf.Thurstone else log_expit
    measured = stats.norm.logpdf(gap, -1, 1 / model.log_odds_per_unit)
    weights = softmax(6 * link(gap) + 2 * link(-gap) - gap**2 / 16 + measured)
    assert_mean(2 * fit.draws["scores"][..., 0], weights @ gap)
    assert_mean(4 * fit.draws["scores"][..., 0] ** 2, weights @ gap**2)
    assert "'Z'" in fit.notes[-1]


@pytest.mark.parametrize("model", [pf.PlackettLuce, pf.HierarchicalBradleyTerry])
def test_strong_prior_scores_prevail_and_are_saved(model, tmp_path):
    known = pd.Series([-1.0, 0, 2], list("ABC"))
    fit = model(prior_scores=known, prior_strength=1e5).fit(trial(20), seed=1)
    assert (fit.scores - fit.scores["B"])[:3].tolist() == pytest.approx(known.tolist(), abs=0.01)
    fit.save(tmp_path / "a.fit")
    assert pf.load(tmp_path / "a.fit").model == fit.model


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"prior_scores": [1, 2]}, "dict or Series"),
        ({"prior_scores": {"A": 1}}, "at least two"),
        ({"prior_scores": {"A": 1, "B": np.nan}}, "number for 'B'"),
        ({"prior_scores": {"A": 1200, "B": 1000}}, "Elo"),
        ({"prior_scores": {"A": 1, "b": 0}}, "have no 'b'"),
        ({"prior_scores": {"A": 1, "B": 0}, "clusters": 2}, "mixture"),
        ({"prior_strength": 3}, "without prior_scores"),
    ],
)
def test_bad_prior_scores_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        pf.PlackettLuce(**options).fit(trial(5))


def test_a_tie_as_half_a_win_favours_neither_side_under_slopes():
    table = {"winner": ["A"] * 2, "loser": ["B"] * 2, "tie": True, "count": 50, "age": [20, 60]}
    model = pf.BradleyTerry(ties="half", assessor_covariates="age", score_sd=1)
    fit = model.fit(pf.Comparisons(table), seed=1)
    assert fit.prefers("A", "B") == pytest.approx(0.5, abs=0.1)

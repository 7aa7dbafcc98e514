"""Intervals where one judge, or one prompt, gives many rows."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import preflearn as pf
from preflearn.data import Dataset
from preflearn.deadline import Deadline
from preflearn.models.scores import mode
from preflearn.models.scores.dependence import curvature
from preflearn.models.scores.likelihoods import tournament_normalizers

BT = pf.BradleyTerry()


def votes(seed, judges=10, each=200, n_items=8, sd=0.7, by_prompt=0.0):
    """Judges, and 15 prompts, whose tastes vary around evenly spaced scores."""
    random = np.random.default_rng(seed)
    tastes = np.linspace(1, -1, n_items) + sd * random.normal(size=(judges, n_items))
    of_prompts = by_prompt * random.normal(size=(15, n_items))
    who = np.repeat(np.arange(judges), each)
    prompts = random.integers(15, size=len(who))
    a = random.integers(n_items, size=len(who))
    b = (a + random.integers(1, n_items, size=len(who))) % n_items
    gaps = tastes[who, a] - tastes[who, b] + of_prompts[prompts, a] - of_prompts[prompts, b]
    won = random.random(len(who)) < expit(gaps)
    table = {"assessor": who, "winner": np.where(won, a, b), "loser": np.where(won, b, a)}
    return pd.DataFrame(table | ({"prompt": prompts} if by_prompt else {}))


def comparisons(table):
    return pf.Comparisons(table, items=range(table["winner"].max() + 1))


def team_rankings(seed, n_items, sd):
    """Rankings by 40 teams of 8, whose members share some tastes."""
    random = np.random.default_rng(seed)
    team = np.repeat(np.arange(40), 8)
    tastes = np.linspace(1, -1, n_items) + sd * random.normal(size=(40, n_items))
    utilities = tastes[team] + random.gumbel(size=(len(team), n_items))
    data = pf.Rankings((-utilities).argsort(axis=1).argsort(axis=1) + 1)
    return data.replace(covariates=pd.DataFrame({"team": team}))


def widths(fit):
    table = fit.score_table().reindex(fit.items)
    return (table["high"] - table["low"]).to_numpy()


def widening(data, model=BT, **options):
    """For each item, its interval's width over that in the exact posterior."""
    return widths(model.fit(data, 1, **options)) / widths(model.fit(data, 1, errors_by=[]))


def same_draws(one, other):
    return np.array_equal(one.draws["scores"], other.draws["scores"])


@pytest.mark.parametrize("by_prompt", [0, 0.7])
def test_intervals_cover_what_all_judges_and_prompts_would_give(by_prompt):
    # One vote by each of many judges, on a prompt of its own, has both tastes in it.
    everyone = votes(0, judges=200_000, each=1, sd=np.hypot(0.7, by_prompt))
    truth = BT.mle(comparisons(everyone)).scores
    covered = {None: [], (): []}
    for seed in range(1, 41):
        data = comparisons(votes(seed, by_prompt=by_prompt))
        for errors_by, hits in covered.items():
            table = BT.fit(data, seed, errors_by=errors_by).score_table().reindex(truth.index)
            hits += list((table["low"] < truth) & (truth < table["high"]))
    assert 0.92 <= np.mean(covered[None]) <= 0.99
    assert np.mean(covered[()]) < 0.65


@pytest.mark.parametrize("n_items", [8, 60])
def test_judges_who_are_alike_widen_little(n_items):
    each = [widening(comparisons(votes(seed, n_items=n_items, sd=0))) for seed in range(8)]
    assert 0.98 < np.mean(each) < 1.12


def test_many_judges_give_the_cluster_sandwich():
    table = votes(1, judges=400, each=60)
    random = np.random.default_rng(2)
    # Some judges call many ties, and others none.
    table["tie"] = random.random(len(table)) < (table["assessor"] % 2) * 0.4
    fit = BT.fit(comparisons(table), 1, min_ess=4000)
    estimate = BT.mle(comparisons(table), cluster="assessor")
    errors = fit.score_table()["sd"].reindex(fit.items) / estimate.standard_errors
    assert np.allclose(errors, 1, atol=0.06)
    exact = BT.fit(comparisons(table), 1, errors_by=[])
    assert fit.parameters()["sd"]["tie"] > 1.7 * exact.parameters()["sd"]["tie"]
    assert np.allclose(fit.scores, exact.scores, atol=0.01)


@pytest.mark.parametrize(
    "model", [pf.PlackettLuce(), pf.Thurstone(), pf.MallowsBradleyTerry(), BT], ids=repr
)
def test_every_likelihood_of_rankings_gives_the_sandwich(model):
    data = team_rankings(1, 4, sd=1.2)
    fit = model.fit(data, 1, min_ess=2000, errors_by="team")
    sandwich = model.mle(data, cluster="team").standard_errors
    assert np.allclose(fit.score_table()["sd"].reindex(fit.items) / sandwich, 1, atol=0.15)
    assert widening(data, model, errors_by="team").mean() > 1.5


def test_simulated_normalizers_widen_as_exact_ones_do(monkeypatch):
    data = team_rankings(1, 7, sd=0.8)
    exact = widening(data, pf.MallowsBradleyTerry(), errors_by="team")
    monkeypatch.setattr(tournament_normalizers, "MOST_EXACT", 4)
    simulated = widening(data, pf.MallowsBradleyTerry(), errors_by="team")
    assert simulated.mean() == pytest.approx(exact.mean(), rel=0.1)


def test_only_the_item_that_divides_the_judges_is_much_wider():
    sd = np.where(np.arange(30) == 15, 1.5, 0)
    each = np.mean([widening(comparisons(votes(s, 10, 600, 30, sd))) for s in range(4)], axis=0)
    assert each[15] > 3
    assert np.delete(each, 15).mean() < 1.15


def test_an_item_that_one_judge_saw_has_that_judges_taste_in_its_interval():
    table = votes(1, each=1000)
    has_it = (table["winner"] == 3) | (table["loser"] == 3)
    fit = BT.fit(comparisons(table[~has_it | (table["assessor"] == 0)]), 1)
    sds = fit.score_table()["sd"]
    assert 0.45 < sds[3] < 1
    assert sds.drop(3).max() < 0.4


def test_iteration_widens_as_the_matrix_does(monkeypatch):
    data = comparisons(votes(1, judges=150, each=150, n_items=20))
    by_matrix = widening(data)
    monkeypatch.setattr(mode, "_MOST_FOR_MATRIX", 0)
    assert widening(data).mean() == pytest.approx(by_matrix.mean(), rel=0.05)


def test_iteration_ends_when_time_is_out(monkeypatch):
    monkeypatch.setattr(mode, "_MOST_FOR_MATRIX", 0)
    sampler = BT.posterior(Dataset(comparisons(votes(1)))).sampler
    products = []
    monkeypatch.setattr(curvature, "information_times", lambda *_: products.append)
    late = curvature.Curvature(sampler.target, sampler.mode, None)
    with Deadline(-1).applied():
        late.moves(np.eye(8))
    assert products == []


def test_nested_units_count_once():
    table = votes(1, judges=30)
    # Each prompt is one judge's, and the last column is the judge by another name.
    table["prompt"] = table.index // 20
    table["seat"] = table["assessor"]
    data = comparisons(table)
    once = widening(data, errors_by="assessor").mean()
    assert widening(data).mean() == pytest.approx(once, rel=0.08)
    assert widening(data, errors_by=["assessor", "seat"]).mean() == pytest.approx(once, rel=0.08)


def test_a_covariate_of_the_judge_rests_on_the_judges():
    model = pf.BradleyTerry(assessor_covariates=["group"])
    sure = {None: [], (): []}
    for seed in range(8):
        data = comparisons(votes(seed).assign(group=lambda table: table["assessor"] % 2))
        for errors_by, found in sure.items():
            effects = model.fit(data, seed, errors_by=errors_by).effects()
            found += list((effects["low"] > 0) | (effects["high"] < 0))
    assert np.mean(sure[None]) < 0.08
    assert np.mean(sure[()]) > 0.25


@pytest.mark.parametrize(("sd", "low", "high"), [(0, 0.9, 1.2), (0.7, 1.6, 3)])
def test_scores_over_time_are_widened(sd, low, high):
    data = comparisons(votes(1, sd=sd).assign(time=lambda table: table.index % 5))
    assert low < widening(data, pf.DynamicBradleyTerry()).mean() < high


def test_two_judges_give_finite_answers():
    table = votes(1, judges=2)
    table["tie"] = (table["assessor"] == 0) & (table.index % 2 == 0)
    fit = BT.fit(comparisons(table), 1)
    assert fit.parameters()["mean"]["tie"] < 3
    assert widths(fit).mean() > 3


def test_a_mixture_says_that_it_does_not_widen():
    data = comparisons(votes(1, each=20))
    with pytest.raises(ValueError, match="mixture cannot widen"):
        pf.BradleyTerry(clusters=2).fit(data, errors_by="assessor")
    notes = pf.BradleyTerry(clusters=2).posterior(Dataset(data)).notes
    assert "belong to the 10 assessors" in notes[-1]


def unchanged_data():
    rankings = team_rankings(1, 5, sd=1)
    ratings = rankings.to_table().melt(ignore_index=False, var_name="item", value_name="rating")
    return {
        "one judge": comparisons(votes(1).assign(assessor="me")),
        "one with weight": comparisons(votes(1).assign(weight=lambda t: (t["assessor"] == 0) / 2)),
        "nobody named": comparisons(votes(1).drop(columns="assessor")),
        "one vote each": comparisons(votes(1, judges=300, each=1)),
        "rankings": rankings,
        "their pairs": rankings.to_comparisons(),
        "ratings": pf.Ratings(ratings.reset_index(names="assessor")),
    }


@pytest.mark.parametrize("name", unchanged_data())
def test_rows_that_are_apart_keep_the_exact_posterior(name):
    data = unchanged_data()[name]
    fit = BT.fit(data, 1)
    assert same_draws(fit, BT.fit(data, 1, errors_by=[]))
    assert not any("belong together" in note for note in fit.notes)


def test_the_widening_survives_threads_saving_resuming_and_updating(tmp_path):
    table = votes(1, by_prompt=0.7)
    fit = BT.fit(comparisons(table[:1900]), 1, threads=1)
    assert "the 10 assessors and the 15 values of 'prompt'" in fit.notes[-1]
    assert same_draws(fit, BT.fit(comparisons(table[:1900]), 1, threads=2))
    fit.save(tmp_path / "a.fit")
    loaded = pf.load(tmp_path / "a.fit")
    assert same_draws(loaded.resume(min_ess=3000), fit.resume(min_ess=3000))
    updated = loaded.update(comparisons(table[1900:]))
    whole = BT.fit(comparisons(table), 1)
    assert updated.notes == whole.notes
    assert widths(updated).mean() == pytest.approx(widths(whole).mean(), rel=0.08)


def test_an_exact_fit_stays_exact_when_it_is_updated(tmp_path):
    table = votes(1)
    BT.fit(comparisons(table[:1000]), 1, errors_by=[]).save(tmp_path / "a.fit")
    updated = pf.load(tmp_path / "a.fit").update(comparisons(table[1000:]))
    exact = BT.fit(comparisons(table), 1, errors_by=[])
    assert widths(updated).mean() == pytest.approx(widths(exact).mean(), rel=0.08)


def test_the_default_allows_for_careless_people_in_long_subsets(tmp_path):
    random = np.random.default_rng(1)
    shown = random.random((60, 80)).argsort(axis=1)[:, :20]
    attention = 4 * (random.random((60, 1)) > 0.3)
    utilities = attention * np.linspace(1, -1, 80)[shown] + random.normal(size=shown.shape)
    orders = np.take_along_axis(shown, (-utilities).argsort(axis=1), axis=1)
    data = pf.Rankings.from_orderings(orders.tolist(), unranked="unseen")
    exact = pf.PlackettLuce().fit(data, 1)
    fit = pf.fit(data, seed=1)
    assert widths(fit).mean() > 1.08 * widths(exact).mean()
    assert "whether or not they follow the model" in fit.notes[-1]
    assert same_draws(pf.fit(data, seed=1, errors_by=[]), exact)
    fit.save(tmp_path / "a.fit")
    assert pf.load(tmp_path / "a.fit").model.robust


def test_a_folder_can_keep_its_judges(tmp_path):
    table = votes(1).rename(columns={"assessor": "judge"})
    table.to_parquet(tmp_path / "log.parquet")
    assert "too narrow" in pf.read(tmp_path).notes[1]
    counted = pf.fit(pf.read(tmp_path, columns="segment=judge"), seed=1, errors_by="judge")
    whole = pf.fit(pf.read(tmp_path / "log.parquet"), seed=1)
    assert widths(counted).mean() == pytest.approx(widths(whole).mean(), rel=0.05)


def test_ratings_belong_together_by_their_raters_column():
    rankings = team_rankings(1, 4, sd=1.2)
    stars = (-rankings.to_table()).assign(team=rankings.covariates["team"].to_numpy())
    table = stars.reset_index(names="assessor").melt(["assessor", "team"], None, "item", "rating")
    by_ratings = widening(pf.Ratings(table), pf.PlackettLuce(), errors_by="team")
    by_rankings = widening(rankings, pf.PlackettLuce(), errors_by="team")
    assert by_ratings.mean() == pytest.approx(by_rankings.mean(), rel=0.05)


def test_judges_with_scores_of_their_own_are_no_units():
    data = comparisons(votes(1).assign(name=lambda table: "judge " + table["assessor"].astype(str)))
    model = pf.BradleyTerry(assessor_covariates=["name"])
    assert model.posterior(Dataset(data)).units == ()


def test_one_busy_judge_gives_about_the_error_of_her_taste():
    # She has two thirds of the votes, so her taste moves each score by an sd of about 0.45.
    each = []
    for seed in range(6):
        others = votes(seed + 100, judges=200, each=5).assign(assessor=lambda t: t["assessor"] + 1)
        each.append(widths(BT.fit(comparisons(pd.concat([votes(seed, 1, 2000), others])), 1)))
    assert 1.7 < np.mean(each) < 3.5

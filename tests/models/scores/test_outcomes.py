"""Margins, "both bad", teams, forecasts and Elo ratings."""

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import preflearn as pf

BT = pf.BradleyTerry
A_AND_B = {"a": ["A"], "b": ["B"]}


def counted(*rows, columns=("winner", "loser", "margin", "count")):
    return pf.Comparisons(pd.DataFrame(rows, columns=columns))


def doubles(n_games, seed=1):
    random = np.random.default_rng(seed)
    truth = np.linspace(1, -1, 8)
    lineups = random.random((n_games, 8)).argsort(axis=1)[:, :4]
    won = random.random(n_games) < expit(truth[lineups] @ [1, 1, -1, -1])
    lineups = np.where(won[:, None], lineups, lineups[:, ::-1])
    table = {"winner": lineups[:, :2].tolist(), "loser": lineups[:, 2:].tolist()}
    return truth, pd.DataFrame(table).assign(time=np.arange(n_games) % 3)


def test_margins_match_quadrature():
    data = counted(("A", "B", 1, 5), ("A", "B", 2, 4), ("B", "A", 1, 4), ("B", "A", 2, 1))
    fit = BT(score_sd=1).fit(data, seed=1, min_ess=2000)
    axis = np.linspace(-6, 6, 61)
    gap, log_odds, log_step = np.meshgrid(axis, axis, axis, indexing="ij")
    share = expit(log_odds)
    narrow = 1 / (2 * (1 + 5 / 14 * np.exp(log_step)))
    wide = narrow * (1 + np.exp(log_step))
    odds = np.array(
        [
            s * np.exp(side * p * gap)
            for side in (1, -1)
            for s, p in ((1 - share, narrow), (share, wide))
        ]
    )
    chances = odds / odds.sum(axis=0)
    prior = -(gap**2) / 4 - (log_odds / 2.5) ** 2 / 2 - log_step**2 / 2
    weights = np.exp(np.tensordot([5, 4, 4, 1], np.log(chances), 1) + prior)
    mean = np.average(gap, weights=weights)
    sd = np.average((gap - mean) ** 2, weights=weights) ** 0.5
    found = fit.difference("A", "B")
    assert (found.estimate, found.sd) == pytest.approx((mean, sd), abs=4 * sd / 2000**0.5)
    win = np.average(chances[:2].sum(axis=0), weights=weights)
    assert fit.outcome_probabilities(A_AND_B)["win"][0] == pytest.approx(win, abs=4 * 0.13 / 20)


def test_wide_wins_count_for_more_whatever_their_units(tmp_path):
    rows = [("A", "C", 5, 30), ("B", "C", 1, 30), ("C", "A", 1, 10), ("C", "B", 1, 10)]
    fit = pf.fit(counted(*rows), seed=1)
    assert fit.prefers("A", "B") > 0.95
    outlandish = pf.fit(counted(("A", "C", 1e9, 30), *rows[1:]), seed=1)
    assert outlandish.scores.tolist() == fit.scores.tolist()
    assert BT().mle(counted(*rows)).difference("A", "B").estimate == pytest.approx(0, abs=1e-6)
    fit.save(tmp_path / "goals.fit")
    loaded = pf.load(tmp_path / "goals.fit")
    assert loaded.outcome_probabilities(A_AND_B).equals(fit.outcome_probabilities(A_AND_B))
    later = loaded.update(pf.Comparisons({"winner": ["A"], "loser": ["B"]}))
    assert "margins were not used" in " ".join(later.notes)


def test_a_fractional_win_is_that_share_of_a_win():
    data = pf.Comparisons({"winner": ["A", "B"], "loser": ["B", "A"], "win_share": [0.9, 0.6]})
    assert BT().mle(data).win_probability("A", "B") == pytest.approx(0.65)


def test_both_bad_counts_against_both_if_asked():
    data = counted(
        *[(top, low, False, False, 30) for top in "AB" for low in "CD"],
        *[(low, top, False, False, 15) for top in "AB" for low in "CD"],
        *[("A", "B", True, False, 60), ("A", "B", True, True, 5), ("C", "D", True, True, 60)],
        *[("A", "B", False, False, 30), ("C", "D", False, False, 30)],
        *[("E", rival, False, False, 9) for rival in "AC"],
        *[(rival, "E", False, False, 9) for rival in "AC"],
        *[("F", rival, False, False, 9) for rival in "AC"],
        *[(rival, "F", False, False, 9) for rival in "AC"],
        *[("E", "C", True, True, 30), ("F", "C", True, False, 30)],
        columns=["winner", "loser", "tie", "both_bad", "count"],
    )
    assert pf.fit(data, seed=1).prefers("F", "E") == pytest.approx(0.5, abs=0.1)
    fit = BT(both_bad=True).fit(data, seed=1)
    assert fit.prefers("F", "E") > 0.9
    chances = fit.outcome_probabilities({"a": ["A", "C"], "b": ["B", "D"]}, both_bad=True)
    assert chances["both_bad"][0] < 0.15 < 0.4 < chances["both_bad"][1] < chances["tie"][1]


def test_teams_are_a_logistic_regression_on_their_members():
    from scipy.optimize import minimize

    _, table = doubles(300)
    design = np.eye(8)[table["winner"].tolist()].sum(1) - np.eye(8)[table["loser"].tolist()].sum(1)
    best = minimize(lambda x: np.logaddexp(0, -design @ x).sum() + x.sum() ** 2, np.zeros(8))
    estimate = BT().mle(pf.Comparisons(table))
    assert estimate.scores.to_numpy() == pytest.approx(best.x, abs=1e-4)
    fixtures = {"a": [[0, 7]], "b": [[3, 4]]}
    expected = expit(best.x[[0, 7, 3, 4]] @ [1, 1, -1, -1])
    assert estimate.outcome_probabilities(fixtures)["win"][0] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    "model", [BT(), pf.DynamicBradleyTerry(), BT(assessor_covariates="indoor")], ids=repr
)
def test_teams_go_with_time_covariates_weights_and_units(model, tmp_path):
    truth, table = doubles(400)
    rows = np.arange(400)
    table = table.assign(indoor=rows % 2, weight=1 + rows % 5 / 4, assessor=rows % 20)
    model.fit(pf.Comparisons(table), seed=1, min_ess=100).save(tmp_path / "doubles.fit")
    fit = pf.load(tmp_path / "doubles.fit")
    scores = fit.score_table().sort_index()
    assert (np.abs(scores["score"] - truth) < 3.5 * scores["sd"]).all()
    assert scores["sd"].max() < 0.4
    assert "in teams" in fit.summary()


def test_a_further_member_has_an_effect_of_its_own():
    table = {"winner": [["A", "B"], ["B", "C"], ["A", "C"]], "loser": ["C", "A", "B"], "count": 8}
    upsets = {"winner": table["loser"], "loser": table["winner"], "count": 2}
    estimate = BT().mle([pf.Comparisons(table), pf.Comparisons(upsets)])
    assert estimate.extra_member == pytest.approx(np.log(4))
    assert estimate.outcome_probabilities({"a": ["A"], "b": [["B", "C"]]})["win"][0] == (
        pytest.approx(0.2)
    )


@pytest.mark.parametrize(
    "model", [pf.Mallows(), pf.Borda(), pf.Majorities(), BT(clusters=2)], ids=repr
)
def test_other_models_refuse_teams(model):
    with pytest.raises(pf.DataError, match="takes no teams"):
        model.fit(pf.Comparisons(doubles(20)[1]))


AT_HOME = counted(
    *[("A", "B", False, "A", 6), ("B", "A", False, "A", 1), ("A", "B", True, "A", 3)],
    *[("B", "A", False, "B", 6), ("A", "B", False, "B", 1), ("A", "B", True, "B", 3)],
    columns=["winner", "loser", "tie", "first", "count"],
)


@pytest.mark.parametrize("model", [BT(), pf.Thurstone()], ids=repr)
def test_forecasts_know_the_home_side(model):
    fixtures = pd.DataFrame({"a": "A", "b": "B", "first": ["A", "B", None]}, index=[7, 8, 9])
    found = model.mle(AT_HOME).outcome_probabilities(fixtures)
    assert found.columns.tolist() == ["win", "tie", "loss"]
    assert found.loc[7].tolist() == pytest.approx([0.6, 0.3, 0.1], abs=1e-5)
    assert found.loc[8].tolist() == pytest.approx([0.1, 0.3, 0.6], abs=1e-5)
    assert found.loc[9, "win"] == pytest.approx(found.loc[9, "loss"])
    with pytest.raises(pf.DataError, match=r"Row 2, column 'first'.*neither a nor b"):
        model.mle(AT_HOME).outcome_probabilities(fixtures.assign(first=["A", "C", None]))


def test_a_newcomer_comes_from_the_prior():
    estimate = BT(score_sd=2).mle(counted(("A", "B", 1, 9), ("B", "A", 1, 1)))
    found = estimate.outcome_probabilities({"a": ["A", "New"], "b": ["New", "Newer"]})
    normal = np.linspace(-8, 8, 801)
    exact = np.average(expit(np.log(3) - 2 * normal), weights=np.exp(-(normal**2) / 2))
    assert found["win"].tolist() == pytest.approx([exact, 0.5], abs=1e-3)
    assert found.attrs["newcomers"] == ["New", "Newer"]


@pytest.mark.parametrize("model", [BT(), BT(ties="half"), pf.Thurstone(), pf.PlackettLuce()])
def test_elo_is_the_expected_score_with_a_tie_as_half(model):
    data = counted(("A", "B", 1, 6), ("B", "A", 1, 2), ("A", "B", 0, 4))
    ratings = model.mle(data).elo()["elo"]
    assert ratings["A"] - ratings["B"] == pytest.approx(400 * np.log10(8 / 4), abs=0.01)


@pytest.mark.parametrize("most_for_matrix", [600, 0])
def test_the_dynamic_estimate_has_the_errors_of_the_posterior(most_for_matrix, monkeypatch):
    monkeypatch.setattr(
        "preflearn.models.scores.over_time.errors._MOST_FOR_MATRIX", most_for_matrix
    )
    games = pf.simulate.bradley_terry(5, 600, tie=0.5, order_effect=0.3, seed=1).to_table()
    data = pf.Comparisons(games.assign(time=np.arange(600) % 4))
    model = pf.DynamicBradleyTerry(step=0.2)
    estimate = model.mle(data).forecast()
    fit = model.fit(data, seed=1).forecast()
    for answer in ("score_table", "elo"):
        ratios = getattr(estimate, answer)()["sd"] / getattr(fit, answer)()["sd"]
        assert ratios.to_numpy() == pytest.approx(1, abs=0.25)
    errors = estimate.parameters()["standard_error"]
    assert errors.to_numpy() == pytest.approx(
        fit.parameters()["sd"][errors.index].to_numpy(), rel=0.25
    )
    fixtures = {"a": data.items[:2], "b": data.items[2:4]}
    found = estimate.outcome_probabilities(fixtures).to_numpy()
    assert found == pytest.approx(fit.outcome_probabilities(fixtures).to_numpy(), abs=0.03)


def test_a_mixture_forecasts_for_a_new_assessor():
    table = pf.simulate.bradley_terry(3, 300, tie=0.5, seed=1).to_table()
    data = pf.Comparisons(table.assign(assessor=np.arange(300) % 20))
    a, b = data.items[:2]
    mixed = BT(clusters=2).fit(data, seed=1, min_ess=50, chains=2)
    found = mixed.outcome_probabilities({"a": [a], "b": [b]}).to_numpy()
    single = BT().mle(data).outcome_probabilities({"a": [a], "b": [b]}).to_numpy()
    assert found == pytest.approx(single, abs=0.05)

import numpy as np
import pandas as pd
import pytest

import preflearn as pf

MODELS = [pf.DynamicBradleyTerry, pf.DynamicPlackettLuce, pf.DynamicMallows]


def turning():
    lists = [["A", "B", "$C$"]] * 8 + [["B", "$C$", "A"]] * 8 + [["A", "$C$", "B"]]
    time = ["2020-01-15"] * 8 + ["2020-04-02"] * 9
    return pf.Rankings.from_orderings(lists, time=time)


@pytest.fixture(scope="module", params=MODELS)
def fit(request):
    return request.param("month").fit(turning(), seed=1)


def test_each_period_has_its_own_answers(fit):
    assert list(fit.consensus().index) == ["B", "$C$", "A"]
    assert list(fit.at("2020-01").consensus().index) == ["A", "B", "$C$"]
    chances = [fit.at(period).prefers("A", "B") for period in fit.periods]
    assert len(chances) == 4
    assert chances == sorted(chances, reverse=True)
    assert fit.at("2020-02-10").rank_probabilities().equals(fit.at("2020-02").rank_probabilities())
    assert "2 of the 4 periods have no data" in fit.summary()


def test_a_forecast_grows_less_sure(fit):
    chances = [each.prefers("B", "A") for each in (fit, fit.forecast(), fit.forecast(30))]
    assert chances[0] > chances[1] > chances[2]
    assert "forecast for 2020-05" in fit.forecast().title
    assert fit.at("2020-01").forecast().top_k(1).equals(fit.at("2020-05").top_k(1))


def test_trajectories_agree_with_the_periods(fit):
    table = fit.trajectories(ahead=1).set_index(["period", "item"])
    assert len(table) == 15
    for period in ("2020-02", "2020-05"):
        expected = fit.at(period).consensus()[["mean_rank", "low", "high"]]
        found = table.loc[pd.Period(period)].loc[expected.index, expected.columns]
        pd.testing.assert_frame_equal(found, expected)
    (ax,) = fit.plot.trajectories(["A", "$C$"], of="rank", ahead=1).axes
    assert [text.get_text() for text in ax.get_legend().get_texts()] == ["A", "$C$"]
    assert len(ax.collections) == 2
    assert np.allclose(ax.lines[0].get_ydata(), table.xs("A", level="item")["mean_rank"])


def test_a_saved_fit_answers_and_resumes_alike(fit, tmp_path):
    fit.at("2020-02").save(tmp_path / "a.fit")
    again = pf.load(tmp_path / "a.fit")
    assert again.summary() == fit.at("2020-02").summary()
    assert again.trajectories(ahead=2).equals(fit.trajectories(ahead=2))
    longer = again.resume(min_ess=900)
    assert longer.period == again.period
    assert longer.trajectories().equals(fit.resume(min_ess=900).trajectories())


def test_threads_do_not_change_the_draws(fit):
    other = fit.model.fit(turning(), seed=1, threads=1)
    assert all(np.array_equal(other.draws[name], draws) for name, draws in fit.draws.items())


def test_an_unknown_period_or_item_is_refused(fit):
    for period in ("spring", 2020, "1/2/2020", None):
        with pytest.raises(pf.DataError, match="4 months from 2020-01 to 2020-04"):
            fit.at(period)
    with pytest.raises(pf.DataError, match="no item 'Z'"):
        fit.trajectories(["Z"])


def test_mallows_recovers_a_simulated_path():
    data, path = pf.simulate.dynamic_mallows(12, list("ABCDEFGH"), 30, alpha=4, beta=8, seed=1)
    fit = pf.DynamicMallows().fit(data, seed=1)
    for name, truth in (("alpha", 4), ("beta", 8)):
        mean, sd = fit.parameters().loc[name, ["mean", "sd"]]
        assert abs(mean - truth) < 3 * sd < truth / 2
    table = fit.trajectories()
    assert pd.Series(path.to_numpy().T.ravel()).between(table["low"], table["high"]).mean() > 0.95


@pytest.mark.parametrize("model", MODELS)
def test_data_without_times_and_bad_options_are_refused(model):
    with pytest.raises(pf.DataError, match="needs each row's time"):
        model().fit(pf.Rankings([[1, 2], [2, 1]]))
    with pytest.raises(ValueError, match="Did you mean 'month'"):
        model(period="months")


def test_an_assessor_may_change_her_mind_between_periods_only():
    table = {"assessor": ["u", "u"], "winner": ["A", "B"], "loser": ["B", "A"]}
    fit = pf.DynamicMallows().fit(pf.Comparisons(table | {"time": [1, 2]}), seed=1)
    assert fit.at(1).prefers("A", "B") > 0.5 > fit.prefers("A", "B")
    clash = {name: [*values, values[0]] for name, values in table.items()} | {"time": [1, 1, 2]}
    with pytest.raises(pf.DataError, match="In period 1: Assessor 'u' prefers"):
        pf.DynamicMallows().fit(pf.Comparisons(clash))


def test_parameters_are_those_of_the_period():
    lists = [list("ABCD"), list("DCBA")] * 10 + [list("ABCD")] * 19 + [list("BACD")]
    fit = pf.DynamicMallows().fit(
        pf.Rankings.from_orderings(lists, time=[1] * 20 + [2] * 20), seed=1
    )
    assert fit.at(1).parameters().loc["alpha", "high"] < fit.parameters().loc["alpha", "low"]


def test_the_report_names_its_period_and_shows_the_change(tmp_path):
    games = {"winner": [1, 2, 2], "loser": [2, 1, 3], "count": 30, "time": [2001, 2002, 2002]}
    estimate = pf.DynamicBradleyTerry().mle(pf.Comparisons(games))
    assert estimate.places_in(2001).fillna(0).tolist() == [1, 2, 0]
    assert estimate.trajectories(3)["period"].tolist() == [2002]
    estimate.forecast().report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert "The order is forecast for period 2003." in page
    assert "Change over time" in page

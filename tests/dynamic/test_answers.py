import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.data import Dataset
from preflearn.data.periods import Periods

MODELS = [pf.DynamicBradleyTerry, pf.DynamicMallows]


def turning():
    lists = [["A", "B", "$C$"]] * 8 + [["B", "$C$", "A"]] * 8 + [["A", "$C$", "B"]]
    time = ["2020-01-15"] * 8 + ["2020-04-02"] * 9
    return pf.Rankings.from_orderings(lists, time=time)


def periods_of(times, period=None):
    table = {"winner": ["A"] * len(times), "loser": ["B"] * len(times), "time": times}
    return Periods.of(Dataset(pf.Comparisons(table)), period)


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


@pytest.mark.parametrize("step", [0.05, 0.4])
def test_the_step_is_recovered_by_the_posterior_and_the_estimate(step, tmp_path):
    data, scores = pf.simulate.dynamic_bradley_terry(
        8, 25, 240, step=step, order_effect=0.5, seed=1
    )
    fit, estimate = pf.DynamicBradleyTerry().fit(data, seed=1), pf.DynamicBradleyTerry().mle(data)
    for name, truth in (("step", step), ("order_effect", 0.5)):
        mean, sd = fit.parameters().loc[name, ["mean", "sd"]]
        assert abs(mean - truth) < 3 * sd
        assert abs(mean - getattr(estimate, name)) < sd
    table, truth = fit.trajectories(), scores.to_numpy().T.ravel()
    assert ((table["score_low"] < truth) & (truth < table["score_high"])).mean() > 0.88
    assert abs(estimate.trajectories()["score"] - table["score"]).max() < 0.15
    estimate.at(3).save(tmp_path / "a.fit")
    assert pf.load(tmp_path / "a.fit").win_probability(0, 1) == estimate.at(3).win_probability(0, 1)


def test_mallows_recovers_a_simulated_path():
    data, path = pf.simulate.dynamic_mallows(12, list("ABCDEFGH"), 30, alpha=4, beta=8, seed=1)
    fit = pf.DynamicMallows().fit(data, seed=1)
    for name, truth in (("alpha", 4), ("beta", 8)):
        mean, sd = fit.parameters().loc[name, ["mean", "sd"]]
        assert abs(mean - truth) < 3 * sd < truth / 2
    table = fit.trajectories()
    assert pd.Series(path.to_numpy().T.ravel()).between(table["low"], table["high"]).mean() > 0.95


def test_an_item_is_followed_from_its_debut():
    games = {"winner": list("ABC"), "loser": list("BAA"), "year": [2001, 2002, 2004]}
    fit = pf.DynamicBradleyTerry().fit(pf.Comparisons(games, list("ABCD")), seed=1)
    assert fit.trajectories("C")["period"].tolist() == [2004]
    assert "no data until after period 2002" in fit.at(2002).notes[-1]


@pytest.mark.parametrize(
    ("times", "period", "codes", "last"),
    [
        ([3, 7, 4], None, [0, 4, 1], "7"),
        (["3", " 7"], None, [0, 4], "7"),
        ([1990, 1994, 2003], 4, [0, 1, 3], "2002"),
        ([0.1, 0.3, 0.7], 0.1, [0, 2, 6], "0.7"),
        ([1999, 2001], "year", [0, 2], "2001"),
        (["2019-12-31", "2021-01-01"], "year", [0, 2], "2021"),
        (["2020-01-01", "2020-01-03"], None, [0, 2], "2020-01-03"),
        (["2019-12-31", "2022-01-01"], None, [0, 25], "2022-01"),
        (["31/01/2020", "01/07/2020"], "quarter", [0, 2], "2020Q3"),
        (pd.PeriodIndex(["2020-01", "2020-03"], freq="M"), "month", [0, 2], "2020-03"),
        (
            pd.to_datetime(["2020-01-01", "2020-03-01"]).tz_localize("Asia/Tokyo"),
            "month",
            [0, 2],
            "2020-03",
        ),
        ([1_000_000_000, 1_100_000_000], "year", [0, 3], "2004"),
    ],
)
def test_times_are_cut_into_periods(times, period, codes, last):
    periods = periods_of(times, period)
    assert (periods.codes[0].tolist(), str(periods.labels[-1])) == (codes, last)
    assert [periods.position(label) for label in periods.labels] == list(range(periods.count))


@pytest.mark.parametrize(
    ("times", "period", "message"),
    [
        (["2020-01-01", "2020-13-45", "2021-01-01"], None, "Row 2.*'2020-13-45' cannot be read"),
        (["2020-01-01", "2021-01-01", "soon"], None, "Row 3.*'soon' cannot be read"),
        (["March", "April"], None, "Row 1.*'March' cannot be read"),
        (["1/2/2020", "3/4/2020"], None, "Row 1.*order of day and month"),
        (["1", "2", "x"], None, "Row 3.*must be a number"),
        ([1, None, 2], None, "Row 2.*empty"),
        ([1, 2.5], None, "Row 2.*length of a period"),
        ([1, 2], "month", "cannot be cut by month"),
        (["2020-01-01", "2021-01-01"], 7, "times are dates"),
        (["2020-01-01", "2020-06-01"], "year", "All the data fall in 2020"),
        ([1, 10**9], None, "the limit is 20,000"),
    ],
)
def test_bad_times_are_refused(times, period, message):
    with pytest.raises(pf.DataError, match=message):
        periods_of(times, period)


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


def test_football_forecasts_beat_the_static_model(shared):
    data = pf.read(shared / "data/pairwise/international_football.csv.gz")
    years = data.time.dt.year.to_numpy()
    past, games = data.take(years < 2018), data.take((years == 2018) & ~data.ties)
    steps = {"learned": None, "none": 1e-4}
    losses = {}
    for name, step in steps.items():
        estimate = pf.DynamicBradleyTerry("year", step).mle(past).forecast()
        losses[name] = -np.log(estimate.pair_probabilities(games.winners, games.losers)).mean()
    assert losses["learned"] < losses["none"] - 0.01


def test_much_data_and_no_change_need_no_long_run():
    data, _ = pf.simulate.dynamic_bradley_terry(10, 10, 20_000, step=0, seed=1)
    fit = pf.DynamicBradleyTerry().fit(data, seed=1)
    assert fit.parameters().loc["step", "high"] < 0.03
    assert fit.run.thin == 1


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

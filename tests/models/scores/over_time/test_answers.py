import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.models.scores.over_time import mode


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


def test_an_item_is_followed_from_its_debut():
    games = {"winner": list("ABC"), "loser": list("BAA"), "year": [2001, 2002, 2004]}
    fit = pf.DynamicBradleyTerry().fit(pf.Comparisons(games, list("ABCD")), seed=1)
    assert fit.trajectories("C")["period"].tolist() == [2004]
    assert "no data until after period 2002" in fit.at(2002).notes[-1]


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


def test_plackett_luce_follows_simulated_walks():
    random = np.random.default_rng(1)
    truth = random.normal(0, 1, 30) + np.cumsum(random.normal(0, 0.25, (40, 30)), axis=0)
    truth -= truth.mean(axis=1, keepdims=True)
    time = np.repeat(np.arange(40), 12)
    felt = truth[time] + random.gumbel(size=(len(time), 30))
    felt[random.random(felt.shape) > 0.3] = np.nan
    data = pf.Rankings(pd.DataFrame(felt).rank(axis=1, ascending=False), "unseen", time=time)
    fit = pf.DynamicPlackettLuce().fit(data, seed=1, min_ess=100)
    mean, sd = fit.parameters().loc["step", ["mean", "sd"]]
    assert abs(mean - 0.25) < 3 * sd < 0.07
    assert abs(pf.DynamicPlackettLuce().mle(data).step - mean) < 1.5 * sd
    table = fit.trajectories()
    true = truth[table["period"], table["item"]]
    assert ((table["score_low"] < true) & (true < table["score_high"])).mean() > 0.9


def test_each_part_keeps_its_own_kind_of_ties():
    games = {"winner": list("ABA"), "loser": list("BCC"), "tie": [0, 1, 0], "time": [1, 1, 2]}
    lists = pf.Rankings.from_orderings([[{"A", "B"}, "C"], list("CAB")], time=[1, 2])
    data = [pf.Comparisons(games), lists]
    assert pf.DynamicBradleyTerry().mle(data).tie > 0
    assert pf.DynamicPlackettLuce().mle(data).tie_2 > 0
    assert "tie_2" not in pf.DynamicPlackettLuce(ties="unordered").mle(data).values


def test_probes_find_the_step_that_the_whole_matrix_does(monkeypatch):
    data, _ = pf.simulate.dynamic_bradley_terry(10, 20, 300, step=0.3, tie=0.5, seed=1)
    exact = pf.DynamicBradleyTerry().mle(data)
    monkeypatch.setattr(mode, "_MOST_FOR_MATRIX", 0)
    probed = pf.DynamicBradleyTerry().mle(data)
    assert probed.step == pytest.approx(exact.step, rel=0.03)
    assert probed.step != exact.step

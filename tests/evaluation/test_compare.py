import json
import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.evaluation.candidates import suitable_models


@dataclass(frozen=True)
class Fixed:
    """A model that learns nothing: the first item wins with a set probability."""

    chance: float

    def fit(self, data):
        return FixedFit(self.chance, pf.data.Dataset(data), data.items)


@dataclass
class FixedFit:
    chance: float
    data: object
    items: object

    def pair_probabilities(self, a, b, assessors):
        return np.where(a < b, self.chance, 1 - self.chance)


def games(first_wins, **columns):
    sides = {"winner": np.where(first_wins, "A", "B"), "loser": np.where(first_wins, "B", "A")}
    return pf.Comparisons(sides | columns, ["A", "B"])


def luce_rankings(n_assessors, n_items=6):
    noise = np.random.default_rng(1).gumbel(size=(n_assessors, n_items))
    return pf.Rankings(np.argsort(np.argsort(np.linspace(0, 4, n_items) - noise)) + 1)


TWO = {"sure": Fixed(0.9), "unsure": Fixed(0.6)}


def test_the_error_is_that_of_the_paired_differences():
    for data in (games(np.arange(100) < 60), games(np.array([True, False]), count=[60, 40])):
        result = pf.compare(data, TWO, seed=1)
        gaps = np.where(np.arange(100) < 60, np.log(0.9 / 0.6), np.log(0.1 / 0.4))
        assert result.best == "unsure"
        assert result.table.loc["sure", "difference"] == pytest.approx(gaps.mean())
        assert result.table.loc["sure", "se"] == pytest.approx(gaps.std(ddof=1) / 10)
        assert result.table["probability_best"].sum() == pytest.approx(1)


def test_one_persons_answers_are_not_counted_as_independent():
    wins = np.repeat(np.arange(10) < 6, 20)
    result = pf.compare(games(wins, assessor=np.arange(200) // 20), TWO, seed=1)
    gaps = np.where(wins[::20], np.log(0.9 / 0.6), np.log(0.1 / 0.4))
    assert result.table.loc["sure", "se"] == pytest.approx(gaps.std(ddof=1) / 10**0.5)
    assert "No model predicts clearly better than the naive baseline" in result.verdict
    row = result.calibration.loc["sure"]
    assert (row["predicted"], row["observed"], row["count"]) == pytest.approx((0.9, 0.6, 200))


@pytest.mark.parametrize(
    ("kind", "measure"), [("ratings", None), ("ratings", "rmse"), ("clicks", None)]
)
def test_a_factorization_beats_the_baseline(kind, measure, tmp_path):
    result = pf.compare(
        getattr(pf.simulate, kind)(300, 60, seed=1), folds=3, seed=1, measure=measure
    )
    assert (result.best, result.measure) == ("Matrix factorization", measure or "ndcg")
    assert abs(result.table.loc["Baseline", "difference"]) > 3 * result.table.loc["Baseline", "se"]
    result.export(tmp_path / "out.json")
    assert json.loads((tmp_path / "out.json").read_text())["best"] == result.best


def test_nothing_leaks_so_noise_cannot_be_predicted():
    random = np.random.default_rng(0)
    table = pd.DataFrame(
        {"assessor": np.arange(2000) // 10, "item": random.integers(80, size=2000)}
    )
    result = pf.compare(pf.Clicks(pd.concat([table] * 3)), [pf.MatrixFactorization()], seed=1)
    assert result.table["recall"].max() < 10 / 72 + 0.03


def test_models_that_predict_alike_share_a_rank():
    rankings = luce_rankings(30)
    result = pf.compare(rankings, {"a": pf.Mallows(), "b": pf.Mallows()}, folds=2, seed=1)
    assert result.table["rank"].tolist() == [1, 1, 3]
    assert "not surely (probability 50%): b is within two standard errors" in result.verdict


def test_the_model_that_made_the_data_wins():
    result = pf.compare(luce_rankings(400), [pf.Mallows("hamming"), pf.PlackettLuce()], seed=1)
    assert result.measure == "log_likelihood"
    assert list(result.table.index) == ["PlackettLuce()", "Mallows(distance='hamming')", "Baseline"]
    assert "PlackettLuce() predicts best, with probability >99%" in repr(result)
    assert result.table.loc["Baseline", "log_likelihood"] == pytest.approx(-np.log(720))


def test_the_next_items_are_predicted_by_every_kind_of_model():
    models = [pf.Mallows(), pf.PlackettLuce(), pf.MatrixFactorization()]
    result = pf.compare(luce_rankings(40, 8), models, holdout="next", folds=2, min_ess=50, seed=1)
    assert result.measure == "hits"
    assert (result.table["status"] == "ok").all()
    assert result.table.loc[["Mallows()", "PlackettLuce()", "Baseline"], "hits"].min() > 0.9
    assert "Mallows()" in result.calibration.index


def test_an_item_or_a_person_that_drops_out_of_a_fold_breaks_nothing():
    table = pd.DataFrame({"assessor": np.arange(30) % 10, "winner": list("ABA" * 10), "loser": "C"})
    table.loc[30] = [99, "rare", "A"]
    result = pf.compare(
        pf.Comparisons(table), [pf.BradleyTerry(), pf.Mallows()], min_ess=50, seed=1
    )
    assert (result.table["status"] == "ok").all()
    assert np.isfinite(result.table["pair_log_likelihood"]).all()


def test_threads_and_executors_give_the_same_table():
    data = pf.simulate.ratings(60, 20, 10, seed=1)
    models = [pf.MatrixFactorization(), pf.MatrixFactorization(solver="sgd")]
    options = {"folds": 2, "seed": 3}
    table = pf.compare(data, models, threads=1, **options).table
    assert pf.compare(data, models, threads=4, **options).table.equals(table)
    spawn = multiprocessing.get_context("spawn")
    for executor in (ThreadPoolExecutor(2), ProcessPoolExecutor(1, spawn)):
        with executor:
            assert pf.compare(data, models, executor=executor, **options).table.equals(table)


def test_the_default_models_suit_the_data():
    def names(data, by):
        return {name.split(" (")[0] for name in suitable_models(data, by)[0]}

    rankings, wins = luce_rankings(9), np.arange(20) < 12
    assert len(suitable_models(rankings, "assessors")[0]) == 10
    assert names(rankings, "assessors") == {
        "Plackett-Luce",
        "Thurstone",
        "Mallows",
        "Mallows-Bradley-Terry",
        "Mixed logit",
    }
    assert "Hierarchical Bradley-Terry" in names(games(wins, assessor=np.arange(20) % 4), "pairs")
    assert names(games(wins, count=10**6), "pairs") == {"Bradley-Terry", "Thurstone"}


def test_a_consensus_without_probabilities_is_ranked_by_accuracy():
    result = pf.compare(luce_rankings(30), [pf.Borda(), pf.PlackettLuce()], folds=2, seed=1)
    assert result.measure == "pair_accuracy"
    assert result.table["pair_accuracy"].min() > 0.75


class Costly(Fixed):
    """Each fit takes ten seconds on the test's clock."""

    def __init__(self, clock):
        super().__init__(0.7)
        self.clock, self.limits = clock, []

    def fit(self, data, max_seconds):
        self.limits.append(max_seconds)
        self.clock.now += 10
        return super().fit(data)


def test_max_seconds_is_for_the_whole_comparison(clock):
    models = {name: Costly(clock) for name in "abc"}
    result = pf.compare(luce_rankings(30), models, folds=2, max_seconds=25, seed=1, threads=1)
    assert [len(model.limits) for model in models.values()] == [2, 1, 0]
    assert models["a"].limits[0] <= 25 / 6
    assert list(result.table["status"][list("abc")]) == ["ok", "out of time", "out of time"]
    assert "time ran out before b and c could be tested" in result.verdict


def test_a_comparison_with_no_time_for_any_model_says_so(clock):
    with pytest.raises(pf.NotConverged, match="limit of 5 s was reached before any model"):
        pf.compare(luce_rankings(30), {"a": Costly(clock)}, max_seconds=5, threads=1)


@pytest.mark.usefixtures("clock")
def test_a_model_that_fails_or_runs_out_of_time_is_marked():
    models = {"slow": pf.PlackettLuce(), "wrong": pf.MatrixFactorization(), "fine": Fixed(0.7)}
    result = pf.compare(luce_rankings(30), models, folds=2, max_seconds=0, seed=1)
    statuses = {"slow": "not converged", "wrong": "failed", "fine": "ok", "Baseline": "ok"}
    assert result.table["status"].to_dict() == statuses
    assert result.measure == "pair_log_likelihood"
    assert any("wrong failed: A recommender needs" in note for note in result.notes)
    assert "not converged" in repr(result)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"models": []}, "at least one"),
        ({"models": ["mallows"]}, "not a model"),
        ({"models": [pf.MatrixFactorization()]}, "No model could be tested"),
        ({"models": TWO, "measure": "rmse"}, "No model has the measure"),
        ({"measure": "accuracy"}, "Did you mean"),
        ({"k": 3}, "length of a list"),
        ({"max_seconds": -1}, "max_seconds"),
    ],
)
def test_bad_requests_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        pf.compare(games(np.arange(20) < 12), **options)


def test_slow_distances_are_left_out_unless_rankings_are_complete():
    pairs = games(np.arange(20) < 12, assessor=np.arange(20) % 4)
    for data, by in [(pairs, "pairs"), (luce_rankings(9), "next")]:
        models, (note,) = suitable_models(data, by)
        distances = {each.distance for each in models.values() if isinstance(each, pf.Mallows)}
        assert distances == {"footrule", "spearman", "kendall"}
        assert "Cayley, Hamming and Ulam" in note
        assert "--model mallows:distance=ulam" in note


def test_a_winner_that_did_not_converge_is_marked():
    class Late(Fixed):
        def fit(self, data):
            raise pf.NotConverged("Time ran out.", super().fit(data))

    result = pf.compare(games(np.arange(400) < 360), {"a": Late(0.9), "b": Fixed(0.6)}, seed=1)
    assert (result.best, result.overview().facts["best_converged"]) == ("a", False)
    assert "a [not converged]" in result.verdict
    assert result.verdict.endswith("The best model that converged is b.")


def test_choices_are_compared_by_their_held_out_picks():
    data = pf.simulate.best_worst(5, 12, 6, 4, sd=2, seed=1)
    result = pf.compare(data, folds=2, min_ess=10, seed=1, threads=1, max_seconds=600)
    assert (result.measure, result.best) == ("choice_log_likelihood", "Mixed logit")
    assert (result.table["status"] == "ok").all()
    assert result.table.loc["Baseline", result.measure] == pytest.approx(np.log(1 / 4))
    assert "choices held out" in result.summary()

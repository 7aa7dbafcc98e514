import json

import numpy as np
import pandas as pd
import pytest
from scipy.stats import binomtest

import preflearn as pf
from preflearn import simulate
from preflearn.data import Dataset
from preflearn.results import fit as fit_module
from preflearn.results.checks import pairs, shares
from preflearn.results.checks.spread import divisive_items

QUICK = {"seed": 1, "min_ess": 50, "chains": 2}
SCORES = np.linspace(1, -1, 6)
KINDS = {
    "complete": lambda data: data,
    "top-k": lambda data: simulate.top_k(data, 3),
    "subsets": lambda data: simulate.subsets(data, 4, seed=1),
    "gaps": lambda data: simulate.gaps(data, 4, seed=1),
    "ties": lambda data: simulate.ties(data, 3),
    "ratings": lambda data: simulate.stars(data, 5, seed=1),
    "clicks": lambda data: simulate.top_clicks(data, 2),
    "pairs": lambda data: simulate.pairs(data, 8, seed=1),
}


def ballots(counts, **options):
    return pf.Rankings.from_orderings(map(list, counts), counts=list(counts.values()), **options)


def ranked(tastes):
    return pf.Rankings((-tastes).argsort(axis=1).argsort(axis=1) + 1)


def with_divisive_item(people, n_items=6):
    random = np.random.default_rng(1)
    tastes = np.linspace(1, -1, n_items) + random.normal(size=(people, n_items))
    tastes[:, 3] += random.choice([-4, 4], people)
    return ranked(tastes)


def found(check):
    table = check.table
    return set(table["finding"][table["clear"]])


CYCLE = {"ABCD": 400, "BCAD": 330, "CABD": 270}


@pytest.mark.parametrize("kind", KINDS)
def test_a_model_passes_on_its_own_data_and_fails_on_a_divisive_item(kind):
    own = KINDS[kind](simulate.plackett_luce(SCORES, 1000, seed=1))
    model = pf.PlackettLuce(ties="unordered")
    check = model.fit(own, **QUICK).check()
    assert check.passed
    assert "no clear departure from the model" in check.verdict
    divided = model.fit(KINDS[kind](with_divisive_item(1000)), **QUICK).check()
    # Clicks show only who loves the item.
    assert divided.passed == (kind == "clicks")


@pytest.mark.parametrize("distance", ["footrule", "spearman", "kendall", "hamming"])
def test_mallows_seldom_fails_on_its_own_data(distance):
    checks = [
        pf.Mallows(distance)
        .fit(simulate.mallows(people, 6, 2, distance, seed=seed), **QUICK)
        .check()
        for people in (10, 100, 1000)
        for seed in range(7)
    ]
    assert sum(not check.passed for check in checks) <= 1


@pytest.mark.parametrize(
    ("model", "data"),
    [
        (pf.Thurstone(), simulate.thurstone(SCORES, 5000, seed=1)),
        (pf.BradleyTerry(), simulate.bradley_terry(SCORES, 50_000, tie=1, order_effect=1, seed=1)),
        (pf.BradleyTerry(ties="half"), simulate.bradley_terry(SCORES, 20_000, tie=1, seed=1)),
        (pf.HierarchicalBradleyTerry(), simulate.hierarchical_bradley_terry(SCORES, 300, seed=1)),
        (pf.Mallows(), simulate.pairs(simulate.mallows(300, 5, 9, seed=1), 10, theta=0.2, seed=1)),
    ],
    ids=repr,
)
def test_each_model_imagines_its_own_people(model, data):
    check = model.fit(data, **QUICK).check()
    assert check.passed
    assert len(check.table) == 5


def test_a_contradicted_majority_is_named():
    data = ballots({"ABCD": 550, "BCDA": 450})
    check = pf.Borda().fit(data).check()
    assert "a majority (55%) prefers A to B" not in check.verdict
    check = pf.Borda().fit(ballots({"ABCD": 5500, "BCDA": 4500})).check()
    assert "a majority (55%) prefers A to B" in check.verdict
    assert "majority overruled" in found(
        pf.PlackettLuce().mle(data.replace(counts=10 * data.counts)).check()
    )


@pytest.mark.parametrize("model", [pf.Majorities(), pf.Mallows(), pf.Kemeny()], ids=repr)
def test_a_cycle_is_named(model):
    check = model.fit(ballots(CYCLE), seed=1).check()
    assert not check.passed
    assert "majorities form a cycle" in check.verdict
    steps = check.table[check.table["finding"] == "cycle"]
    assert set(steps["item"] + steps["other"]) == {"AB", "BC", "CA"}
    assert sorted(steps["observed"]) == pytest.approx([0.6, 0.67, 0.73])


def test_the_default_names_a_cycle_whenever_it_is_sure_against_a_sign_test():
    assert binomtest(1075, 2000).pvalue < 0.001
    others = "".join(chr(ord("a") + number) for number in range(26))
    counts = {"ABC" + others: 925, "BCA" + others: 540, "CAB" + others: 535}
    fit = pf.fit(ballots(counts), seed=1)
    assert fit.prefers("A", "C") > 0.95
    assert "majorities form a cycle" in fit.summary().replace("\n", " ")


def test_a_divisive_item_is_named_among_many():
    data = with_divisive_item(1000, n_items=120)
    assert divisive_items(Dataset(data)).index.tolist() == [3]
    assert "3 divides people" in pf.Borda().fit(data).check().verdict


def test_a_mixture_is_not_blamed_for_what_it_expects():
    data = simulate.mallows(1000, 5, 8, consensus=[[1, 2, 3, 4, 5], [5, 4, 3, 2, 1]], seed=1)
    assert "divisive: top third" in found(pf.Mallows().fit(data, **QUICK).check())
    assert pf.Mallows(clusters=2).fit(data, **QUICK).check().passed
    assert pf.Mallows(clusters=2).mle(data, seed=1).check().passed


def test_weights_set_the_shares_and_lower_the_evidence():
    data = ballots({"ABC": 1, "CBA": 1}, weights=[3, 1])
    table = pairs.head_to_head(Dataset(data), np.array([2, 0]))
    assert table.shares.loc["A", "C"] == 1 - table.shares.loc["C", "A"] == pytest.approx(0.75)
    # The cycle is that of three people, among many who weigh next to nothing.
    few = ballots(dict.fromkeys(CYCLE, 1) | {"DCBA": 900}, weights=[1e6, 1e6, 1e6, 1])
    assert pf.Borda().fit(few).check().passed


def test_one_judges_many_votes_are_no_crowd():
    votes = pd.DataFrame({"winner": list("ABC"), "loser": list("BCA"), "count": [900, 800, 700]})
    assert "cycle" in found(pf.fit(pf.Comparisons(votes), seed=1).check())
    assert pf.fit(pf.Comparisons(votes.assign(assessor=[1, 2, 3])), seed=1).check().passed


def test_head_to_head_shares_follow_the_kind_of_data():
    lists = [["A"], ["B", "C"], [{"A", "B"}, "C"]]
    for unranked, expected in (("below", [1 / 2, 2 / 3]), ("unseen", [np.nan, 1])):
        data = Dataset(pf.Rankings.from_orderings(lists, list("ABC"), unranked))
        table = pairs.head_to_head(data, np.arange(3)).shares
        np.testing.assert_allclose(table.loc["A", ["B", "C"]], expected)


def test_the_work_is_bounded_and_the_outcome_the_same(monkeypatch):
    data = with_divisive_item(30_000, n_items=30)
    sizes = []
    count = shares.Shares.of.__func__

    def counting(cls, data, votes, size):
        sizes.append(sum(len(each.rows) for each in votes))
        return count(cls, data, votes, size)

    monkeypatch.setattr(shares.Shares, "of", classmethod(counting))
    first, again = (pf.Borda().fit(data).check() for _ in range(2))
    assert max(sizes) <= 2_000_000
    assert not first.passed
    pd.testing.assert_frame_equal(first.table, again.table)


def test_the_outcome_is_exported_and_saved(tmp_path, monkeypatch):
    fit = pf.fit(ballots(CYCLE), seed=1)
    fit.export(tmp_path / "a.json")
    exported = json.loads((tmp_path / "a.json").read_text())
    assert (exported["check_passed"], exported["check_verdict"]) == (False, fit.check().verdict)
    assert exported["check"][0]["finding"] == "cycle"
    fit.save(tmp_path / "a.fit")
    monkeypatch.setattr(fit_module, "examine", None)
    loaded = pf.load(tmp_path / "a.fit")
    assert loaded.summary() == fit.summary()
    pd.testing.assert_frame_equal(loaded.check().table, fit.check().table)


def test_what_was_not_checked_is_said():
    with pytest.raises(pf.NotConverged) as stopped:
        pf.Mallows().fit(ballots(CYCLE), seed=1, max_seconds=0, min_ess=1e6)
    check = stopped.value.fit.check()
    assert not check.checked
    assert check.verdict == "Not checked against the answers, since the fit has not converged."
    verdict = pf.BradleyTerry().mle(simulate.mallows(50, 4, seed=1)).check().verdict
    assert "Not checked: whether the answers vary as this model says" in verdict


def test_a_fit_over_time_is_held_against_the_period_shown():
    steady = {"winner": list("ABA"), "loser": list("BCC"), "time": 1}
    circular = {"winner": list("ABC"), "loser": list("BCA"), "time": 2}
    games = pd.concat(map(pd.DataFrame, [steady, circular])).assign(count=100)
    estimate = pf.DynamicBradleyTerry(period=1).mle(pf.Comparisons(games))
    assert "cycle" in found(estimate.check())
    assert estimate.at(1).check().passed
    assert "other periods" in estimate.at(1).check().verdict
    assert not estimate.forecast().check().checked

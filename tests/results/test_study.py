"""A best-worst or conjoint study by default: its shares, people, check, report and segments."""

import json
from itertools import combinations
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import preflearn as pf
from preflearn.results.study import Market
from preflearn.results.study.check import examine_choices

CASES = Path(__file__).parents[1] / "cases"
QUICK = {"seed": 1, "chains": 2, "min_ess": 40}
SCORES = dict(zip("abcdef", np.linspace(2, -2, 6), strict=True))
WORTHS = {"brand": {"Acme": 1.5, "Bolt": 0, "Zest": -1.5}, "size": {"small": -0.3, "large": 0.3}}


@pytest.fixture(scope="module")
def maxdiff():
    """Sixty careful people, and then ten who guess."""
    careful = pf.simulate.best_worst(SCORES, 60, tasks=12, sd=1.5, seed=1).to_table()
    guessing = pf.simulate.best_worst(dict.fromkeys(SCORES, 0), 10, 12, sd=0, seed=2).to_table()
    table = pd.concat([careful, guessing.assign(assessor=guessing["assessor"] + 60)])
    return pf.fit(pf.Choices(table.assign(assessor=table["assessor"].map("id-{}".format))), **QUICK)


@pytest.fixture(scope="module")
def conjoint():
    return pf.fit(pf.simulate.conjoint(WORTHS, 80, none=0.5, seed=1), **QUICK)


def test_shares_add_up_and_follow_the_people(maxdiff):
    shares = maxdiff.shares().loc[list(SCORES)]
    assert shares["share"].sum() == pytest.approx(1)
    truth = softmax(np.random.default_rng(0).normal([*SCORES.values()], 1.5, (10**5, 6)), axis=1)
    expected = (6 * truth.mean(axis=0) + 1 / 6) / 7
    assert (abs(shares["share"] - expected) < shares["high"] - shares["low"]).all()
    pair = maxdiff.shares(["f", "a"])
    assert pair.index.tolist() == ["f", "a"]
    assert pair["share"].sum() == pytest.approx(1)
    with pytest.raises(pf.DataError, match="no item 'z'"):
        maxdiff.shares(["a", "z"])


def test_those_who_guess_fall_below_the_cutoff(maxdiff):
    consistent = maxdiff.consistency()["consistent"]
    assert consistent.iloc[:60].mean() > 0.9
    assert consistent.iloc[60:].mean() <= 0.2


def test_exports_number_the_people_unless_asked(maxdiff, tmp_path):
    for name in ("r.json", "r.html"):
        write = maxdiff.report if name.endswith("html") else maxdiff.export
        write(tmp_path / name)
        assert "id-7" not in (tmp_path / name).read_text()
        write(tmp_path / name, people=True)
        assert "id-7" in (tmp_path / name).read_text()
    content = json.loads((tmp_path / "r.json").read_text())
    assert sum(row["share"] for row in content["shares"]) == pytest.approx(100)
    assert len(content["utilities"]) == len(content["people"]) == 70


def test_a_saved_study_says_the_same(conjoint, tmp_path):
    conjoint.save(tmp_path / "study.fit")
    assert pf.load(tmp_path / "study.fit").summary() == conjoint.summary()


def test_importances_and_a_market_of_products(conjoint, tmp_path):
    importances = conjoint.importances()["importance"]
    assert importances.index.tolist() == ["brand", "size"]
    assert importances.sum() == pytest.approx(1)
    products = {"product": ["ours", "theirs", "none"], "brand": ["Acme", "Bolt", None]}
    shares = conjoint.shares(products | {"size": ["large", "large", None]})
    noise = np.random.default_rng(0).normal(0, 0.5, (10**5, 4))
    truth = np.array([1.8, 0.3, 0.5]) + noise[:, :3] + noise[:, 3:] * [1, 1, 0]
    error = shares["share"] - softmax(truth, axis=1).mean(axis=0)
    assert (abs(error) < shares["high"] - shares["low"]).all()
    assert conjoint.check().passed
    conjoint.report(tmp_path / "r.html")
    assert "What matters most is brand" in (tmp_path / "r.html").read_text()


def test_reach_is_the_best_of_all_sets():
    random = np.random.default_rng(1)
    tastes = random.normal(size=(4, 9))[random.integers(4, size=200)]
    utilities = tastes + random.normal(size=(3, 200, 9))
    market = Market.of_sample(utilities, np.ones(200), np.ones(200), random)
    liked = (-utilities).argsort(axis=2).argsort(axis=2) < 2

    def reach(items):
        return (market.weights * liked[..., list(items)].any(axis=2)).sum(axis=1).mean()

    items, draws = market.reach_draws(3, top=2)
    assert draws[:, -1].mean() == pytest.approx(reach(items))
    assert reach(items) == pytest.approx(max(map(reach, combinations(range(9), 3))))


def test_the_check_finds_a_price_that_is_no_straight_line():
    data = pf.simulate.conjoint({"price": {1: 0, 2: 1.5, 3: 0}}, 100, sd=0, seed=1)
    amounts = pf.Choices(data.to_table().astype({"price": int}))
    check = examine_choices(amounts, np.zeros((1, 100, 1)))
    assert not check.passed
    assert "price = 2 was picked" in check.verdict


@pytest.mark.parametrize(
    ("case", "words"),
    [("maxdiff_all_equal", "There is no clear winner"), ("maxdiff_cycle", "Shares")],
)
def test_wide_sets_get_the_same_study(case, words, tmp_path):
    pf.fit(pf.read(CASES / f"{case}.csv"), **QUICK).report(tmp_path / "r.html")
    assert words in (tmp_path / "r.html").read_text()


def test_a_first_choice_is_her_favourite():
    people = pf.fit(pf.read(CASES / "first_choice.csv"), **QUICK).people()
    assert set(people["first_choice"]) == {"tea"}


def test_one_choice_each_gets_a_plain_logit():
    fit = pf.fit(pf.simulate.conjoint(WORTHS, 300, tasks=1, sd=0, seed=1), **QUICK)
    assert fit.model == pf.LatentClassLogit(1)
    table = fit.utility_table()
    truth = [worth for levels in WORTHS.values() for worth in levels.values()]
    assert (abs(table["mean"] - truth) < table["high"] - table["low"]).all()


def test_few_choices_among_many_levels_get_a_plain_logit():
    worths = {name: dict.fromkeys("abcde", 0) for name in ("job", "town")}
    sparse = pf.simulate.conjoint(worths, 20, tasks=2, set_size=2, seed=1)
    assert pf.choose_model(sparse).model == pf.LatentClassLogit(1)
    assert pf.choose_model(sparse, individuals=True).model == pf.MixedLogit()


def test_segments_differ_in_their_part_worths():
    opposite = WORTHS | {"size": {"small": 1, "large": -1}}
    north, south = (pf.simulate.conjoint(w, 40, seed=1).to_table() for w in (WORTHS, opposite))
    south["assessor"] += 40
    data = pf.Choices(pd.concat([north.assign(region="N"), south.assign(region="S")]))
    segments = pf.fit_segments(data, "region", pf.LatentClassLogit(1), **QUICK)
    clear = segments.differences().query("clear")
    found = set(zip(clear["item"], clear["segment"], strict=True))
    assert found == {("size: small", "S"), ("size: large", "N")}
    assert "The part-worths in each segment" in segments.summary()

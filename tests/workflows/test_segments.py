import re

import numpy as np
import pandas as pd
import pytest
from calibration_segments import any_clear, splits
from populations import simulated
from scipy.stats import ttest_ind

import preflearn as pf


@pytest.fixture(scope="module")
def survey():
    lists = [list("ABC"), list("BAC"), list("CBA"), list("BCA"), list("ABC")]
    covariates = {"Home region": ["north", "north", "south", "south", None], "Home town": "x"}
    return pf.Rankings.from_orderings(lists, counts=[2, 1, 12, 3, 1], covariates=covariates)


@pytest.fixture(scope="module")
def segments(survey):
    return pf.fit_segments(survey, "region", pf.Mallows("kendall", alpha=3 * np.log(2)), seed=1)


def test_each_segment_has_its_own_posterior(segments):
    north = segments.fits["north"].rank_probabilities().loc["A"]
    np.testing.assert_allclose(north, np.array([48, 22, 3]) / 73, atol=4 * 0.5 / np.sqrt(400))
    assert segments.ranks().idxmin().to_dict() == {"north": "A", "south": "C"}
    assert "1 row with no Home region" in segments.summary()


def test_differences_use_every_pair_of_draws(segments):
    for row in segments.differences().itertuples():
        own, other = (
            segments.fits[label].rank_probabilities().loc[row.item].to_numpy()
            for label in (row.segment, row.other)
        )
        joint = np.outer(own, other)
        expected = np.triu(joint, 1).sum(), np.trace(joint), np.tril(joint, -1).sum()
        assert (row.higher, row.same, row.lower) == pytest.approx(expected, abs=1e-9)
        assert row.places == pytest.approx((other - own) @ [1, 2, 3])


def test_segments_keep_their_names_as_headings(survey):
    income = pd.Series(pd.Categorical(["low", "low", "high", "a_b", "a_b"], ["low", "high", "a_b"]))
    assert "Item low high a_b" in " ".join(
        pf.fit_segments(survey, income, seed=1).summary().split()
    )


def test_the_report_has_the_segments(segments, tmp_path):
    segments.report(tmp_path / "page.html")
    assert "by Home region" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_segment_that_does_not_converge_is_never_silent(survey):
    with pytest.raises(pf.NotConverged, match="'north'") as stopped:
        pf.fit_segments(survey, "region", max_seconds=0)
    assert not stopped.value.fit.converged


@pytest.mark.parametrize(
    ("by", "message"),
    [("home", "could be any of"), ("Home regoin", "Did you mean"), ("town", "has 1 value")],
)
def test_a_column_that_gives_no_segments_is_refused(survey, by, message):
    with pytest.raises(pf.DataError, match=message):
        pf.fit_segments(survey, by)


def test_a_segment_that_the_model_cannot_use_is_named():
    table = {"winner": list("ABAB"), "loser": list("BABA"), "time": [1, 2, 1, 1]}
    games = pf.Comparisons(table | {"site": ["big", "big", "big", "tiny"]})
    with pytest.raises(pf.DataError, match=r"segment 'tiny' of 'site', which has 1 row: All the"):
        pf.fit_segments(games, "site", pf.DynamicBradleyTerry(), seed=1, max_seconds=0)


@pytest.mark.parametrize("name", ["Careless people", "Two camps"])
def test_random_splits_seldom_differ_and_real_ones_are_found_as_by_a_t_test(name):
    halves, fifths, found, by_t_test = np.mean([splits(name, seed) for seed in range(100)], axis=0)
    assert max(halves, fifths) <= 0.08
    assert found >= by_t_test - 0.03 > 0.5


def test_the_test_is_welch_s_on_people_s_own_ranks():
    data = simulated("Divisive item", 200, 5)
    ranks = data.to_table()
    in_first = (ranks[0] + np.random.default_rng(1).normal(0, 4, 200)).rank() <= 100
    table = pf.fit_segments(data, in_first, pf.Mallows(), seed=1).differences()
    best = table.iloc[0]
    expected = ttest_ind(ranks[0][in_first], ranks[0][~in_first], equal_var=False).pvalue
    assert (best["item"], best["segment"], best["clear"]) == (0, True, True)
    assert best["gap"] == pytest.approx(ranks[0][~in_first].mean() - ranks[0][in_first].mean())
    assert best["p_value"] == pytest.approx(5 * expected, rel=0.1)


def test_only_clear_differences_are_printed():
    data = simulated("Divisive item", 400, 5)
    text = pf.fit_segments(data, np.arange(400) % 2, pf.Mallows(), seed=1).summary()
    assert "No difference between the segments is clear" in text
    assert "Gap" not in text


def test_segments_that_are_each_of_one_mind_differ_if_they_are_large_enough():
    for people, clear in ((2, False), (20, True)):
        data = pf.Rankings.from_orderings([list("AB"), list("BA")], counts=[people, people])
        assert pf.fit_segments(data, ["x", "y"], seed=1).differences()["clear"].all() == clear


def votes_on_prompts(seed):
    """Each of 12 prompts has its own favourites, and 150 votes."""
    random = np.random.default_rng(seed)
    prompt = np.repeat(np.arange(12), 150)
    a, b = random.random((len(prompt), 5)).argsort(axis=1)[:, :2].T
    scores = random.normal(size=(12, 5))
    won = scores[prompt, a] - scores[prompt, b] > random.logistic(size=len(a))
    table = {"winner": np.where(won, a, b), "loser": np.where(won, b, a), "prompt": prompt}
    return pf.Comparisons(table, range(5)), prompt


def test_votes_on_one_prompt_go_together_unless_the_segments_are_the_prompts():
    alarms = [any_clear(data, prompt % 3) for data, prompt in map(votes_on_prompts, range(50))]
    assert np.mean(alarms) <= 0.08
    data, prompt = votes_on_prompts(0)
    assert any_clear(data, prompt)
    assert pf.fit_segments(data, prompt % 2, seed=1, errors_by=[]).differences()["clear"].any()


def test_other_opponents_make_no_difference():
    scores = {"A": 2, "B": 1, "C": 0, "D": -2}
    table = pf.simulate.bradley_terry(scores, 20_000, seed=1).to_table()
    meets_d = (table[["winner", "loser"]] == "D").any(axis=1)
    site = np.random.default_rng(1).random(len(table)) < np.where(meets_d, 0.9, 0.1)
    assert not any_clear(pf.Comparisons(table), site)


def test_a_kinder_segment_differs_only_in_what_it_likes_better():
    random = np.random.default_rng(1)
    who, item = np.nonzero(random.random((600, 6)) < 0.5)
    kind = who % 2
    stars = item / 3 + kind + random.normal(size=len(who))
    table = pd.DataFrame({"assessor": who, "item": item, "rating": stars})
    assert not any_clear(pf.Ratings(table), kind)
    table["rating"] += kind * (item == 2)
    best = pf.fit_segments(pf.Ratings(table), kind, seed=1).differences().iloc[0]
    assert (best["item"], best["segment"], best["clear"]) == (2, 1, True)


def test_weights_count_in_the_gap_and_in_its_error():
    lists = [list("AB")] * 150 + [list("BA")] * 50 + [list("AB")] * 50 + [list("BA")] * 150
    sides = np.repeat([0, 1], 200)
    assert any_clear(pf.Rankings.from_orderings(lists), sides)
    evening = np.repeat([1, 3, 3, 1], [150, 50, 50, 150])
    assert not any_clear(pf.Rankings.from_orderings(lists, weights=evening), sides)


def test_a_small_segment_of_a_crowd_seldom_differs_by_chance():
    data, random = simulated("Careless people", 10_000, 5), np.random.default_rng(0)
    alarms = [any_clear(data, random.permutation(10_000) < 12) for _ in range(100)]
    assert np.mean(alarms) <= 0.08


def test_whole_numbers_stay_whole_beside_an_empty_row_and_name_nobody(tmp_path):
    lists = {7001: list("ABC"), 7002: list("BAC"), 7003: [], 7004: list("CAB")}
    segments = pf.fit_segments(pf.Rankings.from_orderings(lists), "assessor", seed=1)
    assert list(map(str, segments.fits)) == ["7001", "7002", "7004"]
    segments.report(tmp_path / "page.html")
    assert not re.search(r"[ >'\"]7001", (tmp_path / "page.html").read_text(encoding="utf-8"))


def test_one_persons_ratings_in_two_segments_stay_apart():
    stars = {("before", "A"): 5, ("before", "B"): 1, ("after", "A"): 2, ("after", "B"): 4}
    rows = [(person, *key, value) for person in range(60) for key, value in stars.items()]
    data = pf.Ratings(pd.DataFrame(rows, columns=["assessor", "wave", "item", "rating"]))
    segments = pf.fit_segments(data, "wave", seed=1)
    for (wave, item), value in stars.items():
        found = segments.fits[wave].consensus().loc[item, "average"]
        assert found == pytest.approx(value, abs=0.15)
    assert segments.differences()["clear"].all()


def test_resuming_saved_segments_keeps_their_test(tmp_path):
    random = np.random.default_rng(0)
    prompts = np.repeat(np.arange(12), 30)
    a_wins = random.random(360) < random.uniform(0.1, 0.9, 12)[prompts]
    sides = {"winner": np.where(a_wins, "A", "B"), "loser": np.where(a_wins, "B", "A")}
    data = pf.Comparisons(sides | {"prompt": prompts, "half": prompts % 2})
    fresh = pf.fit_segments(data, "half", pf.NoisySort(), seed=1, min_ess=50)
    fresh.save(tmp_path / "a.fit")
    resumed = pf.load(tmp_path / "a.fit").resume(min_ess=100)
    assert resumed.differences()["p_value"].tolist() == fresh.differences()["p_value"].tolist()

import numpy as np
import pandas as pd
import pytest
from calibration_default import against_majorities, one_sample
from scipy.stats import beta, ttest_1samp

import preflearn as pf

PRECISE = {"seed": 1, "min_ess": 8000}


def ballots(**counts):
    return pf.Rankings.from_orderings(list(map(list, counts)), counts=list(counts.values()))


@pytest.mark.parametrize(("wins", "losses"), [(1, 0), (3, 0), (5, 0), (8, 4), (30, 20), (520, 480)])
def test_two_items_get_about_the_sign_test_s_probability(wins, losses):
    found = pf.fit(ballots(AB=wins, BA=losses), **PRECISE).prefers("A", "B")
    assert found == pytest.approx(beta.sf(0.5, wins + 1, losses + 1), abs=0.035)


def test_five_people_who_agree_do_not_make_it_certain():
    assert 0.95 < pf.fit(ballots(AB=5, BA=0), **PRECISE).prefers("A", "B") < 0.995


def test_the_order_follows_majorities_and_not_mean_ranks():
    data = ballots(ABCD=550, BCDA=450)
    assert pf.Borda().fit(data).consensus().index[0] == "B"
    table = pf.fit(data, seed=1).consensus()
    assert list(table.index) == list("ABCD")
    assert table["high"]["A"] == 1


def test_the_smallest_majority_of_a_cycle_gives_way():
    assert list(pf.fit(ballots(ABC=400, BCA=350, CAB=250), seed=1).consensus().index) == list("ABC")


def test_an_even_split_of_a_crowd_stays_open():
    fit = pf.fit(ballots(ABC=3_000_000, BAC=3_000_000), **PRECISE)
    assert fit.prefers("A", "B") == pytest.approx(0.5, abs=0.02)
    assert fit.prefers("B", "C") == 1


def test_counted_rows_are_as_sure_as_the_rows_themselves():
    counted = ballots(ABC=2550, BAC=2450)
    one, other = (pf.fit(d, **PRECISE).prefers("A", "B") for d in (counted, counted.one_row_each()))
    assert one == pytest.approx(0.921, abs=0.015)
    assert other == pytest.approx(0.921, abs=0.025)


def test_unlisted_items_lose_in_a_top_list_and_are_left_out_of_a_subset():
    lists = [["A", "B"]] * 60 + [["C", "A"]] * 40
    first = {
        meaning: pf.fit(pf.Rankings.from_orderings(lists, None, meaning), seed=1)
        .consensus()
        .index[0]
        for meaning in ("below", "unseen")
    }
    assert first == {"below": "A", "unseen": "C"}


def judged(judges, each, seed=0):
    """Each judge leans one way or the other, and gives many rankings."""
    random = np.random.default_rng(seed)
    lean = np.repeat(random.uniform(0.3, 0.9, judges), each)
    lists = [list("AB" if first else "BA") for first in random.random(len(lean)) < lean]
    return lists, np.repeat(np.arange(judges), each)


def test_one_person_s_answers_go_together():
    lists, who = judged(10, 200)
    data = pf.Rankings.from_orderings(lists, assessors=who)
    shares = np.reshape([row[0] == "A" for row in lists], (10, 200)).mean(axis=1)
    fit = pf.fit(data, **PRECISE)
    p_value = ttest_1samp(shares, 0.5, alternative="greater").pvalue
    assert fit.prefers("B", "A") == pytest.approx(p_value, abs=0.015)
    assert "10 assessors" in fit.notes[-1]
    assert pf.fit(data, seed=1, errors_by=[]).prefers("A", "B") == 1


def test_a_single_judge_is_no_cluster():
    lists, who = judged(1, 200)
    named = pf.fit(pf.Rankings.from_orderings(lists, assessors=who), seed=1)
    plain = pf.fit(pf.Rankings.from_orderings(lists), seed=1)
    np.testing.assert_equal(dict(named.draws), dict(plain.draws))


def test_the_units_outlast_saving_and_updating(tmp_path):
    lists, which = judged(6, 50)
    columns = pd.DataFrame({"site": which, "email": "x"})
    data = pf.Rankings.from_orderings(lists, covariates=columns)
    pf.fit(data.take(slice(0, 200)), seed=1, errors_by="site").save(tmp_path / "a.fit")
    loaded = pf.load(tmp_path / "a.fit")
    assert list(loaded.data.parts[0].covariates) == ["site"]
    updated = loaded.update(data.take(slice(200, None)))
    assert "6 values of 'site'" in updated.notes[-1]
    whole = pf.fit(data, seed=1, errors_by=["site"])
    np.testing.assert_array_equal(updated.draws["consensus"], whole.draws["consensus"])


def test_an_unknown_or_constant_column_is_refused():
    data = pf.Rankings.from_orderings([list("AB")] * 3, covariates={"site": [1, 1, 1]})
    with pytest.raises(pf.DataError, match=r"no column 'sight'.*Did you mean 'site'"):
        pf.fit(data, errors_by="sight")
    with pytest.raises(pf.DataError, match="at least two units"):
        pf.fit(data, errors_by="site")


def test_kinds_of_data_join():
    pairs = pf.Comparisons({"winner": ["C"] * 50, "loser": "A"})
    stars = pf.Ratings(
        {"assessor": np.repeat(range(50), 2), "item": list("BD") * 50, "rating": [4, 2] * 50}
    )
    assert list(pf.fit([ballots(AB=50), pairs, stars], seed=1).consensus().index) == list("CABD")


def test_data_without_a_preference_are_refused():
    with pytest.raises(pf.DataError, match="nothing to fit"):
        pf.fit(pf.Rankings([[1, 1, 1]] * 4))


def test_a_person_s_own_answers_come_from_the_model_of_individuals():
    data = pf.simulate.top_k(pf.simulate.mallows(19, 5, 3, seed=1), 2)
    fit, personal = pf.fit(data, seed=1), pf.fit(data, individuals=True, seed=1)
    pd.testing.assert_frame_equal(fit.recommend(1), personal.recommend(1))
    pd.testing.assert_frame_equal(fit.rank_probabilities(3), personal.rank_probabilities(3))


@pytest.mark.parametrize(
    ("name", "people", "weighted"),
    [("Two camps", 12, False), ("Divisive item", 50, True), ("Correlated tastes", 200, False)],
)
def test_intervals_cover_on_people_who_follow_no_model(name, people, weighted):
    samples = pd.DataFrame([one_sample(name, people, weighted, seed) for seed in range(40)])
    assert samples["covered"].mean() >= 0.93
    assert samples["width"].mean() <= 1.3 * samples["bootstrap_width"].mean()
    assert (samples["wrong_pairs"] > 0).mean() <= 0.05


def test_burlington_elects_the_candidate_who_beats_every_rival(shared):
    data = pf.read(shared / "data/preflib/00005-00000002.toi", unranked="below")
    fit = pf.fit(data, seed=1)
    assert fit.consensus().index[0] == "Andy Montroll"
    assert against_majorities(fit, data) == 0

import numpy as np
import pandas as pd
import pytest
from scipy.special import expit

import preflearn as pf

TRUTH = np.linspace(1, -1, 10)


def votes(judge, count, seed, *, reliability=1.0, bias=0.0, tie=0.0, taste=0.0):
    random = np.random.default_rng(seed)
    scores = TRUTH + taste * random.normal(size=10)
    left = random.integers(10, size=count)
    right = (left + random.integers(1, 10, size=count)) % 10
    won = random.random(count) < expit(reliability * (scores[left] - scores[right]) + bias)
    table = {"winner": np.where(won, left, right), "loser": np.where(won, right, left)}
    table |= {"first": left, "tie": random.random(count) < tie, "time": np.arange(count) % 3}
    return pd.DataFrame(table).assign(assessor=judge)


def crowd(taste=0.3):
    return [votes(f"j{number}", 40, number, tie=0.1, taste=taste) for number in range(40)]


def shill(name, count, share=1.0):
    rivals = np.arange(count) % 7
    won = np.arange(count) < share * count
    table = {"winner": np.where(won, 7, rivals), "loser": np.where(won, rivals, 7)}
    return pd.DataFrame(table).assign(assessor=name, tie=False, first=7, time=2)


def joined(tables):
    return pf.Comparisons(pd.concat(tables, ignore_index=True))


@pytest.mark.parametrize(
    "shills",
    [[shill("x", 150)], [shill(f"x{n}", 30) for n in range(5)], [shill("x", 5000, 0.7)]],
    ids=["one", "five", "subtle"],
)
def test_no_voter_buys_first_place(shills):
    data = joined(crowd() + shills)
    assert pf.BradleyTerry().mle(data).consensus()["rank"][7] <= 4
    fit = pf.fit(data, seed=1)
    assert fit.consensus()["rank"][7] >= 7
    for table in shills:
        assert f"Assessor '{table['assessor'][0]}' voted for 7" in " ".join(fit.notes)


def test_a_shill_is_found_over_time_and_in_a_later_batch(tmp_path):
    model = pf.DynamicBradleyTerry(limit_influence=True)
    over_time = model.fit(joined([*crowd(), shill("x", 150)]), seed=1, min_ess=100)
    pf.fit(joined(crowd()), seed=1).save(tmp_path / "board.fit")
    updated = pf.load(tmp_path / "board.fit").update(joined([shill("x", 150)]))
    for fit in (over_time, updated):
        assert fit.consensus()["rank"][7] >= 7
        assert "Assessor 'x'" in " ".join(fit.notes)
        assert "'x'" not in " ".join(fit.overview_to_share(people=False).notes)


def test_a_stopped_fit_finds_the_shill_when_it_goes_on():
    with pytest.raises(pf.NotConverged) as stopped:
        pf.fit(joined([*crowd(), shill("x", 150)]), seed=1, max_seconds=0)
    assert stopped.value.fit.resume(max_seconds=60).consensus()["rank"][7] >= 7


@pytest.mark.parametrize(
    "tables",
    [crowd(), crowd(taste=1), [votes(number, 600, number, taste=1) for number in range(3)]],
    ids=["alike", "varied", "three"],
)
def test_honest_votes_all_count(tables):
    assert len(pf.fit(joined(tables), seed=1, min_ess=100).notes) == 1


def test_independent_rows_give_the_exact_posterior():
    data = joined([*crowd(), shill("x", 150)])
    exact = pf.BradleyTerry().fit(data, seed=1, errors_by=[])
    assert pf.fit(data, seed=1, errors_by=[]).scores.equals(exact.scores)


@pytest.mark.parametrize(
    "fitted",
    [lambda data: pf.fit(data, seed=1), pf.Thurstone().mle, pf.DynamicBradleyTerry().mle],
    ids=["default", "estimate", "over time"],
)
def test_judges_finds_each_habit_and_shrinks_it(fitted):
    odd = [
        votes("random", 400, 51, reliability=0, tie=0.1),
        votes("left", 400, 52, bias=1.2, tie=0.1),
        votes("unsure", 400, 53, tie=0.6),
        votes("new", 2, 54, bias=9),
    ]
    fit = fitted(joined(crowd(taste=0) + odd))
    judges = fit.judges()
    assert judges["reliability"].idxmin() == "random"
    assert judges.loc["random", "reliability"] == pytest.approx(0, abs=0.35)
    assert judges.loc["left", "position_bias"] == pytest.approx(1.2, abs=0.35)
    assert judges.loc["unsure", "tie_rate"] == pytest.approx(0.6, abs=0.07)
    assert abs(judges.loc["new", "position_bias"]) < 0.3
    fixtures = {"a": 4, "b": 5, "first": 4, "assessor": ["left", "unsure", "a stranger"]}
    left, unsure, stranger = fit.outcome_probabilities(fixtures).itertuples()
    assert left.win > stranger.win + 0.15
    assert unsure.tie > 0.5 > stranger.tie


def test_judges_needs_assessors():
    with pytest.raises(pf.DataError, match="assessor column"):
        pf.BradleyTerry().mle(pf.simulate.bradley_terry(3, 60, seed=1)).judges()


def test_an_item_that_one_voter_alone_saw_is_pointed_out():
    own = shill("x", 40).assign(winner=10, first=10)
    assert "place of 10 rests on one" in " ".join(pf.fit(joined([*crowd(), own]), seed=1).notes)

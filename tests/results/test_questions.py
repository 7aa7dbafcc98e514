from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from enumeration import assert_mean

import preflearn as pf

ITEMS = list("ABCD")


def games(text, **more):
    """From words such as AB9: A beat B nine times."""
    rows = [(word[0], word[1], int(word[2:] or 1)) for word in text.split()]
    return pf.Comparisons(pd.DataFrame(rows, columns=["winner", "loser", "count"]).assign(**more))


def pairs(table):
    return ["".join(sorted(pair)) for pair in zip(table["a"], table["b"], strict=True)]


@pytest.fixture(scope="module")
def people():
    """Everyone has A and B above C and D. Ann left the order of C and D open."""
    orders = ["ABCD", "BACD", "ABCD", "BACD"] * 5
    lists = {f"p{i}": list(order) for i, order in enumerate(orders)}
    data = pf.Rankings.from_orderings(lists | {"Ann": ["B", "A"]}, ITEMS, "below")
    return pf.Mallows().fit(data, seed=1)


def test_noisy_sort_matches_enumeration():
    data = games("AB2 BC CA CD DB")
    ranks = np.array(list(permutations(range(1, 5))))
    wrong = (ranks[:, data.winners] > ranks[:, data.losers]) @ data.counts
    slip = np.arange(0.00025, 0.5, 0.0005)[:, None]
    mass = slip**wrong * (1 - slip) ** (28 + 6 - wrong)
    mass /= mass.sum()
    fit = pf.NoisySort().fit(data, seed=1, min_ess=4000)
    assert_mean(fit.draws["consensus"], mass.sum(axis=0) @ ranks)
    assert_mean(fit.draws["slip"], (mass * slip).sum())


@pytest.mark.parametrize("top", [None, 1])
def test_the_gain_is_the_expected_fall_in_variance(top):
    data, slip = games("AB CB BD"), 0.1
    ranks = np.array(list(permutations(range(1, 5))))
    mass = (slip / (1 - slip)) ** (ranks[:, data.winners] > ranks[:, data.losers]).sum(axis=1)
    mass, target = mass / mass.sum(), ranks if top is None else ranks <= top

    def doubt(weights):
        return weights @ ((target - weights @ target / weights.sum()) ** 2).sum(axis=1)

    best = pf.NoisySort(slip).fit(data, seed=1).suggest(top=top)
    assert pairs(best) == ["AC"]
    a, c = data.items.get_indexer(["A", "C"])
    says = np.where(ranks[:, a] < ranks[:, c], 1 - slip, slip)
    exact = 1 - (doubt(mass * says) + doubt(mass * (1 - says))) / doubt(mass)
    assert best["gain"][0] == pytest.approx(exact, rel=0.15)


@pytest.mark.parametrize("model", [pf.BradleyTerry(), pf.Thurstone(), pf.PlackettLuce()])
def test_the_top_decides_which_doubt_matters(model):
    fit = model.fit(games("AB40 BA40 AC60 BC60 BD60 CB9 DB9 AD60 CA9 DA9 CD2 DC2"), seed=1)
    assert pairs(fit.suggest(top=1)) == ["AB"]
    assert pairs(fit.suggest(top=3)) == ["CD"]
    assert "CD" not in pairs(fit.suggest(9, exclude=[("D", "C")]))
    assert len(set(pairs(fit.suggest(9)))) == len(fit.suggest(9)) == 6
    assert fit.suggest(3).equals(fit.suggest(3))


def test_a_batch_does_not_ask_one_thing_twice():
    # X may be first or last of the three that follow it, and Y and Z are a doubt of their own.
    fit = pf.NoisySort(1e-4).fit(games("AB BC CY CZ XY XZ"), seed=1)
    first, second, third = pairs(fit.suggest(3))
    assert first == "BX"
    assert "YZ" in (second, third)


def test_the_group_a_person_and_a_newcomer_get_their_own_questions(people):
    assert pairs(people.suggest()) == ["AB"]
    assert pairs(people.suggest(assessor="Ann")) == ["CD"]
    assert people.suggest(assessor="p0")["gain"][0] == 0
    first = people.suggest(newcomer=True)
    assert pairs(first) == ["AB"]
    fresh = people.pair_probabilities(*people.items.get_indexer(first.iloc[0, :2])[:, None])
    assert first["probability"][0] == pytest.approx(fresh[0], abs=0.03)
    known = people.predict(pf.Rankings.from_orderings({"Bo": ["D"]}, ITEMS, "below"))
    assert "D" not in pairs(known.suggest(assessor="Bo"))[0]


def test_a_newcomer_is_asked_what_tells_the_clusters_apart():
    lists = [list("ABCD")] * 20 + [list("ABDC")] * 2 + [list("DBCA")] * 20
    fit = pf.Mallows(clusters=2).fit(pf.Rankings.from_orderings(lists), seed=1)
    best = fit.suggest(newcomer=True)
    assert pairs(best) != ["BC"]
    assert best["gain"][0] > 0.7
    assert len(fit.suggest(2, cluster=1)) == len(fit.suggest(2)) == 2


@pytest.mark.parametrize(
    "model",
    [
        pf.HierarchicalBradleyTerry(),
        pf.MallowsBradleyTerry(),
        pf.DynamicBradleyTerry(),
        pf.DynamicMallows(),
    ],
)
def test_every_posterior_suggests_and_explores(model):
    lists = [list("ABCD"), list("ABDC")] * 10
    fit = model.fit(pf.Rankings.from_orderings(lists, time=[1] * 10 + [2] * 10), seed=1)
    assert pairs(fit.suggest(top=3)) == ["CD"]
    assert fit.suggest(newcomer=True)["gain"][0] > 0
    assert len(fit.explore(2, seed=1)) == 2


def test_among_many_items_the_doubtful_pair_is_found():
    better, worse = np.triu_indices(100, 1)
    asked = (better != 70) | (worse != 71)
    data = pf.Comparisons({"winner": better[asked], "loser": worse[asked]})
    fit = pf.NoisySort(1e-3).fit(data, seed=1, max_seconds=60)
    assert sorted(fit.suggest().iloc[0, :2]) == [70, 71]
    assert len(fit.suggest(30).drop_duplicates(["a", "b"])) == 30


def test_thompson_sampling_shows_items_as_often_as_they_may_be_best(people):
    shown = pd.concat(people.explore(1, seed=seed) for seed in range(200))
    for (item, chance), count in shown.value_counts().items():
        assert abs(count / 200 - chance) < 4 * np.sqrt(chance / 200) + 0.01, item
    assert {"A", "B"} <= set(shown["item"])
    assert set(people.explore(4, "Ann")["item"]) == {"C", "D"}
    assert people.explore(4, "p0").empty


def test_bad_requests_are_refused(people):
    for options in ({"m": 0}, {"top": 4}, {"assessor": "Ann", "newcomer": True}, {"cluster": 1}):
        with pytest.raises(ValueError, match=r"must be|one of"):
            people.suggest(**options)
    for options in ({"assessor": "Zed"}, {"exclude": [("A", "Z")]}, {"exclude": ["A", "B"]}):
        with pytest.raises(pf.DataError):
            people.suggest(**options)


def test_when_the_top_is_certain_the_questions_are_at_its_edge():
    fit = pf.BradleyTerry().fit(games("AB900 BA100 BC900 CB100 CD500 DC500"), seed=1)
    assert pairs(fit.suggest(top=1)) == ["AB"]


def test_a_nearly_settled_top_is_not_asked_about_through_unrelated_pairs():
    far = [f"x{number}" for number in range(50)]
    rows = [("A", "B", 5135), ("B", "A", 4865)]
    rows += [row for item in far for row in [("B", item, 90), (item, "B", 10)]]
    data = pf.Comparisons(pd.DataFrame(rows, columns=["winner", "loser", "count"]))
    asked = pf.BradleyTerry().fit(data, seed=1).suggest(3, top=1)
    assert asked[["a", "b"]].isin(["A", "B"]).any(axis=1).all()

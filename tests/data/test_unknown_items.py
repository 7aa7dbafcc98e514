import pandas as pd
import pytest

import preflearn as pf
from preflearn.data.unknown_items import over_known_items

ITEMS = pd.Index(list("ABCD"), name="item")


@pytest.mark.parametrize("unranked", ["below", "unseen"])
def test_a_ranking_closes_up_around_an_unknown_item(unranked):
    given = {"u": ["X", "B", {"A", "Y"}, "C"], "v": ["X"], "w": [{"X", "A", "B"}, "D"]}
    (part,), unknown = parts_of(pf.Rankings.from_orderings(given, unranked=unranked))
    assert unknown == {"X": 3, "Y": 1}
    ranks = part.rank_table()[list("ABCD")].fillna(0).to_numpy().tolist()
    assert ranks == [[2, 1, 3, 0], [0, 0, 0, 0], [1, 1, 0, 3]]


def test_a_comparison_with_an_unknown_item_goes_and_its_assessor_stays():
    pairs = pf.Comparisons({"assessor": list("uvv"), "winner": list("XAB"), "loser": list("AXC")})
    (part,), unknown = parts_of(pairs)
    assert part.to_table().to_numpy().tolist() == [["v", "B", "C"]]
    assert (list(part.assessors), unknown) == (["u", "v"], {"X": 2})


def test_positions_with_gaps_mean_nothing_without_an_item():
    gaps = pf.Rankings(pd.DataFrame([[1, None, None, None, 3]], columns=list("ABCDX")), "gaps")
    with pytest.raises(pf.DataError, match="no item 'X'"):
        over_known_items(gaps, ITEMS)


@pytest.mark.parametrize("model", [pf.Mallows(), pf.MixedLogit(), pf.HierarchicalBradleyTerry()])
def test_a_posterior_answers_a_newcomer_who_names_only_unknown_items(model):
    fit = model.fit(pf.Rankings.from_orderings([list("ABCD")] * 9), seed=1, min_ess=50)
    lists = pf.Rankings.from_orderings({"u": ["X"], "v": ["X", "A"]}, unranked="below")
    pairs = pf.Comparisons({"assessor": ["u"], "winner": ["X"], "loser": ["A"]})
    assert fit.predict(lists).recommend(1)["item"].tolist() == ["A", "B"]
    assert fit.predict(pairs).recommend(1)["item"].tolist() == ["A"]
    assert fit.predict(pairs).unknown_items == {"X": 1}


def parts_of(data):
    known = over_known_items(data, ITEMS)
    assert known.data.items.equals(ITEMS)
    return known.data.parts, known.unknown

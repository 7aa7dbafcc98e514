import pytest

import preflearn as pf


def test_each_person_is_set_against_the_consensus():
    lists = {f"u{i}": list("ABCD") for i in range(9)}
    lists |= {"v": ["C"], "w": [{"A", "D"}, "B"]}
    fit = pf.PlackettLuce(ties="unordered").fit(
        pf.Rankings.from_orderings(lists, unranked="below"), seed=1
    )
    people = fit.people().loc[["u0", "v", "w"]]
    assert list(people.first_choice) == ["A", "C", "A, D"]
    assert list(people.preferences) == [6, 3, 5]
    assert list(people.shared_with_consensus) == pytest.approx([1, 1 / 3, 3 / 5])


@pytest.mark.parametrize(
    ("lists", "unranked"),
    [
        ([["juice", "water", "milk"], ["tea", "juice", "water"]], "unseen"),
        ([["milk"], ["tea", "juice"], ["tea"], ["juice", "tea"]], "below"),
    ],
)
def test_a_first_choice_rests_on_all_of_her_answers(lists, unranked):
    data = pf.Rankings.from_orderings(lists, None, unranked, assessors=["u"] * len(lists))
    assert list(pf.Borda().fit(data).people().first_choice) == ["tea"]

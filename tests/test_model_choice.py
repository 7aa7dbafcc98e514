import numpy as np
import pytest

import preflearn as pf

PAIRS = {"winner": ["A", "B"], "loser": ["B", "C"]}
NAMED = PAIRS | {"assessor": "u"}


def subsets(n_items):
    return pf.Rankings.from_orderings([[0, 1], [1, 2]], range(n_items), "unseen")


def clicks(n_people, n_items):
    return pf.Clicks({"assessor": np.arange(n_people), "item": 0}, range(n_items))


@pytest.mark.parametrize(
    ("data", "name"),
    [
        (pf.Rankings([[1, 2, 3]]), "Mallows"),
        (subsets(10), "Mallows"),
        (subsets(87), "PlackettLuce"),
        (pf.Comparisons(NAMED), "Mallows"),
        (pf.Comparisons(PAIRS), "BradleyTerry"),
        (pf.Comparisons(NAMED | {"tie": [True, False]}), "BradleyTerry"),
        (pf.Comparisons(NAMED, [*"ABC", *range(300)]), "BradleyTerry"),
        (clicks(20_000, 200), "Mallows"),
        (clicks(600, 9_000), "MatrixFactorization"),
        ([pf.Comparisons(NAMED), pf.Rankings([{"A": 1, "B": 2}])], "Mallows"),
    ],
)
def test_the_model_suits_the_data(data, name):
    model, reason = pf.choose_model(data)
    assert repr(model) == f"{name}()"
    assert reason.startswith(f"Chose {name}, since ")


def test_recommendations_need_a_model_of_individuals():
    for data in (subsets(87), pf.Comparisons(NAMED | {"tie": [True, False]})):
        assert pf.choose_model(data, individuals=True).model == pf.Mallows()

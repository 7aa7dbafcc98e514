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
        (pf.Rankings([[1, 2, 3]]), "Majorities"),
        (pf.Rankings([range(1, 301)]), "Averages"),
        (subsets(10), "Majorities"),
        (subsets(87), "PlackettLuce"),
        (pf.Rankings.from_orderings([range(20)] * 50, range(30), "unseen"), "Majorities"),
        (pf.Comparisons(NAMED), "BradleyTerry"),
        (pf.Comparisons(PAIRS), "BradleyTerry"),
        (pf.Comparisons(NAMED | {"tie": [True, False]}), "BradleyTerry"),
        (clicks(600, 9_000), "Averages"),
        (clicks(600, 90_000), "MatrixFactorization"),
        (pf.Ratings({"assessor": [1, 2], "item": ["A", "B"], "rating": [1, 5]}), "Averages"),
        ([pf.Comparisons(NAMED), pf.Rankings([{"A": 1, "B": 2}])], "Majorities"),
    ],
)
def test_the_model_suits_the_data(data, name):
    model, reason = pf.choose_model(data)
    options = "robust=True" if name == "PlackettLuce" else ""
    parts = data if isinstance(data, list) else [data]
    if name == "BradleyTerry" and any(type(p) is pf.Comparisons and not p.anonymous for p in parts):
        options = "limit_influence=True"
    assert repr(model) == f"{name}({options})"
    assert reason.startswith(f"Chose {name}, since ")


def test_recommendations_need_a_model_of_individuals():
    for data in (subsets(87), pf.Comparisons(NAMED | {"tie": [True, False]})):
        assert pf.choose_model(data, individuals=True).model == pf.Mallows()


def test_fit_takes_the_chosen_model_and_its_options():
    data = pf.simulate.mallows(19, 4, seed=1)
    assert pf.fit(data, chains=2).model == pf.Majorities()
    assert pf.fit(data, individuals=True, chains=2).model == pf.Mallows()
    with pytest.raises(TypeError, match=r"no option 'sed'.*Did you mean 'seed'"):
        pf.fit(data, sed=1)

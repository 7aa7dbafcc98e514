import numpy as np
import pandas as pd
import pytest
from scipy.special import softmax

import preflearn as pf


def meetings(design, n_items):
    sets = design.filter(like="item_").to_numpy() - 1
    counts = np.zeros((n_items, n_items), dtype=int)
    np.add.at(counts, (sets[..., None], sets[:, None]), 1)
    return counts


@pytest.mark.parametrize(("items", "size", "tasks"), [(7, 3, 7), (13, 4, 13), (9, 3, 12)])
def test_a_design_is_perfect_where_one_exists(items, size, tasks):
    counts = meetings(pf.best_worst_design(items, size, tasks, seed=1), items)
    assert (counts[np.triu_indices(items, 1)] == 1).all()


def test_versions_make_up_for_one_another():
    design = pf.best_worst_design(10, versions=20, seed=1)
    for _, version in design.groupby("version"):
        assert set(meetings(version, 10).diagonal()) == {3, 4}
    counts = meetings(design, 10)
    assert (counts.diagonal() == 64).all()
    assert np.ptp(counts[np.triu_indices(10, 1)]) <= 6
    assert np.ptp(design["item_1"].value_counts()) <= 6
    pd.testing.assert_frame_equal(design, pf.best_worst_design(10, versions=20, seed=1))


def test_a_design_whose_items_never_meet_is_refused():
    with pytest.raises(ValueError, match="never meet"):
        pf.best_worst_design(list("abcdefgh"), tasks=2)


def test_best_and_worst_follow_the_logit():
    scores = np.array([1.0, 0.0, -0.5])
    table = pf.simulate.best_worst(scores, 4000, tasks=1, set_size=3, sd=0, seed=1).to_table()
    shares = table.groupby("item")[["best", "worst"]].mean()
    best = softmax(scores)
    worst = sum(best[b] * softmax(np.where(np.arange(3) == b, -np.inf, -scores)) for b in range(3))
    np.testing.assert_allclose(shares.T, [best, worst], atol=4 * 0.5 / 4000**0.5)


def test_none_competes_with_the_products():
    worths = {"brand": {"Acme": 1, "Zest": -1}}
    table = pf.simulate.conjoint(worths, 400, set_size=1, none=1, sd=0, seed=1).to_table()
    taken = table.groupby("brand", observed=True)["best"].mean()
    np.testing.assert_allclose(taken, [0.5, 1 / (1 + np.e**2)], atol=4 * 0.5 / 2000**0.5)

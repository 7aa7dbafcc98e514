import numpy as np
import pytest
from enumeration import Exact, agrees, alpha_grid, answers, assert_mean, by_rank
from enumeration import assert_rank_probabilities as assert_ranks

import preflearn as pf

_ = np.nan


def assert_posterior(fit, likelihoods, counts=1):
    exact = Exact(4, "footrule", likelihoods, alpha_grid(4, "footrule"), counts=counts)
    assert_ranks(fit.draws["consensus"], by_rank(exact.consensus, 4))
    assert_mean(fit.draws["alpha"], exact.alpha)


def test_a_new_item_is_unseen_by_earlier_rows():
    first = pf.Rankings.from_orderings([[0], [1, 2]], unranked="below")
    fit = pf.Mallows().fit(first, seed=1, min_ess=3000)
    later = fit.update(pf.Rankings.from_orderings([[3]], unranked="below"))
    rows = [[1, 2, 2, _], [3, 1, 2, _], [2, 2, 2, 1]]
    assert_posterior(later, [agrees(row, "unseen") for row in rows])
    assert (len(fit.items), len(later.assessors)) == (3, 3)


@pytest.mark.parametrize("step", [1, -1])
def test_known_assessors_answer_more_in_any_order(step, tmp_path):
    tables = [
        {"assessor": ["u", "v"], "winner": [0, 2], "loser": [1, 3]},
        {"assessor": ["u", "w"], "winner": [1, 0], "loser": [2, 3]},
    ]
    first, second = (pf.Comparisons(table, range(4)) for table in tables[::step])
    pf.Mallows().fit(first, seed=1, min_ess=3000).save(tmp_path / "first.fit")
    pairs = [[(0, 1), (1, 2)], [(2, 3)], [(0, 3)]]
    assert_posterior(pf.load(tmp_path / "first.fit").update(second), [answers(4, p) for p in pairs])


def test_a_little_more_data_revisits_the_known_modes_and_a_lot_searches_again():
    rows, counts = [[1, 2, _, _], [_, 1, _, _], [_, _, 2, 1]], np.array([20, 10, 1])
    fit = pf.Mallows().fit(pf.Rankings(rows[:2], "below", counts[:2]), seed=1, min_ess=2000)
    for more, growth in ((1, 1 / 30), (60, 0)):
        counts[2] = more
        later = fit.update(pf.Rankings(rows[2:], "below", [more]))
        assert later.run.chains[0].state.growth == pytest.approx(growth)
        assert_posterior(later, [agrees(row, "below") for row in rows], counts)


def test_a_batch_of_another_kind_is_refused():
    fit = pf.Mallows().fit(pf.Rankings([[1, 2]]), seed=1)
    with pytest.raises(pf.DataError, match="The fit is of Rankings, and the new batch is Clicks"):
        fit.update(pf.Clicks({"assessor": [1], "item": [0]}))


def test_a_prior_ranking_counts_as_so_many_assessors():
    model = pf.Mallows(prior_ranking={3: 1, 2: 2, 1: 3, 0: 4}, prior_strength=2)
    fit = model.fit(pf.Rankings([[1, 3, 2, 4]]), seed=1, min_ess=3000)
    assert_posterior(fit, [agrees([1, 3, 2, 4], None), agrees([4, 3, 2, 1], None)], [1, 2])
    assert len(fit.assessors) == 1
    with pytest.raises(pf.DataError, match="no item 'Z'"):
        pf.Mallows(prior_ranking={"Z": 1, 0: 2}).fit(pf.Rankings([[1, 2]]))

import numpy as np
import pytest
from scipy.optimize import linear_sum_assignment

from preflearn.models.mallows.samplers.table.assignment import cheapest_order


@pytest.mark.parametrize("n", [2, 3, 17, 120])
@pytest.mark.parametrize("levels", [1, 3, 10**6])
def test_the_cheapest_order_costs_what_scipy_s_does(n, levels):
    random = np.random.default_rng(n)
    for _ in range(5):
        cost = random.integers(levels, size=(n, n)) / 7
        order = cheapest_order(cost)
        assert sorted(order) == list(range(n))
        least = cost[linear_sum_assignment(cost)].sum()
        assert cost[order, np.arange(n)].sum() == pytest.approx(least)

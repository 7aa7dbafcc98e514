import numpy as np
import pytest

import preflearn as pf
from preflearn import simulate

TRUTH = {"x": 0.7, "007": 0.0, "é": -0.2, "w": -0.5}
RANKED = [
    (simulate.plackett_luce, pf.PlackettLuce),
    (simulate.thurstone, pf.Thurstone),
    (simulate.mallows_bradley_terry, pf.MallowsBradleyTerry),
]
ALL = [simulate.bradley_terry, simulate.hierarchical_bradley_terry, *[each for each, _ in RANKED]]


@pytest.mark.parametrize(("draw", "model"), RANKED)
@pytest.mark.parametrize("cut", [{}, {"top": 2}, {"subset": 3}])
def test_each_model_recovers_its_simulated_scores(draw, model, cut):
    found = model().mle(draw(TRUTH, 3000, seed=1, **cut))
    assert found.items.tolist() == list(TRUTH)
    assert (abs(found.scores - list(TRUTH.values())) < 3.5 * found.standard_errors).all()


@pytest.mark.parametrize("draw", ALL)
def test_seeds(draw):
    first, again, other = (draw(5, 30, seed=seed).to_table() for seed in (1, 1, 2))
    assert first.equals(again)
    assert not first.equals(other)


@pytest.mark.parametrize("draw", ALL)
@pytest.mark.parametrize(
    ("scores", "count"), [(1, 5), ([1.0], 5), ([1, np.nan], 5), ("abc", 5), (3, 0), (3, 2.5)]
)
def test_bad_options(draw, scores, count):
    with pytest.raises(ValueError, match="must be"):
        draw(scores, count)

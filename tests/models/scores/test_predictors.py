"""Each predictor composes with each likelihood: a row is judged at the scores of its conditions."""

import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.data import Dataset
from preflearn.data.periods import Periods
from preflearn.models.scores.predictors.covariates import Context, ItemDesign
from preflearn.models.scores.predictors.item_effects import ItemEffects
from preflearn.models.scores.predictors.knots import Knots
from preflearn.models.scores.predictors.shared import SharedScores
from preflearn.models.scores.predictors.slopes import Slopes

TIMES, AGES = [1, 1, 3, 3, 4], [20, 35, 35, 50, 20]
RANKS = [[1, 2, 3, 4], [2, 2, 1, np.nan], [4, 1, 2, 2], [np.nan, 1, 2, 3], [3, 1, np.nan, 2]]
RANKINGS = pf.Rankings(RANKS, "unseen", time=TIMES, covariates=pd.DataFrame({"age": AGES}))
GAMES = {"winner": [0, 1, 2, 3, 0], "loser": [1, 2, 3, 0, 2], "tie": [0, 1, 0, 0, 0]}
PAIRS = pf.Comparisons(GAMES | {"first": [0, 2, 2, 0, 0], "time": TIMES, "age": AGES})
MODELS = [pf.BradleyTerry(), pf.PlackettLuce(), pf.Thurstone(), pf.MallowsBradleyTerry()]
TRAITS = pd.DataFrame({"size": [3.0, 1, 4, 1], "kind": list("xxyz")})
PREDICTORS = {
    "shared": lambda data, _: SharedScores(4),
    "slopes": lambda data, _: Slopes(4, Context.of(data, ["age"])),
    "knots": lambda data, plain: Knots.of(plain, Periods.of(data, None)),
    "item effects": lambda data, _: ItemEffects(ItemDesign.of(TRAITS, data.items)),
}


@pytest.mark.parametrize("part", [RANKINGS, PAIRS], ids=["rankings", "pairs"])
@pytest.mark.parametrize("model", MODELS, ids=repr)
@pytest.mark.parametrize("name", PREDICTORS)
def test_a_row_is_judged_at_its_own_scores(name, model, part):
    data = Dataset(part)
    plain = model.likelihood(data, merge=False)
    predictor, (term,) = PREDICTORS[name](data, plain), plain.terms
    composed = predictor.composed(plain, data)
    theta = np.random.default_rng(1).normal(0, 0.5, composed.size)
    coefficients, others = np.split(theta, [predictor.size])
    expected = np.empty(len(term.rows))
    for row, conditions in enumerate(predictor.conditions(data, 0)):
        items, scores = np.unique(term.entries[term.entry_rows == row]), np.zeros(4)
        scores[items] = predictor.design(items, np.tile(conditions, (len(items), 1))) @ coefficients
        own = term.rows == row
        expected[own] = term.row_values(np.append(scores, others))[own]

    applied = predictor.applied(term, data, 0)
    assert applied.row_values(theta) == pytest.approx(expected, abs=1e-4)
    value, gradient = composed.evaluate(theta)
    assert value == pytest.approx(expected @ term.weights, abs=1e-3)
    steps = 1e-5 * np.eye(len(theta))
    slopes = [composed.value(theta + step) - composed.value(theta - step) for step in steps]
    assert gradient == pytest.approx(np.array(slopes) / 2e-5, abs=1e-3)
    by_group = applied.group_gradients(theta, applied.rows % 2, 2).toarray()
    assert by_group.sum(axis=0) == pytest.approx(gradient, abs=1e-3)


def test_slopes_leave_who_beat_whom_as_it_was():
    data = Dataset(PAIRS)
    (term,) = pf.BradleyTerry().likelihood(data, merge=False).terms
    applied = PREDICTORS["slopes"](data, None).applied(term, data, 0)
    np.testing.assert_array_equal(applied.edges(4), term.edges(4))


def test_knots_are_the_periods_in_which_an_item_has_data():
    data = Dataset(pf.Comparisons(GAMES | {"time": TIMES, "count": [1, 1, 1, 0, 1]}, range(5)))
    knots = Knots.of(pf.BradleyTerry().likelihood(data, merge=False), Periods.of(data, None))
    assert knots.items.tolist() == [0, 0, 1, 2, 2, 2, 3, 4]
    assert knots.periods.tolist() == [0, 3, 0, 0, 2, 3, 2, 0]

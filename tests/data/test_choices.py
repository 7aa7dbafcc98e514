import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.data import Dataset
from preflearn.data.attributes import NONE, Attribute
from preflearn.data.choices import are_choices
from preflearn.data.overlap import first_repeated
from preflearn.data.products import Products
from preflearn.io.saved_data import data_state, restored_data
from preflearn.io.values import decode, encode


def best_worst():
    return pd.DataFrame(
        {
            "assessor": ["ann"] * 7 + ["bo"] * 3,
            "task": [1, 1, 1, 1, 2, 2, 2, 1, 1, 1],
            "item": list("abcd" + "bce" + "ade"),
            "best": [0, 1, 0, 0, 0, 0, 1, 1, 0, 0],
            "worst": [1, 0, 0, 0, 1, 0, 0, 0, 0, 0],
            "region": ["north"] * 7 + ["south"] * 3,
        }
    )


def conjoint():
    return pd.DataFrame(
        {
            "assessor": [1, 1, 1, 2, 2, 2],
            "task": 1,
            "brand": ["Acme", "Zest", None, "Zest", "Bolt", None],
            "price": [2.0, 3.0, None, 1.0, 4.0, None],
            "best": [True, False, False, False, False, True],
        }
    )


def test_a_task_is_an_assessor_and_a_number():
    data = pf.Choices(best_worst())
    assert data.describe() == "3 best-worst choices among 5 items by 2 assessors"
    assert data.best.tolist() == [1, 2, 0]
    assert data.worst.tolist() == [0, 0, -1]
    assert data.covariates["region"].tolist() == ["north", "north", "south"]


def test_rows_may_come_in_any_order():
    table = best_worst().sample(frac=1, random_state=1)
    data = pf.Choices(table)
    assert data.in_table_order(data.is_best).tolist() == (table["best"] == 1).tolist()
    assert data.to_table()["item"].tolist() == table["item"].tolist()


def test_text_is_a_category_and_a_row_without_attributes_is_none():
    data = pf.Choices(conjoint())
    brand = Attribute("brand", ("Acme", "Bolt", "Zest"))
    assert data.attributes == (brand, Attribute("price"), NONE)
    assert list(data.items) == ["brand: Acme", "brand: Bolt", "brand: Zest", "price", "none"]
    utilities = np.array([10, 30, 20, -1, 7])
    assert (data.design() @ utilities).tolist() == [8, 17, 7, 19, 26, 7]
    assert (pf.Choices(data.to_table()).design() != data.design()).nnz == 0


def test_levels_are_in_the_order_of_their_numbers():
    table = conjoint().assign(price=["$10", "$5", None, "$100", "$5", None])
    assert pf.Choices(table).attributes[1].levels == ("$5", "$10", "$100")


def test_none_may_be_named_whatever_its_attributes_hold():
    table = conjoint().fillna({"brand": "-", "price": 0}).assign(item=["A", "B", "None"] * 2)
    named = pf.Choices(table, ["brand", "price"])
    assert (named.design() != pf.Choices(conjoint()).design()).nnz == 0


def test_products_are_described_as_the_study_was():
    data = pf.Choices(conjoint().astype({"price": "category"}))
    offer = Products.of(Dataset(data), {"brand": ["Bolt", None], "price": [3, None]})
    used = [list(data.items[row > 0]) for row in offer.design.toarray()]
    assert used == [["brand: Bolt", "price: 3"], ["none"]]
    with pytest.raises(pf.DataError, match="Row 1, column 'brand': 'Nova' is not a level"):
        Products.of(Dataset(data), {"brand": ["Nova"], "price": [3]})


@pytest.mark.parametrize(
    ("row", "column", "value", "message"),
    [
        (6, "best", 0, "Rows 5, 6 and 7: nothing was chosen"),
        (5, "best", 1, "Rows 6 and 7: more than one is the best"),
        (5, "worst", 1, "Rows 5 and 6: more than one is the worst"),
        (7, "worst", 1, "Row 8: the best is also the worst"),
        (5, "item", "b", "Rows 5 and 6: one task has the same item twice"),
    ],
)
def test_an_invalid_task_is_named_and_can_be_skipped(row, column, value, message):
    table = best_worst()
    table.loc[row, column] = value
    with pytest.raises(pf.DataError, match=f"{message}.*\\n.*skip_invalid"):
        pf.Choices(table)
    rest = pf.Choices(table, skip_invalid=True)
    assert len(rest) == 2
    assert rest.notes[-1].startswith("1 task without")


def test_an_attribute_must_vary():
    with pytest.raises(pf.DataError, match=r"Rows 1, 2 and 3, column 'size'.*Leave it out"):
        pf.Choices(conjoint().assign(size=2), ["brand", "size"])
    with pytest.raises(pf.DataError, match="column 'region'"):
        pf.Choices(best_worst(), ["item", "region"])


def test_a_weight_belongs_to_a_task():
    table = best_worst().assign(weight=[2] * 7 + [1] * 3)
    assert pf.Choices(table).weights.tolist() == [2, 2, 1]
    table.loc[8, "weight"] = 5
    with pytest.raises(pf.DataError, match="Row 9, column 'weight'"):
        pf.Choices(table)


def test_choices_among_items_are_rankings_of_subsets():
    rankings = pf.Choices(best_worst()).to_rankings()
    nan = np.nan
    expected = [[4, 1, 2, 2, nan], [nan, 3, 2, nan, 1], [1, nan, nan, 2, 2]]
    np.testing.assert_array_equal(rankings.to_table(), expected)
    np.testing.assert_array_equal(
        pf.Choices.from_rankings(rankings).to_rankings().to_table(), expected
    )
    assert not are_choices(pf.Rankings([[1, 2, 3, 4]]))


def test_a_score_model_takes_choices_with_each_person_as_a_unit():
    data = pf.Choices(best_worst())
    fit = pf.PlackettLuce().fit(data, seed=1)
    assert [units.name for units in fit.posterior.units] == ["assessor"]
    assert len(fit.data.extended(data).parts) == 2
    with pytest.raises(pf.DataError, match="described by attributes"):
        pf.PlackettLuce().fit(pf.Choices(conjoint()))


def test_batches_join_their_levels_and_need_the_same_attributes():
    first = pf.Choices(conjoint())
    more = pf.Choices(conjoint().replace("Bolt", "Nova"))
    assert Dataset([first, more]).attributes[0].levels == ("Acme", "Bolt", "Zest", "Nova")
    assert first_repeated(first, [first]) == 0
    assert first_repeated(more, [first]) is None
    with pytest.raises(pf.DataError, match="the same attributes"):
        _ = Dataset([first, pf.Choices(conjoint(), ["price"])]).attributes


def test_saving_keeps_the_choices():
    data = pf.Choices(conjoint())
    arrays = []
    state = data_state(Dataset(data), lambda part: ())
    text = encode(state, lambda array: arrays.append(array) or len(arrays) - 1)
    (again,) = restored_data(decode(text, arrays.__getitem__)).parts
    pd.testing.assert_frame_equal(again.to_table(), data.to_table())


def test_a_holdout_hides_whole_tasks_and_nobody_loses_her_only_one():
    splits = pf.holdout(pf.Choices(best_worst()), folds=2, seed=1)
    assert sorted(split.test.lengths.tolist() for split in splits) == [[3], [4]]
    assert all(list(split.train.assessors) == ["ann", "bo"] for split in splits)

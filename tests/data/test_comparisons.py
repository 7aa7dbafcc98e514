import pandas as pd
import pytest

import preflearn as pf
from preflearn.data import Dataset
from preflearn.data.margins import margin_classes

TWO = {"winner": ["A", "B"], "loser": ["B", "C"]}
MATCHES = pd.DataFrame(
    {
        "match": [1, 1, 1, 1, 2, 2, 2],
        "team": list("xxyyxyz"),
        "item": list("ABCDACD"),
        "rank": [2, 2, 1, 1, 1, 2, 2],
        "time": [5, 5, 5, 5, 6, 6, 6],
    }
)


@pytest.mark.parametrize(
    ("columns", "cause"),
    [
        ({"margin": [1, -2]}, "negative"),
        ({"margin": [1, None]}, "empty"),
        ({"margin": [1, 3], "tie": [False, True]}, "a tie"),
        ({"win_share": [0.6, 0.3]}, "from 0.5 to 1"),
        ({"winner": [["A"], ["B", "C"]]}, "'C' is on both sides"),
        ({"winner": [["A"], ["B", "B"]]}, "twice in one team"),
        ({"winner": [["A"], []]}, "no members"),
        ({"winner": [["A"], ["B", None]]}, "no label"),
        ({"winner": [["A"], ["B", ["D"]]]}, "a list inside"),
        ({"winner": [["A"], ["B", "D"]], "first": ["A", "A"]}, "neither"),
    ],
)
def test_bad_input_names_its_row(columns, cause):
    with pytest.raises(pf.DataError, match=f"Row 2.*{cause}"):
        pf.Comparisons(TWO | columns)


def test_text_held_by_arrow_is_numbered_as_any_other():
    pieces = [{"winner": list("CA"), "loser": list("DC")}, {"winner": ["E"], "loser": ["A"]}]
    table = pd.concat([pd.DataFrame(each, dtype="string[pyarrow]") for each in pieces])
    quick, plain = pf.Comparisons(table), pf.Comparisons(table.astype(object))
    assert quick.items.tolist() == plain.items.tolist() == list("CAED")
    assert quick.winners.tolist() == plain.winners.tolist()
    assert quick.losers.tolist() == plain.losers.tolist()
    for empty in "", None:
        table.iloc[2, 1] = empty
        with pytest.raises(pf.DataError, match="the cell is empty"):
            pf.Comparisons(table)


def test_a_list_is_a_team_and_a_tuple_one_label():
    assert pf.Comparisons({"winner": [("A", "B")], "loser": [("C", "D")]}).n_items == 2
    table = {"winner": [["A", "B"], "C"], "loser": [{"C", "D"}, ["A"]], "first": [["D"], None]}
    data = pf.Comparisons(table | {"margin": [2, 0]})
    assert data.first.tolist() == [-1, 0]
    assert data.ties.tolist() == [False, True]
    again = pf.Comparisons(data.take([1, 0]).to_table()).to_table()
    assert again["winner"].tolist() == [["C"], ["A", "B"]]
    assert again["margin"].tolist() == [0, 2]


def test_arrow_lists_are_teams():
    import pyarrow

    table = pyarrow.table({"winner": [["A", "B"]], "loser": [["C"]]})
    for given in (table, table.to_pandas(types_mapper=pd.ArrowDtype)):
        assert pf.Comparisons(given).to_table()["winner"].tolist() == [["A", "B"]]


def test_matches_become_every_pair_of_their_teams():
    data = pf.Comparisons.from_matches(MATCHES)
    table = data.to_table()
    assert table["winner"].tolist() == [["C", "D"], ["A"], ["A"], ["C"]]
    assert table["tie"].tolist() == [False, False, False, True]
    assert table["time"].tolist() == [5, 6, 6, 6]
    assert data.derived
    scored = pf.Comparisons.from_matches(
        MATCHES[:4].drop(columns="rank").assign(score=[1, 1, 4, 4])
    )
    assert scored.margins.tolist() == [3]
    assert not scored.derived


@pytest.mark.parametrize(
    ("column", "value", "cause"),
    [("item", "A", "twice"), ("rank", 3, "team-mate"), ("match", 9, "only one team")],
)
def test_a_bad_match_names_its_row(column, value, cause):
    table = MATCHES.copy()
    table.loc[3, column] = value
    with pytest.raises(pf.DataError, match=f"Row 4.*{cause}"):
        pf.Comparisons.from_matches(table)


@pytest.mark.parametrize(
    ("margins", "labels"),
    [
        ([1, 1, 1], None),
        ([1] * 30 + [2], ["1", "2+"]),
        ([1] * 10 + [2] * 9 + [40, 900], ["1", "2", "40+"]),
        (range(1, 13), ["1 to 2", "3 to 4", "5 to 6", "7 to 8", "9 to 10", "11+"]),
    ],
)
def test_margins_fall_into_a_few_classes(margins, labels):
    data = pf.Comparisons({"winner": "A", "loser": "B", "margin": list(margins)})
    classes = margin_classes(Dataset(data))
    assert (classes and classes.labels) == labels

import io

import numpy as np
import pandas as pd
import pytest
from scipy.sparse import csr_array

import preflearn as pf
from preflearn.data import Dataset
from preflearn.data.labels import positions


def test_comparisons_come_back_as_they_went_in():
    table = pd.DataFrame(
        {
            "assessor": ["u", "u", "v"],
            "winner": ["007", "NA", "7"],
            "loser": ["7", "007", "NA"],
            "tie": [False, True, False],
            "count": [1, 2, 3],
            "first": pd.Series(["7", None, "7"], dtype=object),
            "time": [3, 2, 1],
            "prompt": ["a", "b", "c"],
        }
    )
    data = pf.Comparisons(table)
    assert data.first.tolist() == [-1, 0, 1]
    assert data.to_table().fillna("").to_dict("list") == table.fillna("").to_dict("list")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"loser": ["B", "B"]}, "Row 2, column 'loser': 'B' is compared with itself"),
        ({"loser": ["B", None]}, "Row 2, column 'loser': the cell is empty"),
        ({"winner": ["", "B"]}, "Row 1, column 'winner': the cell is empty"),
        ({"tie": ["no", "maybe"]}, "Row 2, column 'tie': 'maybe' is neither true nor false"),
        ({"count": [1, -2]}, "Row 2, column 'count': the count -2 is negative"),
        ({"count": [1, None]}, "Row 2, column 'count': the cell is empty"),
        ({"first": ["C", None]}, "Row 1, column 'first': 'C' is neither the winner nor the loser"),
        ({"assessor": [1, None]}, "Row 2, column 'assessor': the cell is empty"),
    ],
)
def test_bad_comparisons_name_their_row(change, message):
    with pytest.raises(pf.DataError, match=message):
        pf.Comparisons({"winner": ["A", "B"], "loser": ["B", "C"]} | change)


def test_missing_column_lists_what_is_there():
    with pytest.raises(pf.DataError, match=r"'loser' is missing.*'winner', 'looser'"):
        pf.Comparisons({"winner": ["A"], "looser": ["B"]})


def test_clicks_add_up_and_make_two_blocks():
    clicks = pf.Clicks(
        {"assessor": list("uuuvv"), "item": list("ABACB"), "count": [1, 1, 2, 1, 0]}, list("ABCD")
    )
    assert clicks.to_matrix().toarray().tolist() == [[3, 1, 0, 0], [0, 0, 1, 0]]
    blocks = clicks.to_rankings().with_unranked_last().to_table()
    assert blocks.to_numpy().tolist() == [[1, 1, 3, 3], [2, 2, 1, 2]]


def test_ratings_become_tied_blocks_of_the_rated_items():
    ratings = pf.Ratings({"assessor": 1, "item": list("ABC"), "rating": [3, 5, 3]}, list("ABCD"))
    rankings = ratings.to_rankings()
    assert rankings.unranked == "unseen"
    assert rankings.to_table().fillna(0).to_numpy().tolist() == [[2, 1, 2, 0]]


def test_conflicting_ratings_use_the_latest_or_the_mean():
    table = {"assessor": 1, "item": list("ABA"), "rating": [5, 3, 2]}
    mean = pf.Ratings(table)
    assert mean.to_matrix().toarray().tolist() == [[3.5, 3]]
    assert "the mean was used" in mean.notes[0]
    latest = pf.Ratings(table | {"time": ["2024-03-01", "2024-01-01", "2024-02-01"]})
    assert latest.to_matrix().toarray().tolist() == [[5, 3]]


def test_sparse_matrices_keep_their_shape():
    matrix = csr_array(np.array([[0, 2.0, 0], [0, 0, 0]]))
    for kind in (pf.Clicks, pf.Ratings):
        assert (kind(matrix).to_matrix() != matrix).nnz == 0


def test_named_assessors_are_joined_and_anonymous_ones_are_not():
    pairs = pf.Comparisons({"assessor": [0, 5], "winner": ["A", "C"], "loser": "B"})
    clicks = pf.Clicks({"assessor": ["5", "x"], "item": ["A", "B"]})
    joined = Dataset([pf.Rankings({"B": [1], "A": [2]}), pairs, clicks])
    assert list(joined.items) == ["B", "A", "C"]
    assert list(joined.assessors) == [0, 5, "x", "row 0"]
    assert [joined.assessor_codes(part).tolist() for part in range(3)] == [[3], [0, 1], [1, 2]]


def test_numbers_find_text_among_labels_of_mixed_types():
    index, labels = pd.Index(["7", 8], dtype=object), pd.Index([7, "8", "x"], dtype=object)
    assert positions(index, labels).tolist() == [0, 1, -1]


@pytest.mark.parametrize(
    ("text", "described"),
    [
        ("id,A,B\nu,1,2\n{}p{},2,1\n", "Rankings of 2 items by 31 assessors (complete)"),
        ("A,B,count\n1,2,2\n{}2,1,1\n", "Rankings of 2 items by 90 assessors (complete)"),
        ("winner,loser\nA,B\n{}A,i{}\n", "60 comparisons of 32 items"),
        ("user,item,rating\nu,A,1\n{}p{},B,2\n", "60 ratings of 2 items by 31 assessors"),
        ("user,item\nu,A\n{}p{},B\n", "60 clicks of 2 items by 31 assessors"),
    ],
)
def test_notes_and_the_description_do_not_grow_with_the_batches(text, described):
    empty = "," * text.split()[0].count(",") + "\n"
    days = [pf.read(io.StringIO(text.format(empty * (1 + n % 3), n))) for n in range(30)]
    data = pf.data.Dataset(days[0])
    for day in days[1:]:
        data = data.extended(day)
    assert data.describe() == f"{described}, in 30 batches"
    assert len(data.notes) == len(days[0].notes)
    assert data.notes[0] == days[0].notes[0]
    assert any("3 empty rows. (That is in the latest of 30 batches" in note for note in data.notes)

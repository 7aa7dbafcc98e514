"""Ids that a float cannot hold stay exact, also beside an empty cell."""

import pandas as pd
import polars as pl
import pytest

import preflearn as pf
from preflearn.data.tables import as_frame


@pytest.fixture(params=["polars", "arrow", "dict", "records"])
def table(request):
    def make(**columns):
        if request.param == "dict":
            return columns
        if request.param == "records":
            return [
                dict(zip(columns, row, strict=True)) for row in zip(*columns.values(), strict=True)
            ]
        unsigned = {name for name, cells in columns.items() if max(filter(None, cells)) >= 2**63}
        types = {name: pl.UInt64 if name in unsigned else pl.Int64 for name in columns}
        frame = pl.DataFrame(columns, types)
        return frame.to_arrow() if request.param == "arrow" else frame

    return make


@pytest.fixture(params=[2**60, 2**63])
def ids(request):
    return [request.param + 1, request.param + 2, request.param + 3]


def test_comparisons(table, ids):
    a, b, c = ids
    data = pf.Comparisons(table(winner=[a, b, c], loser=[b, c, a], first=[b, None, c]))
    assert data.items.tolist() == ids
    assert data.first.tolist() == [-1, 0, 1]


def test_orderings(table, ids):
    a, b, c = ids
    lists = table(first=[a, c], second=[b, a], third=[c, None])
    data = pf.Rankings.from_orderings(as_frame(lists), unranked="below")
    assert data.items.tolist() == ids
    assert data.entries.tolist() == [0, 1, 2, 2, 0]


@pytest.mark.parametrize("kind", [pf.Ratings, pf.Clicks])
def test_a_covariate(table, ids, kind):
    a, b, _ = ids
    data = kind(table(assessor=ids, item=ids, rating=[1, 2, 3], shop=[a, None, b]))
    assert data.items.tolist() == data.assessors.tolist() == ids
    assert data.covariates["shop"].dropna().tolist() == [a, b]


def test_an_empty_id_is_named_as_empty(table, ids):
    with pytest.raises(pf.DataError, match="Row 2, column 'item': the cell is empty"):
        pf.Clicks(table(assessor=ids, item=[ids[0], None, ids[1]]))


def test_signed_and_unsigned_columns():
    a, b, c = ids = [2**60 + 1, 2**60 + 2, 2**60 + 3]
    games = pd.DataFrame({"winner": [a, b], "loser": [b, c]}).astype({"winner": "uint64"})
    data = pf.Comparisons(games)
    assert data.items.tolist() == ids
    assert (data.winners.tolist(), data.losers.tolist()) == ([0, 1], [1, 2])


def test_a_saved_fit_keeps_them(table, ids, tmp_path):
    a, b, c = ids
    data = pf.Comparisons(table(winner=[a, a, b], loser=[b, c, c], first=[b, None, c]))
    pf.Borda().fit(data).save(tmp_path / "ids.fit")
    assert pf.load(tmp_path / "ids.fit").consensus().index.tolist() == ids

"""SPSS and Stata files mean what their labels say."""

import sys

import numpy as np
import pandas as pd
import pyreadstat
import pytest

import preflearn as pf
from preflearn.io.reading import source

DRINKS = ["Green tea", "Black tea", "Iced - tea"]
RANKS = np.array([[2, 3, 1], [1, 3, 2], [3, 2, 1], [2, 1, 3]], dtype=float)
NAMES = ["Q1_1", "Q1_2", "Q1_3"]
TITLES = [f"Rank these - {drink}" for drink in DRINKS]


@pytest.fixture(params=["sav", "dta"])
def saved(request, tmp_path):
    def saved(frame, titles=None, values=None):
        write = pyreadstat.write_sav if request.param == "sav" else pyreadstat.write_dta
        write(frame, tmp_path / "data", column_labels=titles, variable_value_labels=values)
        return tmp_path / "data"

    return saved


def ranks(data):
    return data.to_table()[DRINKS].to_numpy()


@pytest.mark.parametrize(
    "form",
    ["Rank these - {}", "Rank these [{}]", "[{}] Rank these", "{name}: {} - Rank these"],
)
def test_variable_labels_are_questions_and_items(saved, form):
    titles = [form.format(drink, name=name) for drink, name in zip(DRINKS, NAMES, strict=True)]
    data = pf.read(saved(pd.DataFrame(RANKS, columns=NAMES), titles))
    np.testing.assert_array_equal(ranks(data), RANKS)
    assert "Q1: Rank these" in " ".join(data.notes)


def test_variable_labels_that_only_name_the_items(saved):
    data = pf.read(saved(pd.DataFrame(RANKS, columns=["v1", "v2", "v3"]), DRINKS))
    np.testing.assert_array_equal(ranks(data), RANKS)


@pytest.mark.parametrize(
    "labels",
    [
        {1: "Most preferred", 3: "Least preferred"},
        {1: "Best", 2: "Middle", 3: "Worst"},
        {1: "First", 2: "Second", 3: "Third"},
        {1: "1", 2: "2", 3: "3"},
        {1: "Wichtigste", 2: "Zweitwichtigste", 3: "Unwichtigste"},
        {99: "Refused"},
    ],
)
def test_labelled_ranks_stay_ranks(saved, labels):
    path = saved(pd.DataFrame(RANKS, columns=NAMES), TITLES, dict.fromkeys(NAMES, labels))
    np.testing.assert_array_equal(ranks(pf.read(path)), RANKS)


def test_a_scale_whose_one_is_worst_is_turned_round(saved):
    labels = {name: {1: "Least preferred", 3: "Most preferred"} for name in NAMES}
    data = pf.read(saved(pd.DataFrame(RANKS, columns=NAMES), TITLES, labels))
    np.testing.assert_array_equal(ranks(data), 4 - RANKS)


def test_codes_that_stand_for_items(saved):
    frame = pd.DataFrame(RANKS.argsort(axis=1) + 1.0, columns=["rank1", "rank2", "rank3"])
    values = {name: dict(enumerate(DRINKS, 1)) for name in frame} | {"gender": {1: "F", 2: "M"}}
    frame = frame.assign(gender=[1.0, 2, 2, np.nan], respondent=1e10 + np.arange(4), age=30.5)
    data = pf.read(saved(frame, ["Favourite", "Next", "Last", "Gender", None, None], values))
    np.testing.assert_array_equal(ranks(data), RANKS)
    assert data.assessors[1] == "10000000001"
    assert data.covariates["gender"].fillna("").tolist() == ["F", "M", "M", ""]
    assert data.covariates["age"].tolist() == [30.5] * 4


def test_things_whose_names_sound_like_a_scale(saved):
    aims = ["Good schools", "Fair pay", "Parks"]
    frame = pd.DataFrame(RANKS, columns=["first", "second", "third"])
    data = pf.read(saved(frame, None, {name: dict(enumerate(aims, 1)) for name in frame}))
    assert set(data.items) == set(aims)


def test_a_qualtrics_export(saved):
    frame = pd.DataFrame(RANKS, columns=NAMES).assign(
        StartDate=pd.Timestamp("2024-02-03"), ResponseId=list("abcd"), Status=[0, 0, 0, 1]
    )
    values = {"Status": {0: "IP Address", 1: "Survey Preview", 8: "Spam"}}
    data = pf.read(saved(frame, [*TITLES, "Start Date", "Response ID", "Response Type"], values))
    np.testing.assert_array_equal(ranks(data), RANKS[:3])


def test_values_that_are_declared_missing(tmp_path):
    frame = pd.DataFrame(np.where(RANKS == 3, 9, RANKS), columns=NAMES)
    missing = {name: [9.0] for name in NAMES}
    pyreadstat.write_sav(
        frame, tmp_path / "a.zsav", column_labels=TITLES, missing_ranges=missing, compress=True
    )
    data = pf.read(tmp_path / "a.zsav", unranked="below")
    np.testing.assert_array_equal(ranks(data), np.where(RANKS == 3, np.nan, RANKS))


def test_an_old_stata_file(tmp_path):
    frame = pd.DataFrame({"winner": pd.Categorical(["A", "B"]), "loser": ["B", "C"]})
    frame.to_stata(tmp_path / "a", version=114, write_index=False)
    assert list(pf.read(tmp_path / "a").items) == ["A", "B", "C"]


def test_a_file_that_cannot_be_read(saved, monkeypatch):
    path = saved(pd.DataFrame(RANKS, columns=NAMES))
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(pf.DataError, match="damaged"):
        pf.read(path)
    monkeypatch.setitem(sys.modules, "pyreadstat", None)
    with pytest.raises(pf.DataError, match=r"preflearn\[spss\]"):
        pf.read(path)


def test_a_packed_file_past_the_limit(tmp_path, monkeypatch):
    pyreadstat.write_sav(pd.DataFrame({"A": np.ones(10**4)}), tmp_path / "a", compress=True)
    monkeypatch.setattr(source, "MAX_FILE_BYTES", 10**4)
    with pytest.raises(pf.DataError, match="80,000 bytes"):
        pf.read(tmp_path / "a")


def offers(path):
    with pytest.raises(pf.DataError) as caught:
        pf.read(path)
    return [remedy.options for remedy in caught.value.remedies]


def test_ranks_that_are_labelled_in_any_language(saved):
    labels = {name: {1: "Første valg", 2: "Andet valg", 3: "Tredje valg"} for name in NAMES}
    path = saved(pd.DataFrame(RANKS, columns=NAMES), TITLES, labels)
    assert offers(path)[0] == {"kind": "rankings"}
    np.testing.assert_array_equal(ranks(pf.read(path, kind="rankings")), RANKS)


def test_ratings_that_are_labelled_in_any_language(saved):
    labels = {name: {1: "Uenig", 2: "Hverken eller", 3: "Enig"} for name in NAMES}
    ratings = np.array([[3, 3, 1], [2, 3, 2], [3, 1, 1], [1, 1, 2]], dtype=float)
    path = saved(pd.DataFrame(ratings, columns=NAMES), TITLES, labels)
    assert offers(path) == [{"kind": "ratings"}]
    np.testing.assert_array_equal(pf.read(path, kind="ratings").values, ratings.ravel())

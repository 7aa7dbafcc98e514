"""A column of weights is used, or asked about, and is an item only where it is ranked."""

import io
from pathlib import Path

import pandas as pd
import pytest

import preflearn as pf

CASES = Path(__file__).parents[2] / "cases"
# In each, {w} is the heading of the weights, and the two people weigh {a} and {b}.
LAYOUTS = {
    "ranks": "id,A,B,C,{w} / p,1,2,3,{a} / q,3,2,1,{b}",
    "ranks after the weight": "{w},A,B,C / {a},1,2,3 / {b},3,2,1",
    "lists": "ranking,{w} / A>B>C,{a} / C>B>A,{b}",
    "places": "first,second,{w} / A,C,{a} / C,A,{b}",
    "long ranks": "judge,item,rank,{w} / p,A,1,{a} / p,C,2,{a} / q,A,2,{b} / q,C,1,{b}",
    "winners": "winner,loser,{w} / A,C,{a} / C,A,{b}",
    "sides": "judge,left,right,outcome,{w} / p,A,C,left,{a} / q,A,C,right,{b}",
    "counted wins": "a,b,wins_a,wins_b,{w} / A,C,1,0,{a} / A,C,0,1,{b}",
    "ratings": "user,item,rating,{w} / p,A,5,{a} / p,C,1,{a} / q,A,1,{b} / q,C,5,{b}",
    "best and worst": "s1,s2,s3,best,worst,{w} / A,B,C,A,C,{a} / A,B,C,C,A,{b}",
    "under a question": "id,Rank these,,, / ,A,B,C,{w} / p,1,2,3,{a} / q,3,2,1,{b}",
    "ratings under a title": "Who,,What, / user,item,rating,{w} / p,A,5,{a} / q,C,1,{b}",
    "survey": "Rank [A],Rank [B],Rank [C],{w} / 1,2,3,{a} / 3,2,1,{b}",
}
HEADINGS = "weight,wt,wgt,Weight,sampling_weight,survey weight,pweight,final_wt,weight_final"


def read(rows, **options):
    return pf.read(io.StringIO(rows.replace(" / ", "\n") + "\n"), **options)


def weights_of(data):
    return None if data.weights is None else list(dict.fromkeys(data.weights))


@pytest.mark.parametrize("layout", LAYOUTS)
def test_fractions_are_weights_and_whole_numbers_are_a_question(layout):
    for heading in HEADINGS.split(","):
        data = read(LAYOUTS[layout].format(w=heading, a=0.5, b=1.5))
        assert weights_of(data) == [0.5, 1.5]
        assert set(data.items) <= set("ABC")
        assert data.covariates is None
        assert f"weighted by '{heading}'" in " ".join(data.notes)
        whole = LAYOUTS[layout].format(w=heading, a=1, b=2)
        with pytest.raises(pf.DataError, match="only whole numbers"):
            read(whole)
        assert weights_of(read(whole, weights=heading)) == [1, 2]
        assert weights_of(read(whole, weights=False)) is None


@pytest.mark.parametrize("layout", LAYOUTS)
def test_any_column_can_be_named(layout):
    assert weights_of(read(LAYOUTS[layout].format(w="x", a=1, b=2), weights="x")) == [1, 2]


def test_the_weighted_majority_wins():
    assert pf.fit(pf.read(CASES / "weights.csv"), seed=1).consensus().index[0] == "C"


def test_whole_weights_may_be_counts():
    with pytest.raises(pf.DataError, match=r"(?s)columns='count=weight'.*weights='weight'"):
        pf.read(CASES / "ballot_weights.csv")
    data = pf.read(CASES / "ballot_weights.csv", columns="count=weight")
    assert data.n_assessors == 43
    assert pf.fit(data, seed=1).consensus().index[0] == "Ann"


def test_ratings_by_item_never_rate_the_weight():
    rows = "A,B,weight / 5,4,1 / 4,5,2"
    with pytest.raises(pf.DataError, match="only whole numbers"):
        read(rows, kind="ratings")
    assert list(read(rows, kind="ratings", weights="weight").items) == ["A", "B"]
    assert "weight" in read(rows, kind="ratings", columns="A,B,weight").items


@pytest.mark.parametrize(
    "rows",
    [
        "price,weight,colour / 1,2,3 / 3,1,2 / 2,3,1",
        "id,Rank these, / ,Price,Weight / p,1,2 / q,2,1",
        "Respondent ID,Rank,,Rate, / ,A,B,Size,Weight / p,1,2,5,5 / q,2,1,4,4",
        "Rank [Price],Rank [Weight] / 1,2 / 2,1",
        "winner,loser,winner_weight,loser_weight / A,B,70.5,80.5",
        "player1,player2,winner,weight1,weight2 / A,B,A,70.5,80.5",
        "winner,loser,weight / A,B,heavy / B,A,light",
        "judge,item,rank,weight / p,A,1,0.3 / p,B,2,0.2 / q,A,2,0.3 / q,B,1,0.2",
        "user,item,rating,weight / p,A,1,0.3 / p,B,2,0.2 / q,A,2,0.3",
    ],
)
def test_a_weight_that_is_ranked_or_describes_the_items_weights_nothing(rows):
    assert read(rows).weights is None


def test_beside_clicks_it_is_a_count():
    assert read("user,item,weight / p,A,0.5 / q,B,3").counts.tolist() == [0.5, 3]
    assert weights_of(read("user,item,sampling_weight / p,A,0.5 / q,B,3")) == [0.5, 3]


@pytest.mark.parametrize(
    ("rows", "cause"),
    [
        ("ranking,weight,final_wt / A>B,0.5,0.4 / B>A,1.5,1.6", "weights='final_wt'"),
        ("ranking,height,weight / A>B,1.8,70.5 / B>A,1.6,55", "a body's"),
        ("ranking,weight / A>B,0.5 / B>A,", "(?s)Row 2.*empty.*weights=False"),
        ("ranking,weight / A>B,0.5 / , / B>A,-1", "Row 3.*negative"),
        ("ranking,weight / A>B,0.5 / B>A,much", "Row 2.*text"),
        ("judge,item,rank,wt / p,A,1,0.3 / p,B,2,0.2 / q,A,2,1 / q,B,1,1", "Row 2.*differ"),
    ],
)
def test_what_is_unclear_is_an_error(rows, cause):
    with pytest.raises(pf.DataError, match=cause):
        read(rows)


def test_an_unusual_heading_is_named_in_a_note():
    assert "weights='youth_weight'" in read("ranking,youth_weight / A>B,0.5 / B>A,2").notes[-1]
    assert "has no numbers" in read("ranking,weight / A>B, / B>A,").notes[-1]


def test_decimal_commas():
    assert weights_of(read("A;B;Gewicht / 1;2;0,5 / 2;1;1,25")) == [0.5, 1.25]


def test_a_folder_keeps_the_weights_of_its_counted_rows(tmp_path):
    table = pd.DataFrame({"winner": list("AAAB"), "loser": list("BBBA"), "wt": [0.5, 0.5, 1, 4]})
    table[:2].to_parquet(tmp_path / "a.parquet")
    table[2:].to_parquet(tmp_path / "b.parquet")
    data = pf.read(tmp_path)
    assert sorted(zip(data.weights, data.counts, strict=True)) == [(0.5, 2), (1, 1), (4, 1)]
    assert data.row_weights.sum() == pytest.approx(36 / 17.5)
    assert pf.read(tmp_path, weights=False).weights is None

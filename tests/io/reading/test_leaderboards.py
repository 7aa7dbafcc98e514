"""Margins, teams and counts of style, as files have them."""

import io
import json

import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.data.pair_covariates import covariate_column, style_names


def read(text, **options):
    return pf.read(io.StringIO(text.replace(" / ", "\n")), **options)


def two_sides(heading, *cells):
    return " / ".join([heading, *(f"Ann,Bo,{cell}" for cell in cells)])


SCALE = two_sides("left,right,preference", 5, 1, 3, 4, 2)


@pytest.mark.parametrize(
    ("text", "options", "winners", "margins"),
    [
        (two_sides("home,away,home_score,away_score", "3,1", "0,1", "2,2"), {}, "ABA", [2, 1, 0]),
        (two_sides("model_a,model_b,winner", "A>>B", "B>A", "A=B"), {}, "ABA", [2, 1, 0]),
        (two_sides("home,away,result", "3-1", "0-1", "2-2"), {}, "ABA", [2, 1, 0]),
        (
            two_sides("a,b,verdict", "A much better", "B slightly better", "tie", "B better"),
            {},
            "ABAB",
            [3, 1, 0, 2],
        ),
        (two_sides("a,b,winner,margin", "a,4", "b,-1", "tie,"), {}, "ABA", [4, 1, 0]),
        (two_sides("a,b,winner,score_a,score_b", "a,9,7", "b,6,7"), {}, "AB", [2, 1]),
        (two_sides("winner,loser,margin", 2, 0), {}, "AA", [2, 0]),
        (two_sides("winner,loser,WScore,LScore", "81,64", "70,69"), {}, "AA", [17, 1]),
        (SCALE, {"columns": "lead_b=preference"}, "BAABA", [2, 2, 0, 1, 1]),
        (two_sides("a,b,margin", 2, -3), {"columns": "lead_a=margin"}, "AB", [2, 3]),
        (two_sides("a,b,x", 2, 5), {"columns": "lead_a=x", "tie": "3"}, "BA", [1, 2]),
        (two_sides("white,black,result", "1-0", "0-1"), {}, "AB", None),
        (two_sides("winner,loser,margin", "5 wickets", "3 runs"), {}, "AA", None),
    ],
)
def test_margins(text, options, winners, margins):
    data = read(text, **options)
    assert "".join(label[0] for label in data.items[data.winners]) == winners
    assert (data.margins if margins is None else data.margins.tolist()) == margins


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (SCALE, "lead_a=preference(.|\n)*lead_b=preference"),
        (two_sides("a,b,margin", 2, -3), "which side"),
        (two_sides("winner,loser,margin", 2, -3), "Row 2.*negative"),
        ("winner1,winner2,loser1,loser2 / A,B,C,D / A,B,C,A", "Row 2.*'A' is on both sides"),
        ("match,team,player,rank / 1,x,A,1 / 1,x,B,1 / 1,y,A,2", "Row 3.*twice"),
    ],
)
def test_what_is_unclear_or_wrong_is_refused(text, message):
    with pytest.raises(pf.DataError, match=message):
        read(text)


@pytest.mark.parametrize(
    "text",
    [
        two_sides("a,b,wins_a", 0.9, 0.4),
        two_sides("a,b,wins_a,wins_b", "0.9,0.1", "0.4,0.6"),
        two_sides("a,b,wins_a,wins_b", "6.5,3.5"),
        two_sides("a,b,score_a,score_b", "0.9,0.1", "0.4,0.6"),
        two_sides("generator_1,generator_2,preference", 1.1, 1.6),
    ],
)
def test_fractional_wins(text):
    assert pf.BradleyTerry().mle(read(text)).win_probability("Ann", "Bo") == pytest.approx(0.65)


def test_both_bad_is_kept_apart_also_through_a_file():
    data = read(two_sides("model_a,model_b,winner", "tie", "tie (bothbad)", "both_bad", "model_b"))
    for each in (data, read(data.to_table().to_csv(index=False))):
        assert each.ties.tolist() == [True, True, True, False]
        assert each.both_bad.tolist() == [False, True, True, False]


DOUBLES = {"winner": [["A", "B"], ["C", "A"], ["B"]], "loser": [["C", "D"], ["B", "D"], ["D"]]}


@pytest.mark.parametrize(
    "text",
    [
        pd.DataFrame(DOUBLES).to_csv(index=False),
        pd.DataFrame(DOUBLES).to_json(orient="records", lines=True),
        "winner1,winner2,loser1,loser2 / A,B,C,D / C,A,B,D / B,,D,",
        "a1,a2,b1,b2,winner / A,B,C,D,a / B,D,C,A,b / B,,D,,a",
        "team1_player1,team1_player2,team2_player1,team2_player2,team1_score,team2_score"
        " / A,B,C,D,10,4 / B,D,C,A,8,10 / B,,D,,10,0",
        "match,team,player,won / 1,x,A,1 / 1,x,B,1 / 1,y,C,0 / 1,y,D,0 / 2,x,B,0 / 2,x,D,0"
        " / 2,y,C,1 / 2,y,A,1 / 3,x,B,1 / 3,y,D,0",
    ],
)
def test_teams(text):
    assert read(text).to_table()[["winner", "loser"]].to_dict("list") == DOUBLES


def test_a_match_of_three_teams_keeps_its_date():
    rows = [f"g,{team},{team}{n},{ord(team)},2024-05-01" for team in "xyz" for n in (1, 2)]
    data = read(" / ".join(["game,team,player,place,date", *rows]))
    assert (len(data), data.n_items, data.derived, len(data.time)) == (3, 6, True, 3)


def test_line_ups_beside_clubs_and_drivers_in_teams_are_no_teams():
    clubs = "home,away,result,home_player1,home_player2,away_player1 / X,Y,H,a,b,c"
    assert read(clubs).items.tolist() == ["X", "Y"]
    race = "game,team,player,place / 1,x,A,1 / 1,x,B,3 / 1,y,C,2 / 1,y,D,4"
    assert isinstance(read(race), pf.Rankings)


@pytest.mark.parametrize(
    ("heading", "name", "expected"),
    [
        ("model_a,model_b,winner,length_a,length_b", "length", [0.5, -0.5]),
        ("left,right,winner,left_length,right_length", "length", [0.5, -0.5]),
        ("a,b,winner,rest_a,rest_b", "rest", [20, -20]),
    ],
)
def test_a_covariate_of_each_side_goes_with_its_side(heading, name, expected):
    data = read(two_sides(heading, "Ann,30,10", "Bo,30,10"))
    assert covariate_column(data, name).tolist() == expected
    assert covariate_column(pf.Comparisons(data.to_table()), name).tolist() == expected


def test_one_signed_column_is_a_less_b(shared):
    data = pf.read(shared / "cases/answers/length_a_minus_b.csv")
    estimate = pf.BradleyTerry(covariates="length").mle(data)
    assert estimate.parameters().loc["effect[length]", "estimate"] == pytest.approx(1.5, abs=0.15)
    assert estimate.consensus().index[-1] == "verbose"


def test_the_arenas_nested_counts_are_summed_and_saved(tmp_path):
    random = np.random.default_rng(1)

    def battle(row):
        counts = {f"sum_assistant_{side}_tokens": int(random.integers(1, 900)) for side in "ab"}
        counts |= {"bold_count_a": {"**": row % 3, "__": 1}, "bold_count_b": {"**": 1}}
        longer = counts["sum_assistant_a_tokens"] > counts["sum_assistant_b_tokens"]
        winner = "model_a" if longer == (row % 5 > 0) else "model_b"
        return {"model_a": "X", "model_b": "Y", "winner": winner, "conv_metadata": counts}

    data = pf.read(io.StringIO("\n".join(json.dumps(battle(row)) for row in range(200))))
    assert style_names(data) == ["sum_assistant_tokens", "bold_count"]
    assert np.abs(covariate_column(data, "bold_count")[:3]) == pytest.approx([0, 1 / 3, 1 / 2])
    pf.BradleyTerry(covariates="style").fit(data, seed=1).save(tmp_path / "style.fit")
    effects = pf.load(tmp_path / "style.fit").update(data).parameters()
    assert effects.loc["effect[sum_assistant_tokens]", "low"] > 0.7

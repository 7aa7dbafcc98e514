"""Survey exports, and the real files."""

import io

import pandas as pd
import pytest

import preflearn as pf

SURVEYMONKEY = """\
Respondent ID,IP Address,Rank the drinks,,,Rate the shop,,Which have you tried?,,Gender
,,Tea,Coffee,Juice,Price,Staff,Tea,Coffee,Response
11,a,2,3,1,5,5,Tea,,Female
12,b,,,,4,2,,,Male
13,c,1,2,3,3,3,Tea,Coffee,Male
"""
QUALTRICS = """\
StartDate,IPAddress,ResponseId,Q1_1,Q1_2,Q1_4,Q1_4_TEXT,Q2_1,Q2_2,Gender
Start Date,IP Address,Response ID,"Rank - please
all - Tea","Rank - please
all - Coffee","Rank - please
all - Juice",Text,Rate - Price,Rate - Staff,Your gender?
"{""ImportId"":""startDate""}",{},{},{},{},{},{},{},{},{}
2024-05-01 10:00:00,a,11,2,3,1,,5,5,Female
2024-05-01 11:00:00,b,12,,,,,4,2,Male
2024-05-01 12:00:00,c,13,1,2,3,apple,3,3,Male
"""
MICROSOFT = """\
ID,Start time,Email,Name,Which have you tried?,Rank the drinks,Gender,Comments
11,2024-05-01,anonymous,,Tea;,Juice;Tea;Coffee;,Female,"Good, thanks"
12,2024-05-01,anonymous,,Tea;Juice;,,Male,
13,2024-05-01,anonymous,,Coffee;,Tea;Coffee;Juice;,Male,"So, so"
"""
GOOGLE = """\
Timestamp,Drinks [Tea],Drinks [Coffee],Drinks [Juice],Shop [Price],Shop [Staff],Gender
5/21/2024 10:00:00,2nd,3rd,1st,Good,Bad,Female
5/21/2024 11:00:00,,,,Good,Good,Male
5/21/2024 12:00:00,1st,2nd,3rd,Bad,Good,Male
"""
GOOGLE_BY_PLACE = """\
Timestamp,Drinks [First choice],Drinks [Second choice],Drinks [Third choice],Gender
5/21/2024 10:00:00,Juice,Tea,Coffee,Female
5/21/2024 11:00:00,,,,Male
5/21/2024 12:00:00,Tea,Coffee,Juice,Male
"""


def read(text, **options):
    return pf.read(io.StringIO(text), **options)


@pytest.mark.parametrize(
    "text", [SURVEYMONKEY, QUALTRICS, MICROSOFT, GOOGLE, GOOGLE_BY_PLACE], ids=lambda t: t[:24]
)
def test_the_ranking_question_is_found(text):
    data = read(text)
    assert data.to_table()[["Tea", "Coffee", "Juice"]].to_numpy().tolist() == [[2, 3, 1], [1, 2, 3]]
    assert list(data.covariates["Gender"]) == ["Female", "Male"]
    assert list(data.row_numbers) == [1, 3]
    assert "1 empty row" in " ".join(data.notes)
    assert data.anonymous or list(data.assessors) == ["11", "13"]


@pytest.mark.parametrize("text", [SURVEYMONKEY, QUALTRICS], ids=lambda t: t[:24])
def test_a_grid_of_ratings(text):
    data = read(text, kind="ratings", question="rate")
    assert list(data.items) == ["Price", "Staff"]
    assert data.to_matrix().toarray().tolist() == [[5, 5], [4, 2], [3, 3]]


def test_two_ranking_questions():
    text = SURVEYMONKEY.replace("5,5", "1,2").replace("4,2", "2,1").replace("3,3,T", "1,2,T")
    with pytest.raises(pf.DataError, match=r"(?s)question=1.*'Rank the drinks'.*=2.*'Rate"):
        read(text)
    assert read(text, question="DRINKS").n_items == 3
    assert read(text, question=2).n_items == 2
    with pytest.raises(pf.DataError, match="No question matches 'food'"):
        read(text, question="food")


def test_a_rare_single_gap_takes_the_free_rank():
    many = SURVEYMONKEY + "".join(f"{n},x,1,2,3,5,5,,,Male\n" for n in range(100, 200))
    data = read(many + "99,x,3,,1,5,5,,,Male\n")
    assert (data.unranked, list(data.places[-2:])) == ("gaps", [0, 2])
    for text in (SURVEYMONKEY + "99,x,2,,1", many + "99,x,,,1", many + "99,x,2,N/A,1"):
        with pytest.raises(pf.DataError, match="unranked="):
            read(text)


BELOW, UNSEEN = {"unranked": "below"}, {"unranked": "unseen"}


@pytest.mark.parametrize(
    ("name", "options", "items", "assessors"),
    [
        ("rankings/potato_visual.csv", {}, 20, 12),
        ("rankings/apa_1980.csv", BELOW, 5, 15_449),
        ("rankings/dublin_west_2002.csv", BELOW, 9, 29_988),
        ("rankings/nascar_2002.csv", UNSEEN, 87, 36),
        ("rankings/beans.csv", {}, 10, 842),
        ("pairwise/beach_preferences.csv", {}, 15, 60),
        ("pairwise/pudding.csv", {}, 6, 745),
        ("pairwise/llmfao_crowd.csv", {}, 59, 124),
        ("pairwise/chatbot_arena_counts.csv", {}, 129, 1_670_250),
        ("pairwise/international_football.csv.gz", {}, 337, 49_520),
        ("ratings/movielens_small/ratings.csv.gz", {}, 9724, 610),
        ("preflib/00005-00000002.toi", BELOW, 6, 8980),
        ("preflib/old_format/00005-00000002.toi", BELOW, 6, 8980),
        ("preflib/00026-00000001.cat", {}, 16, 365),
        ("preflib/00039-00000001.cat", UNSEEN, 54, 31),
        ("surveys/surveymonkey_star_wars.csv", {}, 6, 836),
        ("surveys/qualtrics_fruits_vegetables.csv", BELOW | {"question": "fruits"}, 7, 26),
        ("surveys/msforms_test_poll.xlsx", {}, 3, 2),
    ],
)
def test_real_files(shared, name, options, items, assessors):
    data = pf.read(shared / "data" / name, **options)
    assert (data.n_items, data.n_assessors) == (items, assessors)


def test_real_outcomes(shared):
    path = shared / "data/pairwise/international_football.csv.gz"
    data, file = pf.read(path), pd.read_csv(path)
    away = file.away_score > file.home_score
    assert list(data.items[data.winners]) == list(file.away_team.where(away, file.home_team))
    assert list(data.first) == list((1 - 2 * away) * ~file.neutral)
    beans = pf.read(shared / "data/rankings/beans.csv").to_table()
    assert list(beans.iloc[0].dropna().sort_values().index)[::2] == ["PM2 Don Rey", "BRT 103-182"]

"""Lists of items, their names and the answers of `ask`, as people and spreadsheets save them."""

import pandas as pd
import pytest

import preflearn as pf
from preflearn.io.answers import Answer, AnswerFile, read_items
from preflearn.io.reading.names import read_names

ITEMS = 'Amélie\n"Good, Bad"\n007\n'
NAMES = '007,Amélie\n7,"Good, Bad"\n'


@pytest.fixture
def saved(tmp_path):
    def saved(text, encoding="utf-8"):
        (tmp_path / "file.csv").write_bytes(text.encode(encoding))
        return tmp_path / "file.csv"

    return saved


@pytest.mark.parametrize(
    "text",
    [
        ITEMS,
        f"Title\n{ITEMS}",
        f"My films\n\ntitle\n{ITEMS}",
        f"# Exported today\n# by hand\ntitle\n{ITEMS}",
        f"sep=,\nitem\n{ITEMS}",
        f"```csv\ntitle\n{ITEMS}```\n",
        "title\rAmélie\rGood, Bad\r007",
        "year;title\n2001;Amélie\n1966;Good, Bad\n;\n1962;007\n",
        'name,\nAmélie,\n"Good, Bad",\n007,\n',
    ],
)
def test_a_list_of_items(saved, text):
    assert read_items(saved(text), None) == ["Amélie", "Good, Bad", "007"]


def test_an_item_that_is_named_like_a_heading(saved):
    assert read_items(saved("Price\n\nName\n\nSize\n"), None) == ["Price", "Name", "Size"]


def test_several_columns_need_a_heading(saved):
    with pytest.raises(pf.DataError, match="several columns"):
        read_items(saved("Up,2009\nHeat,1995\n"), None)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "cp1252", "utf-16"])
@pytest.mark.parametrize(
    "text",
    [
        NAMES,
        f"code,film\n{NAMES}",
        f"Our catalogue\n\nmovieId,title\n{NAMES},\n",
        "id;name\r\n007; Amélie \r\n7;Good, Bad\r\n8;\r\n",
        'movieId,year,title\n007,2001,Amélie\n7,1966,"Good, Bad"\n',
        'year,title,movieId\n2001,Amélie,007\n1966,"Good, Bad",7\n',
        'title,id\nAmélie,007\n"Good, Bad",7\n',
        'item_name,title\n007,Amélie\n7,"Good, Bad"\n',
    ],
)
def test_names(saved, text, encoding):
    names = read_names(saved(text, encoding))
    assert [names.get(item) for item in ("007", "7", "8")] == ["Amélie", "Good, Bad", None]


@pytest.mark.parametrize(
    "text",
    [
        "year,title,code\n2009,Up,2\n1995,Heat,5\n",
        "imdbId,year,film,ref\n70,2009,Up,2\n71,1995,Heat,5\n",
        "row,title,movieId\n1,Up,2\n2,Heat,5\n3,Big,8\n",
        "name,code\nUp,2\nHeat,5\n",
    ],
)
def test_the_column_that_holds_the_items_is_found(saved, text):
    assert read_names(saved(text), items=[1, 2, 3, 5]).items() >= {("2", "Up"), ("5", "Heat")}


def test_names_in_a_workbook(tmp_path):
    pd.DataFrame({"id": [7, 8], "title": ["Up", 1917]}).to_excel(tmp_path / "a.xlsx", index=False)
    assert read_names(tmp_path / "a.xlsx").items() >= {("7", "Up"), ("8", "1917")}


@pytest.mark.parametrize(
    ("text", "message"),
    [("", "empty"), ("id\n1\n2\n", "two columns"), ("id,name\n1,A\n1,B\n", "'1' has two names")],
)
def test_bad_names(saved, text, message):
    with pytest.raises(pf.DataError, match=rf"file\.csv: .*{message}"):
        read_names(saved(text))


@pytest.mark.parametrize(
    "text",
    [
        "winner;loser;tie\r\nAmélie;Good, Bad;FALSE\r\n;;\r\n",
        'Winner, Loser, Tie\n Amélie , "Good, Bad", false\n  \n',
        'tie,loser,winner,\nfalse,"Good, Bad",Ame\u0301lie,\n',
    ],
)
def test_answers_that_were_saved_again(saved, text):
    assert AnswerFile(saved(text)).rows == [Answer("Amélie", "Good, Bad", False)]


@pytest.mark.parametrize(
    "text", ["winner,loser,tie\n,B,false\n", "winner,loser,tie,why\nA,B,false,lost if rewritten\n"]
)
def test_bad_answers(saved, text):
    with pytest.raises(pf.DataError, match=r"two different items|not a file of answers"):
        AnswerFile(saved(text))


def test_answers_whose_items_hold_separators(tmp_path):
    answers = [Answer("a;b|c", "d\te, f", False), Answer("1;2", "3 \"4\" '5'", True)] * 20
    for answer in answers:
        AnswerFile(tmp_path / "a.csv").append(answer)
    assert AnswerFile(tmp_path / "a.csv").rows == answers


def test_names_whose_ids_were_saved_as_floats(tmp_path):
    (tmp_path / "names.csv").write_text("movieId,title\n1.0,Amelie\n2.0,Cars\n")
    names = read_names(str(tmp_path / "names.csv"), None, ["1", "2.0", "2"])
    assert (names["1"], names["2.0"]) == ("Amelie", "Cars")

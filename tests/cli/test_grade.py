from pathlib import Path

import pandas as pd
import pytest

import preflearn as pf


@pytest.fixture
def marks(run):
    table = pf.simulate.peer_marks(24, seed=1).to_table().drop(columns="deserved")
    table.columns = ["grader", "submission", "score"]
    table.to_csv("marks.csv", index=False)
    return table


def column(outcome, name):
    assert outcome.status == 0, outcome.err
    return {row["submission"]: row[name] for row in outcome.json["grades"]}


def staff_marks(run, line):
    return {label: mark for label, mark in column(run(line), "staff_mark").items() if mark}


@pytest.mark.parametrize(
    "content",
    [
        "submission,mark\nstudent 2,61.5\nstudent 3,\n",
        "No;Tutor;Name;Total\n1;Ms B;student 2;61,5\n",
    ],
)
def test_a_file_of_staff_marks(run, marks, content):
    Path("staff.csv").write_text(content)
    assert staff_marks(run, "grade marks.csv --anchors staff.csv --json") == {"student 2": 61.5}


def test_a_first_row_of_marks_is_not_taken_for_headings(run, marks):
    Path("staff.csv").write_text("student 2,61\nstudent 3,70\n")
    assert "should be headings" in run("grade marks.csv --anchors staff.csv").err


def test_exported_grades_can_be_filled_in_and_given_back(run, marks):
    run("grade marks.csv --thresholds Pass=50,Fail=0 --out grades.csv")
    assert "has no marks" in run("grade marks.csv --anchors grades.csv").err
    table = pd.read_csv("grades.csv")
    table.loc[table["submission"] == "student 5", "staff_mark"] = 33
    table.to_csv("grades.csv", index=False)
    assert staff_marks(run, "grade marks.csv --anchors grades.csv --json") == {"student 5": 33}
    assert "destroy" in run("grade marks.csv --anchors grades.csv --out grades.csv").err


@pytest.mark.parametrize(
    ("row", "message"),
    [("nobody,50", "not one of the"), ("student 3,150", "off the scale"), ("student 3,B", "'B'")],
)
def test_a_bad_staff_mark_is_named_by_its_file_and_row(run, marks, row, message):
    Path("staff.csv").write_text(f"submission,mark\nstudent 1,60\nstudent 2,\n{row}\n")
    done = run("grade marks.csv --anchors staff.csv")
    assert done.status == 2
    assert "staff.csv: Row 3" in done.err
    assert message in done.err


def test_saved_grades_are_shown_resumed_and_updated(run, marks):
    marks.iloc[:-4].to_csv("early.csv", index=False)
    marks.iloc[-4:].to_csv("late.csv", index=False)
    line = "grade early.csv --thresholds Pass=60,Fail=0 --seed 1 --out a.fit"
    assert run(f"{line} --max-seconds 0").status == 3
    resumed = run("resume a.fit --json")
    assert resumed.json == run("grade a.fit --json").json == run("fit a.fit --json").json
    whole = run("grade marks.csv --thresholds Pass=60,Fail=0 --json")
    assert column(run("update a.fit late.csv --json"), "mark") == column(whole, "mark")
    assert run("report a.fit a.html").status == 0
    assert "<h1>Grades for 24" in Path("a.html").read_text("utf-8")


def test_classes_and_their_staff_marks(run, marks):
    lower = marks.assign(score=marks["score"] - 20, Task="talk")
    pd.concat([marks.assign(Task="essay"), lower]).to_csv("both.csv", index=False)
    Path("staff.csv").write_text("task,submission,mark\ntalk,student 1,40\n")
    done = run("grade both.csv --by task --anchors staff.csv --json --out a.fit --out a.png")
    table = pd.DataFrame(done.json["grades"])
    assert table.groupby("class").size().to_dict() == {"essay": 24, "talk": 24}
    assert table.dropna(subset="staff_mark")["class"].tolist() == ["talk"]
    alone = column(run("grade marks.csv --json"), "mark")
    assert table[table["class"] == "essay"].set_index("submission")["mark"].to_dict() == alone
    assert "cannot be updated" in run("update a.fit marks.csv").err


def test_a_file_of_marks_and_one_of_rankings_join(run, marks):
    Path("order.csv").write_text("grader,submission,rank\nann,late,1\nann,student 1,2\n")
    assert column(run("grade marks.csv order.csv --scale 0-100 --json"), "mark")["late"] > 50


def test_segments_are_saved_and_resumed(run):
    assert run("fit ranks.csv --by region --seed 1 --max-seconds 0 --out a.fit").status == 3
    whole = run("fit ranks.csv --by region --seed 1 --json").json
    assert run("resume a.fit --json").json == run("fit a.fit --json").json == whole
    assert list(pf.load("a.fit").fits) == ["north", "south"]


def test_classes_that_rank_have_a_figure(run, marks):
    ranks = marks.assign(rank=marks.groupby("grader")["score"].rank("first")).drop(columns="score")
    pd.concat(ranks.assign(task=task) for task in "ab").to_csv("ranks.csv", index=False)
    done = run("grade ranks.csv --grades Pass=75,Fail=25 --by task --out a.png")
    assert done.status == 0, done.err
    assert Path("a.png").stat().st_size

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import preflearn as pf

CASES = Path(__file__).parents[2] / "cases"
THRESHOLDS = "A=80,B=65,C=50,F=0"


@pytest.fixture(scope="module")
def data():
    return pf.simulate.peer_marks(200, lazy=0.1, seed=1)


@pytest.fixture(scope="module")
def truth(data):
    return data.to_table().groupby("item")["deserved"].first()


@pytest.fixture(scope="module")
def grades(data):
    return pf.grade(data, thresholds=THRESHOLDS, seed=1)


def deserved_grades(truth):
    return pd.cut(truth, [-1, 50, 65, 80, 101], right=False, labels=list("FCBA")).astype(str)


def sections():
    table = pd.read_csv(CASES / "marks_two_sections.csv")
    table.columns = ["assessor", "item", "rating"]
    return pf.Ratings(table.assign(section=table["item"].str[:-1]))


def test_98_passes_and_42_fails():
    table = pf.grade(pf.read(CASES / "marks.csv"), "Pass=50,Fail=50", seed=1).table()
    assert list(table.index) == ["Ann", "Bob", "Cy", "Dee", "Eve", "Fay"]
    assert table.loc[["Cy", "Dee"], "grade"].tolist() == ["Pass", "Fail"]
    assert table["probability"].min() > 0.99
    assert table["mark"].to_numpy() == pytest.approx([100, 99, 98, 42, 41, 40], abs=0.3)
    assert table.loc["Bob", "marks"] == "99, 99, 99, 97"


def test_thresholds_follow_the_marks_and_their_chances_are_honest(grades, truth):
    table = grades.table()
    assert table["grade"].tolist() == deserved_grades(table["mark"]).tolist()
    np.testing.assert_allclose(grades.probabilities().sum(axis=1), 1)
    right = table["grade"] == deserved_grades(truth)[table.index]
    assert right.mean() == pytest.approx(table["probability"].mean(), abs=0.08)


def test_the_list_to_check_is_short_and_rich_in_wrong_grades(grades, truth):
    to_check = grades.to_check()
    assert len(to_check) == 20
    assert (to_check["why"] == "Sets the scale").sum() == 3
    wrong = grades.table()["grade"].sort_index() != deserved_grades(truth)
    longer = grades.to_check(80).index
    assert len(longer) == 80
    assert wrong[longer].mean() > 1.5 * wrong.drop(longer).mean()


def test_what_staff_have_marked_is_sure_and_leaves_the_list(data, grades, truth):
    anchors = truth[grades.to_check().index].round()
    again = pf.grade(data, thresholds=THRESHOLDS, anchors=anchors, seed=1)
    marked = again.table().loc[anchors.index]
    assert marked["mark"].tolist() == marked["staff_mark"].tolist() == anchors.tolist()
    assert (marked["probability"] == 1).all()
    assert not again.to_check().index.isin(anchors.index).any()


def test_a_staff_mark_that_may_be_a_slip_is_pointed_out(data, truth):
    anchors = truth.head(20).round()
    assert "no slip" not in pf.grade(data, anchors=anchors).summary()
    anchors["student 1"] /= 10
    assert "staff mark for 'student 1' is far" in pf.grade(data, anchors=anchors).summary()


def test_marks_need_no_grades(grades, data):
    plain = pf.grade(data, seed=1)
    pd.testing.assert_series_equal(plain.table()["mark"], grades.table()["mark"])
    assert plain.summary().startswith("Marks for 200 submissions, 20 of them to check")
    with pytest.raises(ValueError, match="without grades"):
        plain.borderline()


@pytest.mark.parametrize("model", [None, pf.PlackettLuce()])
def test_parts_that_nothing_links_get_no_sure_grades_against_each_other(model):
    result = pf.grade(sections(), "A=25,B=25,C=25,D=25", model, seed=1)
    assert result.table()["probability"].max() < 0.6
    assert "2 parts that share no grader" in result.summary()
    assert set(result.to_check()["why"]) == {"Not linked to the rest"}


def test_a_staff_mark_in_each_part_links_them():
    anchors = {"strong4": 84, "weak4": 24}
    table = pf.grade(sections(), "Pass=50,Fail=50", anchors=anchors, seed=1).table()
    assert table["probability"].min() > 0.99
    assert table.index[table["grade"] == "Pass"].str.startswith("strong").all()


@pytest.mark.parametrize("model", [None, pf.PlackettLuce()])
def test_each_class_has_its_own_quotas(model):
    table = pf.grade(sections(), "A=10,B=90", model, by="section", seed=1).table()
    best = table[table["grade"] == "A"]
    assert best["class"].to_dict() == {"strong9": "strong", "weak9": "weak"}


def test_one_pair_of_students_in_two_assignments_is_no_repeat():
    first = pf.simulate.peer_marks(20, mean=60, seed=1).to_table().assign(task="essay")
    second = first.assign(task="talk", rating=first["rating"] - 30)
    data = pf.Ratings(pd.concat([first, second]))
    result = pf.grade(data, by="task", seed=1)
    means = result.table().groupby("class")["mark"].mean()
    assert means["essay"] - means["talk"] == pytest.approx(30, abs=0.5)
    assert "repeated" not in result.summary()
    with pytest.raises(pf.DataError, match=r"Row 1.*several classes"):
        pf.grade(data, by="task", anchors={"student 1": 50})
    anchors = pd.Series({("talk", "student 1"): 50})
    staff = pf.grade(data, by="task", anchors=anchors, seed=1).table().dropna(subset="staff_mark")
    assert staff["class"].to_dict() == {"student 1": "talk"}


def test_the_scale_of_several_classes_is_that_of_their_own_marks():
    rows = {"assessor": list("uuvv") * 2, "item": list("ABAB") * 2, "task": list("xxxxyyyy")}
    data = pf.Ratings(rows | {"rating": [60, 40, 58, 44, 30, 20, 28, 22]})
    assert "a scale of 0 to 100" in pf.grade(data, by="task").summary()


def test_a_single_mark_is_less_sure_and_no_mark_gives_no_grade(data):
    table = data.to_table()
    extra = table[table["item"] == "student 1"].index[1:]
    result = pf.grade(pf.Ratings(table.drop(extra), [*data.items, "absent"]), "P=80,F=20", seed=1)
    found = result.table()
    widths = found["mark_high"] - found["mark_low"]
    assert widths["student 1"] > 1.3 * widths.median()
    assert found.loc["absent", ["grade", "mark", "rank"]].isna().all()
    assert found["grade"].value_counts().to_dict() == {"P": 160, "F": 40}
    assert result.to_check()["why"].iloc[0] == "No grader"


def test_where_everybody_gives_full_marks_nobody_fails(data):
    table = data.to_table().assign(rating=10).iloc[7:].copy()
    table.loc[7, "rating"] = 9
    result = pf.grade(pf.Ratings(table), "Pass=80,Fail=20", seed=1)
    assert set(result.table()["grade"].drop(table.loc[7, "item"])) == {"Pass"}
    assert "Equal marks get the same grade" in result.summary()


@pytest.mark.parametrize("by", [None, "section"])
def test_grades_are_saved_and_resumed(by, tmp_path):
    with pytest.raises(pf.NotConverged) as stop:
        pf.grade(sections(), "A=50,B=50", by=by, seed=1, max_seconds=0)
    pf.grade(stop.value.fit, "A=50,B=50", sure=0.9).save(tmp_path / "a.fit")
    resumed = pf.load(tmp_path / "a.fit").resume(max_seconds=60)
    resumed.save(tmp_path / "a.fit")
    loaded = pf.load(tmp_path / "a.fit")
    whole = pf.grade(sections(), "A=50,B=50", by=by, sure=0.9, seed=1)
    pd.testing.assert_frame_equal(loaded.table(), whole.table())
    assert loaded.summary() == whole.summary()
    assert set(pf.grade(loaded, thresholds="P=50,F=0").table()["grade"]) == {"P", "F"}


def test_the_page_and_the_exports_keep_labels_as_text(tmp_path):
    table = pf.simulate.peer_marks(12, seed=1).to_table().replace("student 1", "=<b>1</b>")
    result = pf.grade(pf.Ratings(table), thresholds={"<i>": 70, "F": 0}, seed=1)
    for name in ("a.json", "a.csv", "a.xlsx"):
        result.export(tmp_path / name)
    result.report(tmp_path / "a.html")
    page = (tmp_path / "a.html").read_text("utf-8")
    assert "=&lt;b&gt;1&lt;/b&gt;" in page
    assert "<b>1</b>" not in page
    assert result.table()["marks"].iloc[0] in page
    assert "'=<b>1</b>" in (tmp_path / "a.csv").read_text("utf-8")
    rows = json.loads((tmp_path / "a.json").read_text("utf-8"))["grades"]
    assert [row["mark"] for row in rows] == result.table()["mark"].tolist()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"thresholds": "A=80,B=50"}, "below 50 would have no grade"),
        ({"thresholds": "A=800,F=0"}, "none reaches 800"),
        ({"thresholds": "A=50,B=50,F=0"}, "Two grades start at 50"),
        ({"thresholds": "A=80%,F=0%"}, "not percentages"),
        ({"thresholds": {"A": "high", "F": 0}}, "no number"),
        ({"grades": "A=80,B=65,F=0"}, "give them as thresholds"),
        ({"grades": "A=50,B=50", "thresholds": "A=50,F=0"}, "not both"),
        ({"anchors": {"student 1": 3}}, "as it stands"),
    ],
)
def test_bad_options(grades, options, message):
    with pytest.raises(ValueError, match=message):
        pf.grade(grades, **options)


def test_rankings_have_no_marks(data):
    with pytest.raises(ValueError, match="an order and no marks"):
        pf.grade(data.to_rankings(), thresholds=THRESHOLDS)
    with pytest.raises(ValueError, match="only an order"):
        pf.grade(data.to_rankings(), "A=50,B=50", anchors={"student 1": 3})

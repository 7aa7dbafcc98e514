import io

import pytest

import preflearn as pf

TOTALS = {("ann", "s1"): 7, ("ann", "s2"): 9, ("bo", "s1"): 4, ("bo", "s2"): 8}
WIDE = "ann,s1,3,4\nann,s2,4,5\nbo,s1,1,3\nbo,s2,4,4\n"
LONG = "".join(
    f"{grader},{work},idea,{idea}\n{grader},{work},style,{style}\n"
    for grader, work, idea, style in (row.split(",") for row in WIDE.split())
)


def read(text, **options):
    return pf.read(io.StringIO(text), **options)


def marks(data):
    return data.to_table().set_index(["assessor", "item"])["rating"].to_dict()


@pytest.mark.parametrize(
    "headings",
    [
        "assessor_id,file_name,score",
        "Assessor,Assessee,Total Score (10)",
        "Reviewer,Author,Points",
        "marker,student,Mark out of 10",
        "student,submission,total",
    ],
)
def test_headings(headings):
    rows = "".join(f"{grader},{work},{mark}\n" for (grader, work), mark in TOTALS.items())
    assert marks(read(f"{headings}\n{rows}")) == TOTALS


def test_a_total_wins_over_its_criteria():
    rows = "ann,s1,7,1,1\nann,s2,9,1,2\nbo,s1,4,2,1\nbo,s2,8,2,2\n"
    assert marks(read(f"assessor_id,file_name,score,item1,item2\n{rows}")) == TOTALS


def test_criteria_are_added_up():
    assert marks(read(f"grader,submission,criterion_1,criterion_2\n{WIDE}")) == TOTALS
    assert marks(read(f"grader,submission,criterion,score\n{LONG}")) == TOTALS
    named = f"grader,submission,Idea,Style\n{WIDE}"
    with pytest.raises(pf.DataError, match="add them up"):
        read(named)
    assert marks(read(named, columns="Idea,Style")) == TOTALS


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (f"grader,submission,q1,q2\n{WIDE}cy,s1,3,\n", "Row 5, column 'q2': this criterion"),
        (f"grader,submission,criterion,score\n{LONG}cy,s1,idea,3\n", "Row 9.*1 of the 2 criteria"),
    ],
)
def test_a_rubric_with_a_gap_is_never_a_low_mark(text, message):
    with pytest.raises(pf.DataError, match=message):
        read(text)
    assert marks(read(text, skip_invalid=True)) == TOTALS


def test_a_review_that_was_not_done_is_left_out_and_its_submission_stays():
    data = read(f"grader,submission,q1,q2\ncy,s3,,\n{WIDE}")
    assert marks(data) == TOTALS
    assert "s3" in data.items
    assert data.row_numbers.tolist() == [2, 3, 4, 5]


def test_the_reviewer_of_a_book_rates_the_book():
    data = read("reviewer,author,title,rating\nu,Le Guin,A,5\nu,Le Guin,B,3\nv,Le Guin,A,4\n")
    assert list(data.items) == ["A", "B"]

"""Files whose roles show in their labels, or in a part of a heading."""

import io

import pytest

import preflearn as pf
from preflearn.io.reading.gist import first_answer, outcome


def read(text, **options):
    return pf.read(io.StringIO(text.replace(" / ", "\n")), **options)


def refusal(text, **options):
    with pytest.raises(pf.DataError) as caught:
        read(text, **options)
    return caught.value


def offers(text, **options):
    return [remedy.options for remedy in refusal(text, **options).remedies]


def qualtrics(question):
    titles = ",".join(f'"{question} - {item}"' for item in "ABC")
    return f"ResponseId,Q1_1,Q1_2,Q1_3 / Response ID,{titles} / r,1,2,3 / s,1,3,2"


def test_a_later_line_of_a_question_says_which_way_is_better():
    data = read(qualtrics("Part two\n\nRank these, where 1 = worst."))
    assert first_answer(data) == "Row 1 prefers 'C' to 'B' to 'A'."


def test_numbers_of_votes_are_not_taken_for_ranks():
    text = qualtrics("Order these. Each gets that number of votes.")
    assert offers(text) == [{"better": "higher"}, {"better": "lower"}]


def test_numbered_data_sets_are_tasks():
    data = read(",A,B,C / Dataset1,0.9,0.8,0.7 / Dataset2,0.7,0.5,0.6 / Dataset3,0.8,0.9,0.4")
    assert outcome(data) == "3 items, 3 people, 'A' first"


def test_row_numbers_are_no_counts():
    rows = " / ".join(f"{number},A,B" for number in range(1, 7))
    assert read(f"N,winner,loser / {rows}").counts.sum() == 6
    assert read("N,winner,loser / 1,A,B / 2,B,A").counts.sum() == 3


def test_the_first_answer_among_counts_is_the_majority():
    data = read("song1,song2,votes1,votes2 / A,B,2,9 / B,C,20,1")
    assert first_answer(data) == "Row 1 prefers 'B' to 'A'."


def test_numbered_judges_are_no_items():
    error = refusal(
        "annotator1,annotator2,annotator3 / " + " / ".join(["2,2,1", "1,1,1", "2,1,2"] * 2)
    )
    assert "seem to be judges" in str(error)
    assert not error.remedies


def test_a_judge_marks_participants_by_a_rubric():
    data = read("judge,participant,q1,q2 / j,Ann,4,7 / j,Bo,2,3 / k,Ann,5,5")
    assert list(data.items) == ["Ann", "Bo"]
    assert data.values.tolist() == [11, 5, 10]


def test_whoever_ranks_starts_at_the_top():
    text = "meal,ranking,tasting / " + " / ".join(
        f"{meal},{rank},{tasting}"
        for tasting, meals in enumerate(["abcdef", "bdacgf"], 1)
        for rank, meal in enumerate(meals, 1)
    )
    assert {offer["columns"] for offer in offers(text)} == {"assessor=tasting,item=meal"}


def test_a_round_is_no_item_and_points_are_no_clicks():
    text = (
        "Tune URI,Voter ID,Points Given,Round ID / "
        "x,u,2,r / y,u,0,r / z,u,1,s / x,v,1,r / y,v,1,r / z,v,3,s"
    )
    assert offers(text) == [{"columns": "item=Tune URI,rating=Points Given"}]


def test_headings_that_end_alike_are_one_ranking():
    drivers = ["Ann", "Bo", "Cy", "Di"]
    head = ",".join(f"{name} {what}" for what in ("Finish", "Laps") for name in drivers)
    rows = ["1,2,3,-1,9,9,8,-1", "2,1,3,-1,7,7,7,-1", "1,3,-1,2,9,8,-1,9", "1,2,3,-1,6,6,6,-1"]
    text = f"Race,{head} / " + " / ".join(f"R{at},{row}" for at, row in enumerate(rows))
    assert {offer["missing"] for offer in offers(text)} == {"-1"}
    data = read(text, missing="-1", unranked="unseen")
    assert outcome(data) == "4 items, 4 people, 'Ann Finish' first"


def test_runners_go_by_both_names_and_not_by_team():
    data = read("Position,Surname,Name,Team,Race / 1,Lee,Ann,,Oslo / 2,Lee,Bo,Owls,Oslo")
    assert first_answer(data) == "The first ranking prefers 'Ann Lee' to 'Bo Lee'."


def test_places_that_say_what_they_are_worth():
    data = read("1st place vote (2 points),2nd place vote (1 point) / A,B / B,A / A,B")
    assert outcome(data) == "2 items, 3 people, 'A' first"


def test_best_choice_and_worst_choice():
    data = read("id,ques,alt,best_choice,worst_choice / 1,1,tea,0,1 / 1,1,ale,1,0 / 1,1,gin,0,0")
    assert first_answer(data) == "The first task prefers 'ale' to 'gin' to 'tea'."


def test_scores_of_systems_between_tabs_and_spaces():
    text = "system avg_score seg_id / A\t-1.5 1 / A\t-0.5 2 / B\t-2.5 1 / B\t-3.5 2"
    assert offers(text) == [{"columns": "rating=avg_score"}]
    assert outcome(read(text, columns="rating=avg_score")) == "2 items, 2 people, 'A' first"


def test_participants_are_no_items_beside_a_stimulus():
    rows = "j,p,hum,4 / j,p,hiss,2 / k,q,hum,5 / k,q,hiss,1"
    assert list(read(f"rater,participant,stimulus,rating / {rows}").items) == ["hum", "hiss"]

from pathlib import Path

import pandas as pd


def test_recommendations_leave_out_what_was_seen_and_can_be_named(run):
    Path("names.csv").write_text("id,title\nA,Apple\nC,Cherry\n")
    done = run("recommend clicks.csv --model factorization --top 3 --names names.csv --json")
    rows = [(row["assessor"], row["name"]) for row in done.json["recommendations"]]
    assert rows == [("u", "Cherry"), ("v", "Apple")]


def test_newcomers_are_served_from_a_saved_fit(run):
    run("fit clicks.csv --model matrix-factorization --out a.fit")
    Path("new.csv").write_text("user,item\nx,A\nx,C\n")
    run("recommend a.fit --new new.csv --out lists.csv")
    assert pd.read_csv("lists.csv")[["assessor", "item"]].to_numpy().tolist() == [["x", "B"]]


def test_grading_reads_an_empty_cell_as_unseen(run):
    done = run("grade top.csv --grades Pass=67,Fail=33 --seed 1 --json --out a.fit")
    assert "(subsets)" in done.json["data"]
    assert [row["grade"] for row in done.json["grades"]] == ["Pass", "Pass", "Fail", None]
    regraded = run("grade a.fit --grades Pass=33,Fail=67 --json").json
    assert [row["grade"] for row in regraded["grades"]] == ["Pass", "Fail", "Fail", None]

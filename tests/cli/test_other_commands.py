import re
from pathlib import Path

import pandas as pd
import pytest

import preflearn as pf


def test_recommendations_leave_out_what_was_seen_and_can_be_named(run):
    Path("names.csv").write_text("id,title\nA,Apple\nC,Cherry\n")
    done = run("recommend clicks.csv --model factorization --top 3 --names names.csv --json")
    rows = [(row["assessor"], row["name"]) for row in done.json["recommendations"]]
    assert rows == [("u", "Cherry"), ("v", "Apple")]


@pytest.mark.parametrize(
    "line",
    ["clicks.csv --model factorization", "top.csv --unranked below --model mallows --seed 1"],
)
def test_names_reach_the_report(run, line):
    names = "year,title,code\n1,Apple,A\n2,<Bean>,B\n3,Cherry,C\n4,Cherry,D\n"
    Path("names.csv").write_text(names)
    assert run(f"recommend {line} --names names.csv --report a.html").status == 0
    page = Path("a.html").read_text()
    assert "&lt;Bean&gt;" in page
    assert ("Cherry [D]" in page) == ("top" in line)
    assert "Cherry" in page.partition('id="people"')[2].partition("</section>")[0]
    assert not re.search(r">[A-D]( \(\d+%\).*?)?<", page)


def test_items_with_no_name_are_reported(run):
    Path("names.csv").write_text("id;title\nA;Apple\n")
    done = run("recommend clicks.csv --model factorization --names names.csv")
    assert "names.csv has no name for 'C'" in done.err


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


def test_each_assessor_of_pairs_gets_her_own_favourite(run):
    rows = run("recommend pairs.csv -m 1 --seed 1 --json").json["recommendations"]
    assert rows == [
        {"assessor": "u", "item": "A", "probability": 1.0},
        {"assessor": "v", "item": "C", "probability": 1.0},
    ]
    only = run("recommend pairs.csv --assessor v --json").json["recommendations"]
    assert {row["assessor"] for row in only} == {"v"}
    assert "no assessor 'x'" in run("recommend pairs.csv --assessor x").err


def test_the_number_of_clusters_is_chosen_under_a_cap(run):
    Path("two.csv").write_text(
        "A,B,C,D\n" + "1,2,3,4\n" * 12 + "4,3,2,1\n" * 8 + "2,1,3,4\n4,3,1,2\n"
    )
    content = run("fit two.csv --clusters auto --max-clusters 2 --seed 1 --json -o a.png").json
    assert [row["clusters"] for row in content["cluster_counts"]] == [1, 2]
    assert [row["favourites"] for row in content["clusters"]] == ["A > B > C", "D > C > B"]
    assert {row["item"] for row in content["cluster_differences"]} == {"A", "D"}


def test_compare_ranks_the_named_models_and_a_baseline(run):
    done = run("compare ranks.csv --model mallows:distance=kendall --folds 2 --seed 1 --json")
    assert [row["model"] for row in done.json["models"]] == ["mallows:distance=kendall", "Baseline"]


@pytest.mark.parametrize(
    ("options", "unranked", "described"),
    [
        ("", None, "by 60 assessors (complete)"),
        ("--clusters 2 --subset 3", "unseen", "by 60 assessors (subsets)"),
        ("--top-k 2 --distance kendall", "below", "by 60 assessors (top-k)"),
        ("--pairs 3 --mistakes 0.1", None, "180 comparisons of 4 items by 60"),
        ("ratings --per-assessor 2", None, "120 ratings of 4 items"),
        ("clicks", None, "clicks of 4 items"),
        ("plackett-luce --top-k 2", "below", "(top-k)"),
        ("thurstone --pairs 2", None, "120 comparisons"),
        ("bradley-terry", None, "600 comparisons of 4 items"),
        ("hierarchical-bradley-terry --pairs 2", None, "120 comparisons of 4 items by 60"),
    ],
)
def test_simulated_data_can_be_read_back(run, options, unranked, described):
    line = f"simulate {options} --assessors 60 --items tea,007,milk,water --seed 1"
    run(f"{line} --out s.csv")
    data = pf.read("s.csv", unranked=unranked)
    assert described in data.describe()
    assert set(data.items) == {"tea", "007", "milk", "water"}
    assert run(line).out == Path("s.csv").read_text()


def test_the_true_order_of_a_simulation_is_that_of_the_names(run):
    run("simulate --items C,A,B --seed 1 --out s.csv")
    assert [row["item"] for row in run("fit s.csv --json").json["consensus"]] == ["C", "A", "B"]


@pytest.mark.parametrize(
    ("flags", "words"),
    [("--report a.pdf", "end its name in .html"), ("--set alpha={[1]:2}", "alpha must be")],
)
def test_a_flag_that_cannot_be_meant_is_refused(run, flags, words):
    done = run(f"fit ranks.csv {flags}")
    assert (done.status, words in done.err) == (2, True)
    assert not Path("a.pdf").exists()

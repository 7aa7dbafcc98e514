from pathlib import Path

import pytest

import preflearn as pf


def test_an_update_is_the_fit_of_both_files(run):
    Path("more.csv").write_text("winner,loser,count\nB,A,20\nC,A,1\n")
    run("fit games.csv --seed 1 --out a.fit")
    before = Path("a.fit").read_bytes()
    elsewhere = run("update a.fit more.csv --out b.fit --json")
    assert Path("a.fit").read_bytes() == before
    assert (
        elsewhere.json["consensus"]
        == run("fit games.csv more.csv --seed 1 --json").json["consensus"]
    )
    assert run("update a.fit more.csv games.csv").status == 0
    assert pf.load("a.fit").data.size == 8 + 21 + 8


def test_an_empty_cell_means_what_it_did_before(run):
    Path("more.csv").write_text("id,A,B,C,D\nx,,,1,2\n")
    Path("whole.csv").write_text("id,A,B,C,D\ny,4,3,1,2\n")
    run("fit top.csv --unranked below --model plackett-luce --seed 1 --out a.fit")
    assert run("update a.fit whole.csv").status == run("update a.fit more.csv").status == 0
    assert [part.unranked for part in pf.load("a.fit").data.parts] == ["below", None, "below"]


def test_a_factorization_gains_assessors(run):
    Path("more.csv").write_text("user,item\nnew,A\n")
    run("fit clicks.csv --factors 2 --seed 1 --out a.fit")
    assert "--min-ess has no meaning" in run("update a.fit more.csv --min-ess 50").err
    before = Path("a.fit").read_bytes()
    assert run("update a.fit more.csv --out ranks.png").status == 2
    assert Path("a.fit").read_bytes() == before
    assert run("update a.fit more.csv").status == 0
    assert set(pf.load("a.fit").recommend(2, ["new"])["item"]) == {"B", "C"}


def test_a_stopped_update_keeps_the_new_data_and_can_be_resumed(run):
    run("fit games.csv --seed 1 --out a.fit")
    assert run("update a.fit games.csv --max-seconds 0").status == 3
    assert run("resume a.fit").status == 0
    assert pf.load("a.fit").data.size == 16


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("a.fit", "Name the new data"),
        ("a.fit missing.csv", "missing.csv"),
        ("a.fit games.csv bad.csv", "bad.csv: Row 2"),
        ("a.fit ranks.csv", "the new batch is Rankings"),
        ("games.csv a.fit", "The fit comes first"),
        ("a.fit games.csv --out games.csv", "destroy the input"),
        ("a.fit games.csv --report nowhere/a.html", "no folder"),
        ("a.fit games.csv --min-ess -1", "min_ess"),
        ("a.fit games.csv --scheduler nowhere", "address is like"),
        ("estimate.fit games.csv", "cannot be updated"),
    ],
)
def test_bad_input_leaves_every_file_untouched(run, line, message):
    Path("bad.csv").write_text("winner,loser\nA,B\nA,A\n")
    run("fit games.csv --seed 1 --out a.fit")
    run("fit games.csv --mle --out estimate.fit")
    before = {path: path.read_bytes() for path in Path().iterdir()}
    outcome = run(f"update {line}")
    assert (outcome.status, outcome.out) == (2, "")
    assert message in outcome.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before

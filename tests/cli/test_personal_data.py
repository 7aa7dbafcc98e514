"""What leaves the command: saved fits, reports and exports."""

import re
import shutil
import zipfile
from pathlib import Path

import pytest

import preflearn as pf

CASES = Path(__file__).parents[1] / "cases"


def everything_in(path):
    if not zipfile.is_zipfile(path):
        return Path(path).read_text(encoding="utf-8")
    with zipfile.ZipFile(path) as archive:
        return "".join(archive.read(name).decode(errors="replace") for name in archive.namelist())


def columns_of(path):
    return [set(part.further_columns) for part in pf.load(path).data.parts]


@pytest.mark.parametrize("name", ["qualtrics_pii.csv", "monkey_contact.csv"])
@pytest.mark.parametrize("flags", ["--model plackett-luce", "--model borda"])
def test_a_saved_fit_holds_no_column_that_it_did_not_use(run, name, flags):
    shutil.copy(CASES / name, name)
    assert run(f"fit {name} {flags} --seed 1 --out a.fit").status == 0
    assert columns_of("a.fit") == [set()]
    assert not re.search(r"example\.org|555-01|High St|awful|192\.0|Doe", everything_in("a.fit"))


def test_a_report_shows_rows_unless_it_is_asked_for_people(run):
    shutil.copy(CASES / "gforms_email.csv", "form.csv")
    run("fit form.csv --model plackett-luce --seed 1 --report a.html --out a.fit")
    assert "example.org" not in everything_in("a.html")
    assert "<td>Row 1</td><td>Plums</td>" in everything_in("a.html")
    run("report a.fit b.html --people")
    assert "<td>person0@example.org</td><td>Plums</td>" in everything_in("b.html")


def test_notes_name_nobody_in_any_output(run):
    rows = ["bo@x,A,B", "ann@x,A,B", "ann@x,B,C", "ann@x,C,A", "Ann@x,A,C"]
    Path("cycle.csv").write_text("\n".join(["assessor,winner,loser", *rows]))
    outputs = ["a.html", "a.json", "a.xlsx", "a.csv", "a.svg"]
    flags = " ".join(f"--out {name}" for name in outputs)
    done = run(f"fit cycle.csv --model mallows --seed 1 --json {flags} --out a.fit")
    assert "@x" not in done.out + done.err + "".join(map(everything_in, outputs))
    assert any("[Row 2] prefers" in note for note in done.json["notes"])
    assert "'ann@x' prefers" in run("fit a.fit --json --people").out


def test_recommendations_and_grades_keep_their_labels(run):
    run("recommend clicks.csv --model factorization --report a.html")
    assert "<td>u</td>" in everything_in("a.html")
    run("grade top.csv --grades Pass=50,Fail=50 --seed 1 --report b.html")
    assert "<td>u</td>" in everything_in("b.html")


def test_kept_columns_last_through_resuming_and_updating(run):
    head = "id,A,B,C,Region,Phone,Timestamp\n"
    Path("one.csv").write_text(
        head + "u,1,2,3,north,555-1,2026-03-01\nv,2,1,3,south,555-2,2026-03-02"
    )
    Path("two.csv").write_text(
        head + "w,1,3,2,north,555-3,2026-03-09\nx,1,2,3,east,555-4,2026-03-09"
    )
    run("fit one.csv --model plackett-luce --seed 1 --keep region,Timestamp --out a.fit")
    assert run("resume a.fit").status == run("update a.fit two.csv").status == 0
    assert columns_of("a.fit") == [{"Region", "time"}] * 2
    refused = run("resume a.fit --keep Phone")
    assert refused.status == 2
    assert "only the columns that it used" in refused.err


def test_the_column_of_clustered_errors_is_stored(run):
    rows = [f"{pair},p{i % 3},secret" for i, pair in enumerate(["A,B", "B,A", "A,B", "A,B"] * 3)]
    Path("votes.csv").write_text("\n".join(["winner,loser,prompt,remark", *rows]))
    assert run("fit votes.csv --mle --errors-by prompt --out a.fit").status == 0
    assert columns_of("a.fit") == [{"prompt"}]


@pytest.mark.parametrize(
    ("flags", "words"),
    [("--keep Regoin --out a.fit", "Did you mean 'Region'"), ("--keep Region", "Add --out")],
)
def test_a_mistaken_keep_is_refused_before_the_fit(run, monkeypatch, flags, words):
    monkeypatch.setattr(pf.Fit, "sample", None)
    done = run(f"fit ranks.csv {flags}")
    assert (done.status, words in done.err) == (2, True)

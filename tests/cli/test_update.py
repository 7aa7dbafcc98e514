import io
import shutil
import sys
from pathlib import Path

import pytest
from saved.make import FOLDER

import preflearn as pf
from preflearn.files import locked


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
    assert run("update a.fit more.csv games.csv --again").status == 0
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
    assert run("update a.fit games.csv --again --max-seconds 0").status == 3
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
        ("a.fit games.csv --again --min-ess -1", "min_ess"),
        ("a.fit games.csv --again --scheduler nowhere", "address is like"),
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


def size_of(path):
    return pf.load(path).data.size


@pytest.fixture
def league(run):
    """a.fit, of 8 games, and two more batches. Gives the content of the fit."""
    Path("one.csv").write_text("winner,loser\nB,A\nC,A\nA,C\n")
    Path("two.csv").write_text("winner,loser\nC,B\nB,C\n")
    run("fit games.csv --seed 1 --out a.fit")
    return Path("a.fit").read_bytes()


@pytest.mark.parametrize(
    "files", ["games.csv", "copy.csv", "-", "one.csv one.csv", "one.csv ./one.csv"]
)
def test_a_batch_goes_in_once_unless_it_is_meant_again(run, league, monkeypatch, files):
    copy = b"loser,winner,count\r\nA,B,2\r\nB,A,6\r\n"
    Path("copy.csv").write_bytes(copy)
    for flags, status in [("", 2), ("--again", 0)]:
        assert Path("a.fit").read_bytes() == league
        monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(copy)))
        done = run(f"update a.fit {files} {flags}")
        assert done.status == status
        assert ("--again" in done.err) == (status == 2)
    assert size_of("a.fit") == (14 if "one" in files else 16)


def test_one_file_twice_is_not_fitted(run):
    assert "--again" in run("fit games.csv games.csv").err
    assert "16 comparisons" in run("fit games.csv games.csv --again --mle").out


def test_a_fit_of_the_first_release_knows_its_rows(run):
    shutil.copy(FOLDER / "0.1.0" / "plackett-luce.fit", "old.fit")
    (part,) = pf.load("old.fit").data.parts
    part.to_table().to_csv("old.csv", index=False)
    assert "already has rows of old.csv" in run("update old.fit old.csv").err


def test_the_same_result_on_another_day_is_new_though_the_dates_are_not_stored(run):
    for day in (1, 8):
        Path(f"{day}.csv").write_text(f"winner,loser,date\nA,B,2026-03-0{day}\nB,A,2026-03-0{day}")
    run("fit 1.csv --seed 1 --out a.fit")
    assert [run("update a.fit 8.csv").status for _ in range(2)] == [0, 2]


def test_a_rerun_after_the_time_limit_says_to_resume(run, league):
    assert run("update a.fit one.csv --max-seconds 0").status == 3
    again = run("update a.fit one.csv")
    assert (again.status, size_of("a.fit")) == (2, 11)
    assert "preflearn resume a.fit" in again.err


def test_commands_that_write_one_fit_take_turns(league, start):
    Path("link.fit").symlink_to("a.fit")
    lines = ["update a.fit one.csv", "update link.fit two.csv --out a.fit", "resume link.fit"]
    with locked("a.fit", pytest.fail):
        commands = [start(line) for line in lines]
        assert all("Waiting" in command.stderr.readline() for command in commands)
    for command in commands:
        command.communicate()
    assert [command.returncode for command in commands] == [0, 0, 0]
    assert size_of("a.fit") == 8 + 3 + 2
    assert Path("link.fit").is_symlink()
    assert not list(Path().glob(".*"))


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
@pytest.mark.parametrize("during", ["inference.run.Run.check", "cli.delivery.Delivery.print"])
def test_an_interrupted_update_leaves_the_fit_as_it_was(run, league, signal_at, name, during):
    signal_at(f"preflearn.{during}", name)
    done = run("update a.fit one.csv")
    assert (done.status, "a.fit is as it was" in done.err) == (130, True)
    assert Path("a.fit").read_bytes() == league


def test_a_signal_that_comes_too_late_does_not_undo_the_status(run, league, signal_at):
    signal_at("preflearn.io.archive.write_archive", "SIGTERM")
    assert (run("update a.fit one.csv").status, size_of("a.fit")) == (0, 11)


@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_an_update_that_cannot_print_leaves_the_fit_as_it_was(league, start):
    with open("/dev/full", "w") as full:
        command = start("update a.fit one.csv", stdout=full)
    remarks = command.communicate()[1]
    assert command.returncode == 2
    assert "standard output: No space" in remarks
    assert Path("a.fit").read_bytes() == league


def test_a_batch_of_weighted_data_is_weighted_without_a_question(run):
    Path("first.csv").write_text("ranking,wt\nA>B>C,1.5\nA>C>B,0.5\n")
    Path("whole.csv").write_text("ranking,wt\nC>B>A,2\nC>A>B,2\n")
    Path("none.csv").write_text("ranking\nB>A>C\n")
    assert "only whole numbers" in run("fit whole.csv").err
    assert "effective_people" not in run("fit whole.csv --weights none --json").json
    run("fit first.csv --seed 1 --out a.fit")
    assert "some do not" in run("update a.fit none.csv").err
    assert run("update a.fit whole.csv --json").json["effective_people"] == pytest.approx(36 / 10.5)

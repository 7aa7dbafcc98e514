"""Closed pipes, signals, kills and full disks cost no work and hide no failure."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

import preflearn as pf
from preflearn import deadline
from preflearn.inference import checkpoints, convergence

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs POSIX signals")

STOPPED = "fit games.csv --max-seconds 0 --out a.fit --out a.csv"
# The chains then never pass a check, and a checkpoint is due at once.
NEVER_CONVERGING = """
from preflearn.inference import checkpoints, convergence
checkpoints.FIRST_SECONDS = 0
convergence.Convergence.converged = False
"""
SAMPLING = "preflearn.inference.dispatch.Dispatcher.finish_round"
needs_full_disk = pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")


@pytest.fixture(params=["closed pipe", "terminal that hung up"])
def unread(request):
    reader, writer = os.pipe() if request.param == "closed pipe" else os.openpty()
    os.close(reader)
    yield writer
    os.close(writer)


def test_an_unread_output_costs_neither_the_warning_nor_the_status(start, unread):
    command = start(STOPPED, stdout=unread)
    remarks = command.communicate()[1]
    assert command.returncode == 3
    assert "Not converged" in remarks
    assert "Error" not in remarks


def test_unread_remarks_cost_no_files(start, unread):
    assert start(STOPPED, stdout=unread, stderr=unread).wait() == 3
    assert Path("a.csv").exists()
    assert not pf.load("a.fit").converged


def test_an_unread_error_keeps_its_status(start, unread):
    assert start("fit --no-such-flag", stderr=unread).wait() == 2
    assert start("--help", stdout=unread).wait() == 0


def test_closed_descriptors_cost_no_files(start):
    assert start(STOPPED, preexec_fn=lambda: os.closerange(0, 3)).wait() == 3
    assert Path("a.csv").read_text().startswith("item,")


@needs_full_disk
def test_a_full_disk_is_an_error_that_names_the_file(run, monkeypatch):
    Path("full.xlsx").symlink_to("/dev/full")
    done = run("fit games.csv --mle --out full.xlsx")
    assert (done.status, "full.xlsx: No space left" in done.err) == (2, True)
    with open("/dev/full", "w") as full, monkeypatch.context() as patch:
        patch.setattr(sys, "stdout", full)
        done = run("simulate bradley-terry")
    assert (done.status, "standard output: No space left" in done.err) == (2, True)


@pytest.mark.parametrize("path", ["shut/new.csv", "shut/old.fit", "link.fit"])
def test_a_folder_that_cannot_be_written_is_refused_before_the_fit(run, monkeypatch, path):
    Path("shut").mkdir()
    Path("shut/old.fit").touch()
    Path("link.fit").symlink_to("shut/old.fit")
    # A folder's mode would not stop the superuser.
    monkeypatch.setattr(os, "access", lambda path, mode: Path(path).name != "shut")
    monkeypatch.setattr(pf.Fit, "sample", None)
    done = run(f"fit games.csv --out {path}")
    assert (done.status, "permission denied in the folder" in done.err) == (2, True)


@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
@pytest.mark.parametrize("again", ["inference.run.Run.stop", "io.archive.write_archive"])
def test_a_fit_is_saved_on_a_signal_and_on_a_second_one(run, signal_at, name, again):
    signal_at(SAMPLING, name)
    signal_at(f"preflearn.{again}", name)
    done = run("fit games.csv --seed 1 --out a.fit")
    assert (done.status, "interrupted" in done.err) == (3, True)
    assert run("resume a.fit").status == 0


@pytest.mark.parametrize("place", ["chain._do_slice", "run.Run.plan"])
def test_a_signal_as_a_kernel_returns_costs_no_work(run, monkeypatch, place):
    def as_numba_reports_it(*_):
        raise SystemError("returned a result with an exception set") from KeyboardInterrupt()

    monkeypatch.setattr(convergence.Convergence, "converged", False)
    monkeypatch.setattr(f"preflearn.inference.{place}", as_numba_reports_it)
    done = run("fit games.csv --seed 1 --out a.fit")
    assert (done.status, "interrupted" in done.err) == (3, True)
    assert Path("a.fit").exists()


def test_a_signal_within_a_checkpoint_costs_no_work(run, signal_at, monkeypatch):
    monkeypatch.setattr(checkpoints, "FIRST_SECONDS", 0)
    signal_at("zipfile._ZipWriteFile.close", "SIGTERM")
    done = run("fit games.csv --seed 1 --out a.fit")
    assert (done.status, "interrupted" in done.err) == (3, True)
    assert run("resume a.fit").status == 0


def test_a_first_signal_while_saving_waits_for_the_file(run, signal_at):
    signal_at("preflearn.io.archive.write_archive", "SIGINT")
    assert run("fit games.csv --seed 1 --out a.fit").status == 130
    assert pf.load("a.fit").converged


def test_under_nohup_a_closed_terminal_changes_nothing(run, signal_at):
    signal_at(SAMPLING, "SIGHUP")
    signal.signal(signal.SIGHUP, signal.SIG_IGN)
    assert run("fit games.csv --seed 1").status == 0


def stopped_at(path, command, number):
    """The exit status, after a signal that is sent once `path` is there."""
    while not Path(path).exists():
        assert command.poll() is None
        time.sleep(0.02)
    command.send_signal(number)
    return command.wait()


@pytest.mark.parametrize(("name", "status"), [("SIGKILL", -9), ("SIGTERM", 3)])
def test_a_killed_fit_can_be_resumed(run, start, name, status):
    quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
    command = start("fit games.csv --seed 1 --out a.fit", NEVER_CONVERGING, **quiet)
    assert stopped_at("a.fit", command, signal.Signals[name]) == status
    assert not pf.load("a.fit").converged
    assert run("resume a.fit").status == 0


def test_a_checkpoint_never_replaces_a_finished_fit(run, start, monkeypatch):
    run("fit games.csv --seed 1 --out a.fit")
    finished = Path("a.fit").read_bytes()
    command = start("fit games.csv --seed 2 --out a.fit", NEVER_CONVERGING)
    stopped_at("a.fit.checkpoint", command, signal.SIGKILL)
    assert Path("a.fit").read_bytes() == finished
    monkeypatch.setattr(checkpoints, "FIRST_SECONDS", 0)
    assert run("resume a.fit.checkpoint --out a.fit --json").json["seed"] == 2
    assert not Path("a.fit.checkpoint").exists()


def test_all_segments_share_one_time_limit(run, monkeypatch):
    """The clock moves only when a fit begins, by 40 of the 100 seconds."""
    begun = []
    sample = pf.Fit.sample.__func__

    def counting(cls, *arguments):
        begun.append(cls)
        return sample(cls, *arguments)

    monkeypatch.setattr(pf.Fit, "sample", classmethod(counting))
    monkeypatch.setattr(deadline, "working_time", lambda: 40 * len(begun))
    done = run("fit ranks.csv --by Region --model plackett-luce --seed 1 --max-seconds 100")
    assert (done.status, "NOT converged in 'south'." in done.out) == (3, True)

import io
import os
import re
import select
import signal
import subprocess
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.cli.ask import SURE
from preflearn.io.answers import AnswerFile
from preflearn.workflows.interview import Interview

TRUTH = ["Café", "=1+1", "007", "tea, hot", "NA"]
MATCHES = "date,winner,loser,count\n2020-02-01,A,B,20\n2020-03-01,B,A,1\n2022-05-01,B,A,20\n"


def test_fit_answers_for_any_period(run):
    Path("m.csv").write_text(MATCHES)
    for model in ("dynamic-bradley-terry", "dynamic-mallows"):
        latest = run(f"fit m.csv --model {model} --period year --seed 1 --json --out m.fit")
        assert latest.json["consensus"][0]["item"] == "B"
        assert run("fit m.fit --at 2020 --json").json["consensus"][0]["item"] == "A"
        assert "forecast for 2023" in run("fit m.fit --at next").out
    assert run("trajectories m.fit --item A --ahead 1 -o t.csv -o t.png").status == 0
    assert pd.read_csv("t.csv")["period"].tolist() == [2020, 2021, 2022, 2023]
    assert Path("t.png").stat().st_size > 5000
    assert "Dynamic Bradley-Terry over 28 months" in run("trajectories m.csv --seed 1").out


def test_a_bad_date_names_its_row_and_leaves_the_saved_fit(run):
    Path("m.csv").write_text(MATCHES.replace("2020-03-01", "2020-31-31"))
    Path("m.fit").write_text("earlier")
    outcome = run("fit m.csv --model dynamic-mallows --out m.fit")
    assert (outcome.status, Path("m.fit").read_text()) == (2, "earlier")
    assert re.search("Row 2.*'2020-31-31'", outcome.err)
    assert "--at is for" in run("fit games.csv --at 2020").err


def test_suggest(run):
    rows = run(
        "suggest top.csv --unranked below --assessor u --seed 1 -n 1 --json --out a.fit"
    ).json
    assert {rows["suggestions"][0][side] for side in "ab"} == {"C", "D"}
    assert len(run("suggest a.fit --explore -n 2 --seed 3 --json").json["suggestions"]) == 2
    assert "need a posterior" in run("suggest ranks.csv --model borda").err


class Terminal:
    """`preflearn ask` in a pseudo-terminal."""

    def __init__(self, folder):
        import pty

        self.master, self.slave = pty.openpty()
        environment = os.environ | {"PYTHONPATH": str(Path(pf.__file__).parents[1])}
        self.process = subprocess.Popen(
            [sys.executable, "-m", "preflearn", "ask", "list.txt", "--seed", "1"],
            **dict.fromkeys(("stdin", "stdout", "stderr"), self.slave),
            cwd=folder,
            env=environment | {"PYTHONUTF8": "1"},
        )

    def question(self):
        """The next two items, or None once the command has ended."""
        shown = b""
        for _ in range(1800):
            if select.select([self.master], [], [], 0.1)[0]:
                shown += os.read(self.master, 4096)
            elif self.process.poll() is not None:
                self.shown = shown.decode()
                return None
            if found := re.search(rb"1\) (.*)\r\n  2\) (.*)\r\n", shown):
                self.shown = shown.decode()
                return found[1].decode(), found[2].decode()
        raise TimeoutError(shown)

    def answer(self, pair, keys=(b"1", b"2")):
        os.write(self.master, keys[TRUTH.index(pair[0]) > TRUTH.index(pair[1])])

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.kill()
        self.process.wait()
        os.close(self.master)
        os.close(self.slave)


@pytest.mark.skipif(sys.platform == "win32", reason="needs a pseudo-terminal")
def test_ask_in_a_terminal_survives_being_killed(tmp_path):
    import termios

    (tmp_path / "list.txt").write_text("\r\n".join(sorted(TRUTH)) + "\r\n\r\n", "utf-16")
    with Terminal(tmp_path) as terminal:
        pair = terminal.question()
        terminal.answer(pair, (b"2", b"1"))
        terminal.question()
        os.write(terminal.master, b"u")
        again = terminal.question()
        assert set(again) == set(pair)
        terminal.answer(again, (b"\x1b[D", b"\x1b[C"))
        terminal.answer(terminal.question())
        terminal.question()
        terminal.process.send_signal(signal.SIGKILL)
    rows = AnswerFile(tmp_path / "list.answers.csv").rows
    assert [TRUTH.index(row.winner) < TRUTH.index(row.loser) for row in rows] == [True, True]
    with Terminal(tmp_path) as terminal:
        pair = terminal.question()
        assert "2 answers so far" in terminal.shown
        while pair:
            terminal.answer(pair)
            pair = terminal.question()
        assert terminal.process.returncode == 0
        assert termios.tcgetattr(terminal.slave)[3] & termios.ECHO
    table = terminal.shown[terminal.shown.index("95% interval") :]
    assert sorted(TRUTH, key=table.index) == TRUTH
    assert "'=1+1" in (tmp_path / "list.answers.csv").read_text("utf-8")


def test_ask_takes_lines_and_keeps_answers_about_removed_items(run, monkeypatch):
    Path("list.csv").write_text('Item\nA\n"B, b"\nC\n')
    Path("list.answers.csv").write_text("winner,loser,tie\nGone,A,false")
    monkeypatch.setattr(sys, "stdin", io.StringIO("what\n1\ns\n"))
    outcome = run("ask list.csv --json")
    assert {row["item"] for row in outcome.json["consensus"]} == {"A", "B, b", "C"}
    assert "Stopped" in outcome.err
    assert [row.tie for row in AnswerFile(Path("list.answers.csv")).rows] == [False, False, True]


@pytest.mark.parametrize(
    ("items", "flags", "message"),
    [
        ("A\nB\n A\n", "", "Rows 1 and 3: 'A' is listed twice"),
        ("A\n", "", "at least two"),
        ("A\nB\n", "--answers games.csv", "not a file of answers"),
        ("A\nB\n", "--out list.answers.csv", "a file of their own"),
        ("A\nB\n", "--top 2", "--top must be"),
    ],
)
def test_ask_refuses_before_asking(run, items, flags, message):
    Path("list.txt").write_text(items)
    outcome = run(f"ask list.txt {flags}")
    assert outcome.status == 2
    assert message in outcome.err


def interviewed(path, n, top=None, slips=(), skip=False):
    items = [str(each) for each in np.random.default_rng(0).permutation(n)]
    interview = Interview(items, AnswerFile(path), top, SURE, 1)
    while pair := interview.next_pair():
        wrong = len(interview.answers) in slips
        interview.record(*sorted(pair, key=int, reverse=wrong), skipped=skip)
    return [int(item) for item in interview.result().consensus().index], len(interview.answers)


def test_an_interview_recovers_from_a_slip_and_ends(tmp_path):
    order, count = interviewed(tmp_path / "a.csv", 10, slips=[1])
    assert order == list(range(10))
    assert count < 45
    order, fewer = interviewed(tmp_path / "b.csv", 10, top=2)
    assert set(order[:2]) == {0, 1}
    assert fewer < count
    assert interviewed(tmp_path / "c.csv", 4, skip=True)[1] <= 6

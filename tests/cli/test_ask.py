import io
import os
import re
import select
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import preflearn as pf
from preflearn.io.answers import AnswerFile

TRUTH = ["Café", "=1+1", "007", "tea, hot", "NA"]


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

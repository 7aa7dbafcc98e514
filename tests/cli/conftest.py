import json
import os
import pkgutil
import signal
import subprocess
import sys
from pathlib import Path
from typing import NamedTuple

import pytest

import preflearn as pf
from preflearn.cli import main


class Outcome(NamedTuple):
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def run(capsys, tmp_path, monkeypatch):
    """Runs a command line in a folder that has a small file of each kind."""
    monkeypatch.chdir(tmp_path)
    files = {
        "ranks.csv": "id,A,B,C,Region\n"
        + "".join(f"n{i},1,2,3,north\ns{i},2,1,3,south\n" for i in range(6))
        + "x,1,3,2,north\ny,1,3,2,north\nz,3,1,2,south\n",
        "top.csv": "id,A,B,C,D\nu,1,2,,\nv,1,,2,\nw,2,1,,\n",
        "games.csv": "winner,loser,count\nA,B,6\nB,A,2\n",
        "pairs.csv": "assessor,winner,loser\nu,A,B\nu,B,C\nv,C,B\nv,B,A\n",
        "clicks.csv": "user,item\nu,A\nu,B\nv,B\nv,C\nw,A\nw,B\nw,C\n",
    }
    for name, content in files.items():
        (tmp_path / name).write_text(content)

    def run(line):
        status = main(line.split())
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def start(run):
    """Starts a command line as a process of its own, after the Python in `prelude`."""
    processes = []

    def start(line, prelude="", **streams):
        script = f"{prelude}\nimport sys\nfrom preflearn.cli import main\nsys.exit(main())"
        streams = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE} | streams
        environment = os.environ | {"PYTHONPATH": str(Path(pf.__file__).parents[1])}
        command = [sys.executable, "-c", script, *line.split()]
        processes.append(subprocess.Popen(command, env=environment, text=True, **streams))
        return processes[-1]

    yield start
    for process in processes:
        with process:
            process.kill()


@pytest.fixture
def signal_at(monkeypatch):
    """Sends this process a real signal on the first call of a function, given by its full name."""

    def signal_at(function, name):
        original = pkgutil.resolve_name(function)
        unsent = [signal.Signals[name]]

        def signalling(*arguments, **options):
            if unsent:
                signal.raise_signal(unsent.pop())
            return original(*arguments, **options)

        monkeypatch.setattr(function, signalling)

    # A test run in the background, or under nohup, starts with these ignored.
    numbers = (signal.SIGINT, signal.SIGHUP)
    before = {number: signal.signal(number, signal.default_int_handler) for number in numbers}
    yield signal_at
    for number, handler in before.items():
        signal.signal(number, handler)

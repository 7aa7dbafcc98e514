import json
from typing import NamedTuple

import pytest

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

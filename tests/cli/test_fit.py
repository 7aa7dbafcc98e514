import io
import json
import os
import subprocess
import sys
from dataclasses import fields
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.cli import COMMANDS
from preflearn.cli.reading import Reading

ENVIRONMENT = os.environ | {"PYTHONPATH": str(Path(pf.__file__).parents[1])}


def test_the_demo_finds_the_order_that_it_was_simulated_from(run):
    done = run("demo --json")
    assert done.status == 0
    assert done.json["consensus"][0]["item"] == "Pistachio"


def test_json_is_the_answer_of_the_library(run):
    done = run("fit ranks.csv --seed 3 --json --distance kendall --set alpha_rate=0.1")
    fit = pf.Mallows("kendall", alpha_rate=0.1).fit(pf.read("ranks.csv"), seed=3)
    assert done.json["consensus"] == fit.consensus().reset_index().to_dict("records")
    assert (done.status, done.json["converged"], done.json["seed"]) == (0, True, 3)


def test_results_go_to_standard_output_and_remarks_to_standard_error(run):
    done = run("fit ranks.csv")
    assert "Converged" in done.out
    assert "Note" not in done.out
    assert "Chose Majorities, since" in done.err
    assert "\x1b" not in done.out + done.err
    assert run("fit ranks.csv --quiet").err == ""


def test_standard_input_is_read(run, monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(Path("games.csv").read_bytes())))
    first, second = run("fit - --mle --json").json["consensus"]
    assert first["score"] - second["score"] == pytest.approx(np.log(3))


def test_a_flag_of_one_model_chooses_that_model(run):
    assert run("fit ranks.csv --ties half --json").json["model"] == "BradleyTerry(ties='half')"


def test_each_ending_gives_its_own_kind_of_file(run):
    done = run(
        "fit ranks.csv -o a.csv -o a.json -o a.xlsx -o a.svg -o a.fit --report a.html --json"
    )
    assert json.loads(Path("a.json").read_text()) == done.json
    assert list(pd.read_csv("a.csv")["item"]) == [row["item"] for row in done.json["consensus"]]
    assert Path("a.xlsx").read_bytes().startswith(b"PK")
    assert "<svg" in Path("a.svg").read_text()
    assert run("fit a.fit --json").json == done.json
    assert run("report a.fit").status == 0
    again = Path("a-report.html").read_text(encoding="utf-8").replace("a.fit", "ranks.csv")
    assert again == Path("a.html").read_text(encoding="utf-8")


def test_a_fit_out_of_time_is_saved_and_resumes_to_the_same_answer(run):
    stopped = run("fit ranks.csv --seed 1 --max-seconds 0 --out a.fit --json")
    assert (stopped.status, stopped.json["converged"]) == (3, False)
    assert "preflearn resume a.fit" in stopped.err
    assert run("report a.fit page.html").status == 3
    resumed = run("resume a.fit --json")
    assert resumed.status == 0
    assert resumed.json == run("fit ranks.csv --seed 1 --json").json
    assert pf.load("a.fit").converged


def test_segments_are_set_side_by_side(run):
    content = run("fit ranks.csv --by region --seed 1 --json").json
    surest = {(row["item"], row["segment"]) for row in content["differences"][:2]}
    assert surest == {("A", "north"), ("B", "south")}
    assert [row["rank"] for row in content["consensus"]] == [1, 2, 3]


def test_a_segment_that_is_coded_as_numbers_is_not_taken_for_an_item(run):
    Path("coded.csv").write_text("A,B,C,wave\n" + "1,2,3,1\n3,2,1,2\n" * 5)
    ranks = run("fit coded.csv --by wave --seed 1 --json").json["ranks"]
    assert {row["item"]: (round(row["1"]), round(row["2"])) for row in ranks} == {
        "A": (1, 3),
        "B": (2, 2),
        "C": (3, 1),
    }


@pytest.mark.parametrize(
    ("line", "message"),
    [
        ("fit", "Name a file"),
        ("fit absent.csv", "absent.csv"),
        ("fit top.csv", "--unranked"),
        ("fit ranks.csv --sede 1", "--seed"),
        ("fit ranks.csv --seed x", "--seed"),
        ("fit ranks.csv --model mallow", "Did you mean 'mallows'"),
        ("fit ranks.csv --model plackett-luce --distance ulam", "has no option 'distance'"),
        ("fit ranks.csv --set alpha", "NAME=VALUE"),
        ("fit ranks.csv --set alpha=big", "alpha must be"),
        ("fit ranks.csv --clusters many", "a number or auto"),
        ("fit games.csv --mle --chains 2", "--chains has no meaning"),
        ("fit ranks.csv --model mallows --errors-by assessor", "no use for --errors-by"),
        ("fit ranks.csv --by Age", "no column 'Age'"),
        ("fit ranks.csv --out ranks.csv", "would destroy the input"),
        ("fit ranks.csv --report ./ranks.csv", "would destroy the input"),
        ("fit ranks.csv --out nowhere/a.fit", "no folder nowhere"),
        ("fit ranks.csv --out a.xls", ".xlsx"),
        ("resume ranks.csv", "not a saved fit"),
        ("recommend games.csv", "same order"),
        ("grade ranks.csv --grades A=5", "at least two"),
        ("compare ranks.csv --report a.html", "only tables"),
        ("compare ranks.csv --model mallows:distance=far", "distance must be"),
        ("simulate clicks --top-k 2", "--top-k has no meaning"),
        ("simulate --top-k 2 --pairs 3", "one of"),
        ("simulate --items 1", "--items must be"),
        ("fitt", "fit"),
    ],
)
def test_a_mistake_gets_status_2_and_its_cause(run, line, message):
    before = {path: path.read_bytes() for path in Path().iterdir()}
    done = run(line)
    assert (done.status, done.out) == (2, "")
    assert message in done.err
    assert {path: path.read_bytes() for path in Path().iterdir()} == before


def test_a_saved_fit_takes_no_flags_for_fitting(run):
    run("fit games.csv --mle --out a.fit")
    assert "--distance is for fitting" in run("fit a.fit --distance ulam").err
    assert "no sampling to resume" in run("resume a.fit").err


@pytest.mark.parametrize("command", COMMANDS)
def test_help_has_examples(run, command):
    done = run(f"{command} --help")
    assert done.status == 0
    assert done.out.count(f"preflearn {command}") >= 3


def test_every_option_of_read_is_a_flag(run):
    text = run("fit --help").out
    inner = ("expects_weights", "is_batch")
    options = [field.name for field in fields(Reading) if field.name not in inner]
    assert all(f"--{name.replace('_', '-')}" in text for name in options)


def test_help_and_version_load_no_heavy_library():
    script = (
        "import sys; from preflearn.cli import main\n"
        "for line in ('--version', '--help', 'fit --help'): main(line.split())\n"
        "sys.exit(' '.join({'numpy', 'pandas', 'numba', 'matplotlib'} & set(sys.modules)) or 0)"
    )
    done = subprocess.run([sys.executable, "-c", script], capture_output=True, env=ENVIRONMENT)
    assert (done.returncode, done.stderr) == (0, b"")
    assert done.stdout.startswith(pf.__version__.encode())


def test_assessor_covariates(run):
    line = "fit ranks.csv --seed 1 --json --assessor-covariates Region"
    south = run(f"{line} --at Region=south --out a.fit").json
    assert south["model"].startswith("PlackettLuce")
    assert (south["effects"][0]["covariate"], south["effects"][0]["item"]) == ("Region=north", "A")
    north = run("fit a.fit --json --at Region=north").json
    gaps = [{row["item"]: row["score"] for row in each["consensus"]} for each in (north, south)]
    assert gaps[0]["A"] > gaps[1]["A"]
    assert "not one of" in run(f"{line} --at Region=east").err
    assert "NAME=VALUE" in run(f"{line} --at south").err


def test_a_thread_that_cannot_start_is_explained(run, monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr("threading.Thread.start", refuse)
    done = run("fit ranks.csv --min-ess 50000")
    assert (done.status, "not enough memory" in done.err) == (2, True)

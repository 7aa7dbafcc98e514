"""The tables that the benchmarks, the calibration and the reproduction write into the manual."""

import re
import subprocess
import sys
from argparse import Namespace
from importlib import import_module
from pathlib import Path

import manual
import pytest

ROOT = Path(__file__).parents[1]


def block(name, text):
    return f"<!-- table {name} -->\n\n{text}\n\n<!-- end -->\n"


@pytest.fixture
def page(tmp_path):
    path = tmp_path / "page.md"
    blocks = [block("machine", "Elsewhere."), *(block(name, "old") for name in "abc")]
    path.write_text("Prose.\n".join(blocks), "utf-8")
    return path


def stopping(error):
    def table():
        yield "half"
        raise error

    return table


def test_a_failed_or_skipped_table_stays_and_costs_no_other(page):
    tables = {"a": stopping(ValueError()), "b": stopping(manual.Skipped()), "c": lambda: [r"\1 α"]}
    assert manual.publish(tables, Namespace(page=page, only=None)) == ["a"]
    blocks = block("machine", manual.machine()), block("a", "old"), block("b", "old")
    assert page.read_text("utf-8") == "Prose.\n".join([*blocks, block("c", r"\1 α")])


def test_a_partial_run_on_another_machine_says_so_under_its_own_table(page):
    before = page.read_text("utf-8")
    manual.publish(dict.fromkeys("abc", lambda: ["new"]), Namespace(page=page, only=["b"]))
    changed = block("b", f"new\n\n{manual.machine()}")
    assert page.read_text("utf-8") == before.replace(block("b", "old"), changed)


def test_a_missing_marker_is_refused_before_any_work(page):
    before = page.read_text("utf-8").replace("old\n\n<!-- end -->", "old", 1)
    page.write_text(before, "utf-8")
    with pytest.raises(SystemExit, match="no <!-- table a -->"):
        manual.publish({"c": pytest.fail, "a": pytest.fail}, Namespace(page=page, only=None))
    assert page.read_text("utf-8") == before


@pytest.mark.parametrize(
    ("name", "script", "tables"),
    [
        ("benchmarks", "run", "HOMES"),
        ("calibration", "calibration", "TABLES"),
        ("reproduction", "reproduce", "EXPERIMENTS"),
    ],
)
def test_a_page_has_a_place_for_each_table_and_no_other(monkeypatch, name, script, tables):
    monkeypatch.syspath_prepend(ROOT / "examples")
    places = re.findall(r"<!-- table (\S+) -->", (ROOT / f"docs/{name}.md").read_text("utf-8"))
    assert sorted(places) == sorted(["machine", *getattr(import_module(script), tables)])


def test_every_model_of_the_shell_is_timed():
    every_model = import_module("every_model")
    assert {job[0].split()[0] for job in every_model.JOBS} == set(every_model.MODELS)


def test_quick_figures_never_reach_a_page(page):
    command = [sys.executable, ROOT / "benchmarks/run.py", "--quick", "--page", page]
    done = subprocess.run(command, capture_output=True, text=True)
    assert done.returncode == 2
    assert "cannot go on a page" in done.stderr

"""The papers' experiments: their arithmetic, and runs on made-up potatoes."""

import subprocess
import sys
from importlib import import_module
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import preflearn as pf

EXAMPLES = Path(__file__).parents[1] / "examples"
SMALL_CRISPINO = {"N": 6, "θ": 0.1, "α": 3, "pairs": 25}


@pytest.fixture
def example(monkeypatch):
    monkeypatch.syspath_prepend(EXAMPLES)
    return import_module


@pytest.fixture
def study(example, tmp_path):
    items = [f"P{number}" for number in range(1, 21)]
    ranks = pf.simulate.mallows(5, items, 10, seed=1).to_table().astype(int)
    ranks.to_csv(tmp_path / "potato_visual.csv", index=False)
    ranks.to_csv(tmp_path / "potato_weighing.csv", index=False)
    pd.DataFrame([range(1, 21)], columns=items).to_csv(
        tmp_path / "potato_true_ranking.csv", index=False
    )
    return example("study").Study(tmp_path, tmp_path / "out", scale=0.01)


@pytest.mark.parametrize(
    ("name", "shorter", "figures"),
    [
        ("liu_complete", {}, 1),
        ("liu_top_k", {}, 1),
        ("liu_clicks", {"MEANS": (3, 12)}, 1),
        ("liu_pairs", {"PERCENTS": (10, 20, 50, 60, 100), "PAPERS_RUNS": 1}, 3),
        ("liu_priors", {}, 0),
        ("liu_clusters", {"MOST_CLUSTERS": 3}, 2),
        ("crispino", {"VARIED": {"N": (4, 6), "α": (2, 3)}, "BASE": SMALL_CRISPINO}, 2),
    ],
)
def test_each_experiment_gives_findings_and_figures(
    example, study, monkeypatch, name, shorter, figures
):
    saved = []
    monkeypatch.setattr(study, "save", lambda figure, _: saved.append(figure))
    for constant, value in shorter.items():
        monkeypatch.setattr(example(name), constant, value)
    example(name).run(study)
    assert len(saved) == figures
    assert all(figure.axes[0].has_data() for figure in saved)
    assert len(study.rows) >= 5
    assert "nan" not in study.table()


@pytest.mark.parametrize(
    ("published", "runs", "verdict"),
    [
        ("1.0", None, "agrees"),
        ("1.15", None, "**differs**"),
        ("1.15", 2, "agrees"),
        ("0.5 to 0.8", None, "**differs**"),
        ("above 0", None, "agrees"),
        ("above 1", None, "unclear"),
        ("below 0.5", None, "**differs**"),
    ],
)
def test_verdicts(study, published, runs, verdict):
    study.note("Table 1", "Hits", published, [0.9, 1.1] * 5, runs)
    assert study.rows == [("Table 1", "Hits", published, "1.00 ± 0.08", "10", verdict)]


def test_hits_are_the_items_just_after_the_known_ones(example):
    full = pf.Rankings([[1, 2, 3, 4], [4, 3, 2, 1]])
    offered = pd.DataFrame({"assessor": [0, 0, 1, 1], "item": [1, 3, 1, 0]})
    assert example("study").next_hits(offered, full, np.array([1, 2]), 2) == 1.5


def test_larger_sets_of_pairs_hold_the_smaller(example, study):
    sets = [
        set(data.to_table().itertuples(index=False))
        for _, data in example("liu_pairs").nested_pairs(study.potatoes, 1)
    ]
    assert [len(each) for each in sets] == [5 * 19 * k for k in range(1, 11)]
    assert all(sets[k] < sets[k + 1] for k in range(9))


def test_the_command_writes_its_table_and_picture_into_the_page(shared, tmp_path):
    page, before = (
        tmp_path / "page.md",
        (EXAMPLES.parent / "docs/reproduction.md").read_text("utf-8"),
    )
    page.write_text(before, "utf-8")
    command = [sys.executable, EXAMPLES / "reproduce.py", shared / "data" / "rankings"]
    options = "--out", tmp_path / "out", "--page", page, "--scale", "0", "--only", "liu_complete"
    subprocess.run([*command, *options], check=True)
    mine, others = page.read_text("utf-8").split("<!-- table liu_top_k -->")
    assert "| Likeliest rank of potato Q, Footrule | 5 | 5 | 2 | agrees |" in mine
    assert "8 of 8 posteriors converged." in mine
    assert before.endswith(others)
    assert (tmp_path / "liu-01-02.png").stat().st_size > 10_000

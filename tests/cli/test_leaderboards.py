from pathlib import Path

import pandas as pd
import pytest


def test_forecast_reads_fixtures_as_it_reads_results(run):
    results = 6 * ["A,B,2,0", "B,A,1,0"] + ["A,B,1,1", "B,A,0,1"]
    Path("past.csv").write_text("\n".join(["home,away,home_score,away_score", *results]))
    Path("next.csv").write_text("home,away,neutral\nA,B,false\nA,B,true\nNew,A,false\n")
    outcome = run("forecast past.csv next.csv --seed 1 --out chances.csv --out past.fit")
    assert "newcomers: 'New'" in outcome.err
    chances = pd.read_csv("chances.csv")
    assert chances[["win", "tie", "loss"]].sum(axis=1).tolist() == pytest.approx([1, 1, 1])
    assert chances["win"][0] > chances["win"][1] + 0.1
    again = run("forecast past.fit --fixtures next.csv --json").json["forecasts"]
    assert again[0]["win"] == pytest.approx(chances["win"][0])
    assert "destroy" in run("forecast past.fit next.csv --out next.csv").err


def test_a_shill_is_named_to_the_user_and_in_no_file(run):
    honest = [f"j{n},{pair}" for n in range(30) for pair in ("A,B", "B,C", "A,C", "B,A")]
    rows = ["judge,winner,loser", *honest, *100 * ["mallory,C,A"]]
    Path("votes.csv").write_text("\n".join(rows))
    outcome = run("fit votes.csv --seed 1 --json --set score_sd=2")
    assert outcome.json["consensus"][-1]["item"] == "C"
    assert "Assessor 'mallory' voted" in outcome.err
    assert "mallory" not in outcome.out
    judges = run("judges votes.csv --seed 1 --json").json["judges"]
    assert judges[0]["assessor"] == "mallory"
    assert judges[0]["reliability"] < 0
    assert "column of judges" in run("judges games.csv").err

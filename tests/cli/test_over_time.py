import re
from pathlib import Path

import pandas as pd

MATCHES = "date,winner,loser,count\n2020-02-01,A,B,20\n2020-03-01,B,A,1\n2022-05-01,B,A,20\n"


def test_fit_answers_for_any_period(run):
    Path("m.csv").write_text(MATCHES)
    for model in ("dynamic-bradley-terry", "dynamic-plackett-luce", "dynamic-mallows"):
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

"""From a design to a market, in the shell."""

import pandas as pd
import pytest

from preflearn.simulate import best_worst


def test_a_design_is_answered_fitted_and_simulated(run):
    assert "each item 6" in run("design a,b,c,d,e,f --set-size 3 --versions 2 -o design.csv").err
    # Two people in three prefer what comes early in the alphabet, and the others what comes late.
    rows = []
    for person in range(30):
        version = person % 2 + 1
        row = {"id": f"p{person}", "version": version}
        for _, task, *shown in pd.read_csv("design.csv").query("version == @version").to_numpy():
            first, *_, last = sorted(shown, reverse=person % 3 == 0)
            row |= {f"best_{task}": first, f"worst_{task}": last}
        rows.append(row)
    pd.DataFrame(rows).to_csv("answers.csv", index=False)

    line = "fit answers.csv --design design.csv --clusters 2 --min-ess 50 --seed 1 -o s.fit --json"
    study = run(line).json
    assert [row["cluster"] for row in study["people"]] == [1, 0, 0] * 10
    market = run("shares s.fit --among a,f --json").json["shares"]
    assert [row["share"] for row in market] == pytest.approx([200 / 3, 100 / 3], abs=3)
    reach = run("reach s.fit -k 2 --top 1 --json").json["reach"]
    assert [row["item"] for row in reach] == ["a", "f"]
    assert "no item 'z'" in run("shares s.fit --among a,z").err


def test_products_come_from_a_file(run, tmp_path):
    tasks = [f"{n},Acme,1,{n % 4 > 0}\n{n},Zest,{n % 3},{n % 4 == 0}" for n in range(60)]
    (tmp_path / "c.csv").write_text("\n".join(["task,brand,price,chosen", *tasks]))
    (tmp_path / "m.csv").write_text("product,brand,price\nours,Acme,1\ntheirs,Zest,1\n")
    run("fit c.csv --clusters 1 --min-ess 50 --seed 1 -o c.fit")
    assert "product,brand,price" in run("shares c.fit").err
    ours, _ = run("shares c.fit --products m.csv --json").json["shares"]
    assert (ours["item"], ours["share"]) == ("ours", pytest.approx(75, abs=3))
    assert "destroy the input" in run("shares c.fit --products m.csv -o m.csv").err


def test_shares_of_a_file_say_how_it_was_read(run):
    study = best_worst(dict(zip("abcde", range(5), strict=True)), 20, seed=1)
    study.to_table().to_csv("study.csv", index=False)
    assert "Note: Read as text" in run("shares study.csv --seed 1").err

def test_suggest(run):
    rows = run(
        "suggest top.csv --unranked below --assessor u --seed 1 -n 1 --json --out a.fit"
    ).json
    assert {rows["suggestions"][0][side] for side in "ab"} == {"C", "D"}
    assert len(run("suggest a.fit --explore -n 2 --seed 3 --json").json["suggestions"]) == 2
    assert "need a posterior" in run("suggest ranks.csv --model borda").err

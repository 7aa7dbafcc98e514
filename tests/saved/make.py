"""Make the small saved fits that every later release must open.

    python tests/saved/make.py

writes, into fits/VERSION, a fit of each kind and a record of its answers. Run it when a release
is made. The folder of an earlier release is never changed or removed.
"""

import json
from pathlib import Path

import numpy as np
import pandas as pd

import preflearn as pf

FOLDER = Path(__file__).with_name("fits")
ITEMS = ["007", "NA", "Café", "d"]
QUICK = {"seed": 1, "chains": 2, "min_ess": 50}


def examples():
    """Each fit by name, as a call that makes it."""
    rng = np.random.default_rng(0)
    people = pd.Index([f"u{number}" for number in range(24)], name="assessor")
    tastes = np.where(np.arange(24)[:, None] < 15, 1, -1) * np.arange(4) + rng.normal(
        0, 0.7, (24, 4)
    )
    ranks = pd.DataFrame(tastes.argsort(axis=1).argsort(axis=1) + 1, people, ITEMS)
    complete, top = pf.Rankings(ranks), pf.Rankings(ranks[ranks <= 2], "below")
    table = complete.to_comparisons().to_table().sample(90, random_state=0)
    pairs = pf.Comparisons(table, ITEMS)
    tied = pf.Comparisons(table.assign(tie=rng.random(90) < 0.2, first=table["winner"][::2]), ITEMS)
    lineups = [rng.permutation(ITEMS).tolist() for _ in range(30)]
    sides = {"winner": [each[:2] for each in lineups], "loser": [each[2:] for each in lineups]}
    teams = pf.Comparisons(sides | {"margin": rng.integers(0, 4, 30)}, ITEMS)
    cells = ranks.rename_axis(columns="item").stack().rename("rating").reset_index()
    cells = cells.sample(60, random_state=0)
    ratings, clicks = pf.Ratings(cells), pf.Clicks(cells[["assessor", "item"]])
    timed = pf.Rankings(ranks, time=pd.to_datetime(["2020-01-05"] * 15 + ["2020-03-09"] * 9))
    by_age = pf.Rankings(ranks, covariates=pd.DataFrame({"age": np.arange(20, 44)}, people))
    aged = pf.PlackettLuce(assessor_covariates="age", prior_scores=dict.fromkeys(ITEMS, 0))
    worths = {"brand": {"Acme": 1, "Café": -1}, "size": {1: 0, 2: 0.5}}
    conjoint = pf.simulate.conjoint(worths, 20, tasks=4, none=0, seed=1)
    best_worst = pf.simulate.best_worst(dict(zip(ITEMS, range(4), strict=True)), 24, seed=1)
    return {
        "dynamic-mallows": lambda: pf.DynamicMallows("month").fit(timed, **QUICK),
        "dynamic-bradley-terry": lambda: pf.DynamicBradleyTerry("month").fit(timed, **QUICK),
        "dynamic-bradley-terry-mle": lambda: pf.DynamicBradleyTerry("month").mle(timed),
        "dynamic-plackett-luce": lambda: pf.DynamicPlackettLuce("month").fit(timed, **QUICK),
        "dynamic-plackett-luce-mle": lambda: pf.DynamicPlackettLuce("month").mle(timed),
        "noisy-sort": lambda: pf.NoisySort().fit(pairs, **QUICK),
        "mallows": lambda: pf.Mallows().fit(complete, **QUICK),
        "mallows-stopped": lambda: stopped(pf.Mallows("kendall"), complete),
        "mallows-top-k": lambda: pf.Mallows().fit(top, **QUICK),
        "mallows-mistakes": lambda: pf.Mallows(mistakes="bernoulli").fit([pairs, clicks], **QUICK),
        "mallows-mixture": lambda: pf.Mallows(clusters=2).fit(complete, **QUICK),
        "mallows-mle": lambda: pf.Mallows().mle(complete),
        "mallows-mixture-mle": lambda: pf.Mallows(clusters=2).mle(complete, seed=1),
        "bradley-terry": lambda: pf.BradleyTerry().fit(tied, **QUICK),
        "bradley-terry-teams": lambda: pf.fit(teams, **QUICK),
        "bradley-terry-mle": lambda: pf.BradleyTerry().mle(tied),
        "plackett-luce": lambda: pf.PlackettLuce().fit(top, **QUICK),
        "plackett-luce-context": lambda: aged.fit(by_age, **QUICK).at(age=30),
        "plackett-luce-mixture": lambda: pf.PlackettLuce(2).fit(top, **QUICK),
        "plackett-luce-mixture-mle": lambda: pf.PlackettLuce(2).mle(complete, seed=1),
        "plackett-luce-process": lambda: pf.PlackettLuce("nonparametric").fit(top, **QUICK),
        "thurstone": lambda: pf.Thurstone().fit(complete, **QUICK),
        "mallows-bradley-terry": lambda: pf.MallowsBradleyTerry().fit(complete, **QUICK),
        "hierarchical-bradley-terry": lambda: pf.HierarchicalBradleyTerry().fit(pairs, **QUICK),
        "conjoint": lambda: pf.MixedLogit().fit(conjoint, **QUICK),
        "latent-class-logit": lambda: pf.LatentClassLogit().fit(best_worst, **QUICK),
        "majorities": lambda: pf.Majorities().fit(top, **QUICK),
        "averages": lambda: pf.Averages().fit(ratings, **QUICK),
        "marks": lambda: pf.Marks(anchors={"007": 2}).fit(ratings, **QUICK),
        "borda": lambda: pf.Borda().fit(top),
        "kemeny": lambda: pf.Kemeny().fit(complete),
        "factorization-ratings": lambda: pf.MatrixFactorization(2).fit(ratings, seed=1),
        "item-to-item": lambda: pf.ItemToItem(popularity=0.1).fit(ratings, seed=1),
        "factorization-clicks": lambda: pf.MatrixFactorization(2).fit(clicks, seed=1),
    }


def examples_of_several_fits():
    """Each by name, as a call that makes it and a call that gives its main table."""
    marks = pf.simulate.peer_marks(8, 3, seed=1)
    classes = pf.Ratings(pd.concat(marks.to_table().assign(task=task) for task in "ab"))
    ranks = pf.Rankings([[1, 2, 3], [2, 1, 3], [3, 2, 1], [2, 3, 1]] * 3)
    return {
        "grades": (
            lambda: pf.grade(classes, "Pass=75,Fail=25", by="task", **QUICK),
            lambda grades: grades.table(),
        ),
        "segments": (
            lambda: pf.fit_segments(ranks, list("nnss" * 3), **QUICK),
            lambda segments: segments.ranks(),
        ),
    }


def rows_of(table):
    return json.loads(table.reset_index().to_json(orient="records"))


def stopped(model, data):
    try:
        return model.fit(data, max_seconds=0, **QUICK)
    except pf.NotConverged as error:
        return error.fit


def answers(result):
    """What follows from the saved numbers alone, so that no release may change it."""
    tables = {f"data {n}": part.to_table() for n, part in enumerate(result.data.parts)}
    if hasattr(result, "consensus"):
        tables["consensus"] = result.consensus()
    if hasattr(result, "draws"):
        tables["ranks"] = result.rank_probabilities()
        means = {name: draws.mean() for name, draws in result.draws.items()}
        tables["draws"] = pd.Series(means | {"converged": float(result.converged)}).to_frame("mean")
    if getattr(result, "n_clusters", 1) > 1:
        tables["weights"] = result.weights.to_frame()
    if hasattr(result, "similar_items"):
        tables["recommended"] = result.recommend(2)
    if hasattr(result, "marks"):
        tables["marks"] = result.marks()
    return {name: rows_of(table) for name, table in tables.items()}


def main():
    folder = FOLDER / pf.__version__
    folder.mkdir(parents=True, exist_ok=True)
    for name, make in examples().items():
        result = make()
        result.save(folder / f"{name}.fit")
        (folder / f"{name}.json").write_text(json.dumps(answers(result)) + "\n")
    write_several(folder / "several")


def write_several(folder):
    folder.mkdir(exist_ok=True)
    for name, (make, table_of) in examples_of_several_fits().items():
        result = make()
        result.save(folder / f"{name}.fit")
        (folder / f"{name}.json").write_text(json.dumps(rows_of(table_of(result))) + "\n")


if __name__ == "__main__":
    main()

"""The default analysis of a real best-worst study: its intervals, its people, and guessers."""

import numpy as np
import pandas as pd
from manual import heading, line
from measuring import main, real, sized

import preflearn as pf

SETTINGS = {"chains": 2, "min_ess": 50, "threads": 1}
HIDDEN_TASKS = 3
RESAMPLED_PEOPLE = 100
GUESSING = 0.1


def fitted(table, seed=1):
    return pf.fit(pf.Choices(table, items=sorted(set(table["item"]))), seed=seed, **SETTINGS)


def resampled(table, people, random):
    """Some people's tasks, drawn with replacement, under new numbers."""
    picked = pd.DataFrame({"assessor": random.choice(table["assessor"].unique(), people)})
    rows = picked.reset_index().merge(table).drop(columns="assessor")
    return rows.rename(columns={"index": "assessor"})


def coverage(table, random):
    truth = fitted(table).shares()["share"]
    covered = []
    for seed in range(sized(20, 1)):
        shares = fitted(resampled(table, RESAMPLED_PEOPLE, random), seed).shares()
        covered.append(truth.between(shares["low"], shares["high"]))
    return np.mean(covered)


def hit_rates(table, random):
    """Of the fit, of each person's own best minus worst, and of everyone's."""
    tasks = table[["assessor", "task"]].drop_duplicates()
    hidden = tasks.groupby("assessor").sample(HIDDEN_TASKS, random_state=random)
    rows = table.merge(hidden, how="left", indicator="is_hidden")
    train, test = (
        part.drop(columns="is_hidden") for _, part in rows.groupby(rows["is_hidden"] == "both")
    )
    counts = train.assign(score=1.0 * train["best"] - train["worst"])
    common = test["item"].map(counts.groupby("item")["score"].mean())
    own = test.join(counts.groupby(["assessor", "item"])["score"].mean(), on=["assessor", "item"])
    guesses = [
        fitted(train).choice_probabilities(pf.Choices(test)).set_axis(test.index),
        own["score"].fillna(0) + common / 1000,
        common,
    ]
    keys = [test["assessor"], test["task"]]
    return [test.loc[guess.groupby(keys).idxmax(), "best"].mean() for guess in guesses]


def finding_guessers(table, random):
    """The AUC, and the shares of the guessers and of the others who fall below the cutoff."""
    added = resampled(table, round(GUESSING * table["assessor"].nunique()), random)
    added["assessor"] = "guesser " + added["assessor"].astype(str)
    turn = pd.Series(random.random(len(added))).groupby([added["assessor"], added["task"]]).rank()
    people = fitted(pd.concat([table, added.assign(best=turn == 1, worst=turn == 2)])).consistency()
    others, guessers = (each for _, each in people.groupby(people.index.isin(added["assessor"])))
    auc = np.greater.outer(others["consistency"].to_numpy(), guessers["consistency"].to_numpy())
    return auc.mean(), 1 - guessers["consistent"].mean(), 1 - others["consistent"].mean()


def best_worst():
    table = pf.read(real("choices/issues_best_worst.csv")).to_table()
    random = np.random.default_rng(1)
    yield heading("Measure", "Result")
    label = f"95% intervals of shares, from {RESAMPLED_PEOPLE} people, that hold the whole study's"
    yield line(label, f"{coverage(table, random):.0%}")
    ways = ("her utilities", "her own best minus worst", "everyone's best minus worst")
    for way, rate in zip(ways, hit_rates(table, random), strict=True):
        yield line(f"Hidden best picks that are foretold by {way}", f"{rate:.1%}")
    runs = [finding_guessers(table, random) for _ in range(sized(5, 1))]
    auc, caught, flagged = np.mean(runs, axis=0)
    yield line(f"AUC of consistency, with {GUESSING:.0%} guessers added", f"{auc:.3f}")
    yield line("Guessers below the cutoff", f"{caught:.0%}")
    yield line("Real people below the cutoff", f"{flagged:.0%}")


TABLES = {"best-worst": best_worst}

if __name__ == "__main__":
    main(TABLES)

"""The mixed logit: beside bayesm, and by size."""

import time

import numpy as np
import pandas as pd
from manual import heading, line
from measuring import figure, main, real, sized

import preflearn as pf
from preflearn.compiled import compile_seconds

# bayesm 3.1.5's rhierMnlRwMixture on the same splits: one component, its default prior, and 20,000
# iterations. Each has the held-out log loss, and the effective draws a second.
BAYESM = {"Electricity suppliers": (0.7900, 2.72), "Political issues, best-worst": (0.8384, 1.77)}
MIN_ESS = sized(400, 10)


def fitted(data, min_ess=MIN_ESS):
    """A fit on one thread, and its CPU seconds without compiling."""
    start = time.process_time() - compile_seconds()
    fit = pf.MixedLogit().fit(data, seed=1, min_ess=min_ess, threads=1, max_seconds=3600)
    return fit, time.process_time() - compile_seconds() - start


def electricity():
    """Each person's last two tasks are held out."""
    names = {"id": "assessor", "chid": "task", "choice": "best"}
    table = pd.read_csv(real("choices/electricity.csv")).rename(columns=names).drop(columns="alt")
    return table, table.groupby("assessor")["task"].rank(method="dense", ascending=False) <= 2


def issues():
    """Three of each person's thirteen tasks are held out."""
    names = {"id": "assessor", "block": "task", "issue": "item"}
    table = pd.read_csv(real("choices/issues_best_worst.csv")).rename(columns=names)
    table = table.sort_values(["assessor", "task"], kind="stable")
    value = table.pop("value")
    random = np.random.default_rng(0)
    tasks = np.unique(table["task"])
    hidden = [
        (person, task)
        for person in table["assessor"].unique()
        for task in random.choice(tasks, 3, replace=False)
    ]
    is_hidden = pd.MultiIndex.from_frame(table[["assessor", "task"]]).isin(hidden)
    return table.assign(best=value == 1, worst=value == -1), is_hidden


def bayesm():
    yield heading("Data", "Log loss, bayesm", "preflearn", "ESS/s, bayesm", "preflearn", "Ratio")
    # The libraries are loaded before the clock starts.
    fitted(pf.simulate.best_worst(5, 10, seed=1), min_ess=10)
    for (name, (peer_loss, peer_speed)), split in zip(
        BAYESM.items(), (electricity, issues), strict=True
    ):
        table, is_hidden = split()
        wanted = table["assessor"] <= sized(np.inf, 10)
        fit, seconds = fitted(pf.Choices(table[wanted & ~is_hidden]))
        test = pf.Choices(table[wanted & is_hidden])
        loss = -pf.evaluate(fit, test)["choice_log_likelihood"]
        speed = fit.diagnostics()["ess"].filter(regex="^(mean|spread)").min() / seconds
        speeds = figure(peer_speed), figure(speed), f"{figure(speed / peer_speed)}×"
        yield line(name, f"{peer_loss:.3f}", f"{loss:.3f}", *speeds)


def sizes():
    yield heading("People", "Tasks", "Items", "CPU time", labels=0)
    for people, tasks, items in sized([(200, 20, 40), (2000, 20, 40)], [(9, 4, 5)]):
        _, seconds = fitted(pf.simulate.best_worst(items, people, tasks, 4, seed=1))
        yield line(f"{people:,}", tasks, items, f"{figure(seconds)} s")


TABLES = {"bayesm": bayesm, "logit-sizes": sizes}

if __name__ == "__main__":
    main(TABLES)

"""The mixed logit: beside bayesm, and by size."""

import time

import numpy as np
import pandas as pd
from manual import heading, line
from measuring import figure, main, r_peer, real, run_r, sized
from scipy.special import softmax

import preflearn as pf
from preflearn.compiled import compile_seconds
from preflearn.evaluation.measures import LEAST_PROBABILITY
from preflearn.inference.diagnostics import diagnose

ALTERNATIVES = 4
ATTRIBUTES = ["pf", "cl", "loc", "wk", "tod", "seas"]
PEER = """
table <- read.csv("data.csv")
people <- lapply(split(table, table$person), function(own) list(
  y = apply(matrix(own$picked, {alternatives}), 2, which.max), X = as.matrix(own[-(1:2)])))
set.seed(1)
seconds <- system.time(fit <- bayesm::rhierMnlRwMixture(list(p = {alternatives}, lgtdata = people),
  list(ncomp = 1), list(R = {iterations}, keep = 10, nprint = 0)))
moments <- sapply(fit$nmix$compdraw, function(draw)
  c(draw[[1]]$mu, sqrt(diag(crossprod(solve(draw[[1]]$rooti))))))
writeBin(seconds[["user.self"]], "seconds.bin")
writeBin(as.double(moments), "moments.bin")
writeBin(as.double(fit$betadraw), "utilities.bin")
"""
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


def picks(table):
    """The peer's table: each person's number, whether the row is picked, and its attributes.

    A worst is a second pick from the same set, on negated utilities.
    """
    person = table["assessor"].rank(method="dense").astype(int) - 1
    if "worst" in table:
        items = pd.get_dummies(table["item"], drop_first=True, dtype=float)
        kinds = {"best": items, "worst": -items}
    else:
        kinds = {"best": table[ATTRIBUTES]}
    return pd.concat(
        pd.DataFrame({"person": person, "picked": table[kind].astype(int)}).join(attributes)
        for kind, attributes in kinds.items()
    )


def by_peer(train, test):
    """Its held-out log loss, and its effective draws a second."""
    script = PEER.format(alternatives=ALTERNATIVES, iterations=sized(20_000, 200))
    found = run_r(script, picks(train))
    held_out = picks(test)
    attributes = held_out.drop(columns=["person", "picked"]).to_numpy()
    n_attributes = attributes.shape[1]
    moments = found["moments"].reshape(-1, 2 * n_attributes)
    kept = slice(len(moments) // 10, None)
    own = found["utilities"].reshape(len(moments), n_attributes, -1)[kept]
    chances = 0
    for draw in own:
        utilities = (attributes * draw.T[held_out["person"]]).sum(axis=1)
        chances += softmax(utilities.reshape(-1, ALTERNATIVES), axis=1).ravel() / len(own)
    loss = -np.log(chances[held_out["picked"] == 1].clip(LEAST_PROBABILITY)).mean()
    return loss, diagnose(moments[None, kept]).ess.min() / found["seconds"].item()


def by_us(train, test):
    fit, seconds = fitted(pf.Choices(train))
    loss = -pf.evaluate(fit, pf.Choices(test))["choice_log_likelihood"]
    return loss, fit.diagnostics()["ess"].filter(regex="^(mean|spread)").min() / seconds


def bayesm():
    yield f"Against {r_peer('bayesm')}.\n"
    yield heading("Data", "Log loss, bayesm", "preflearn", "ESS/s, bayesm", "preflearn", "Ratio")
    # The libraries are loaded before the clock starts.
    fitted(pf.simulate.best_worst(5, 10, seed=1), min_ess=10)
    studies = {"Electricity suppliers": electricity, "Political issues, best-worst": issues}
    for name, split in studies.items():
        table, is_hidden = split()
        wanted = table["assessor"] <= sized(np.inf, 10)
        parts = table[wanted & ~is_hidden], table[wanted & is_hidden]
        peer_loss, peer_speed = by_peer(*parts)
        loss, speed = by_us(*parts)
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

"""The mixed logit: beside bayesm, by size, and beside Mallows on the next items of real lists."""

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
COMPLETE = {
    "Potatoes": "rankings/potato_visual.csv",
    "Breakfast": "preflib/00035-00000002.soc",
    "Occupations": "rankings/occupations.csv",
    "APA 1980": "rankings/apa_1980.csv",
    "Dublin West": "rankings/dublin_west_2002.csv",
}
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


def complete_ranks(file):
    """Of up to 1,000 of the people who ranked every item."""
    data = pf.read(real(file), unranked="below")
    table = data.take(data.lengths == data.n_items).one_row_each().rank_table()
    return table.sample(min(len(table), sized(1000, 12)), random_state=0).reset_index(drop=True)


def cuts(ranks):
    """What is shown of the rankings, and which items are then to be found."""
    few = ranks.shape[1] <= 5
    wanted = 1 if few else 3
    yield (
        "Top 3",
        pf.Rankings(ranks.where(ranks <= 3), "below"),
        (ranks - 3).isin(range(1, wanted + 1)),
    )
    size = 3 if few else 5
    seen = np.random.default_rng(1).random(ranks.shape).argsort(axis=1) < size
    subsets = pf.Rankings(ranks.where(seen).rank(axis=1), "unseen")
    yield f"{size} at random", subsets, ranks <= wanted


def hits_and_claims(fit, is_wanted):
    """For each person, the share of her list that is right, and its mean stated probability."""
    offered = fit.recommend(int(is_wanted.iloc[0].sum()))
    hits = is_wanted.to_numpy()[offered["assessor"], is_wanted.columns.get_indexer(offered["item"])]
    means = offered.assign(hit=hits).groupby("assessor")[["hit", "probability"]].mean()
    return means["hit"], means["probability"]


def next_items():
    names = "Data", "Shown", "People", "Mallows", "Mixed logit", "Gain", "Stated less found"
    yield heading(*names, labels=2)
    min_ess = sized(100, 10)
    for name, file in list(COMPLETE.items())[: sized(None, 1)]:
        ranks = complete_ranks(file)
        for shown, data, is_wanted in cuts(ranks):
            rival, _ = hits_and_claims(pf.Mallows().fit(data, seed=1, min_ess=min_ess), is_wanted)
            hits, claims = hits_and_claims(fitted(data, min_ess)[0], is_wanted)
            gaps = [
                f"{100 * d.mean():+.1f} ± {100 * d.sem():.1f}"
                for d in (hits - rival, claims - hits)
            ]
            rates = f"{100 * rival.mean():.1f}", f"{100 * hits.mean():.1f}"
            yield line(name, shown, f"{len(ranks):,}", *rates, *gaps)


TABLES = {"bayesm": bayesm, "logit-sizes": sizes, "next-items": next_items}

if __name__ == "__main__":
    main(TABLES)

"""Peer marks against the plain mean, the median and a ridge with grader bias."""

import resource
import tempfile

import numpy as np
import pandas as pd
from manual import heading, line
from measuring import PREFLEARN, main, process, shown, sized
from scipy import sparse
from scipy.sparse.linalg import cg

import preflearn as pf

MIXED = {"noise_spread": 0.4, "lazy": 0.1}
FIVE = {"mean": 3.6, "sd": 0.8, "bias": 0.4, "noise": 0.5, "scale": (1, 5)}
# The options of `simulate.peer_marks`, and how many submissions staff mark.
CLASSES = {
    "All alike, with no bias": ({"bias": 0}, 0),
    "Biased": ({}, 0),
    "Biased, some far noisier": ({"noise_spread": 0.6}, 0),
    "Biased, a fifth give full marks": ({"lazy": 0.2}, 0),
    "Biased, a fifth give all the same mark": ({"lazy": 0.2, "habit": "same"}, 0),
    "Biased, a fifth mark at random": ({"lazy": 0.2, "habit": "random"}, 0),
    "Mixed": (MIXED, 0),
    "Mixed, a class of 25": (MIXED | {"students": 25}, 0),
    "Mixed, two marks each": (MIXED | {"each": 2}, 0),
    "Mixed, averaging 88": (MIXED | {"mean": 88}, 0),
    "Mixed, marks from 1 to 5": (MIXED | FIVE, 0),
    "Biased, 5 too high; 40 staff marks": ({"too_high": 5}, 40),
    "Mixed, 10 too high; 40 staff marks": (MIXED | {"too_high": 10}, 40),
}


def ridge(data):
    """Least squares of submission + grader, with a penalty of 1 on each grader's bias."""
    rows = np.arange(len(data))
    sides = (data.item_codes, data.assessor_codes)
    design = sparse.hstack([sparse.csr_array((np.ones(len(rows)), (rows, c))) for c in sides])
    penalties = sparse.diags_array(np.repeat([0.0, 1.0], [data.n_items, data.n_assessors]))
    mean = data.values.mean()
    solved, _ = cg(design.T @ design + penalties, design.T @ (data.values - mean))
    return pd.Series(mean + solved[: data.n_items], data.items)


def scores(options, n_anchors, seed):
    """Each method's RMSE on the submissions that staff did not mark, and our coverage."""
    data = pf.simulate.peer_marks(**{"students": 200} | options, seed=seed)
    rows = data.to_table().groupby("item")
    truth = rows["deserved"].first()
    anchors = truth.sample(n_anchors, random_state=seed).round()
    truth = truth.drop(anchors.index)
    ours = pf.grade(data, anchors=anchors, seed=seed).table().loc[truth.index]
    marks = [ours["mark"], rows["rating"].mean(), rows["rating"].median(), ridge(data)]
    errors = [((each - truth) ** 2).mean() ** 0.5 for each in marks]
    return *errors, truth.between(ours["mark_low"], ours["mark_high"]).mean()


def accuracy():
    names = ("`grade`", "Mean", "Median", "Ridge", "Under the mean", "Lead on the best", "Covered")
    yield heading("Graders", *names)
    for name, (options, n_anchors) in CLASSES.items():
        found = np.array([scores(options, n_anchors, seed) for seed in range(sized(20, 2))])
        *errors, covered = found.mean(axis=0)
        leads = found[:, 1 + np.argmin(errors[1:])] - found[:, 0]
        lead = f"{leads.mean():z.2f} ± {leads.std(ddof=1) / len(leads) ** 0.5:.2f}"
        gain = f"{1 - errors[0] / errors[1]:z.0%}"
        yield line(name, *(f"{error:.2f}" for error in errors), gain, lead, f"{covered:.0%}")


def cost(command, folder):
    """Its processor time on all cores together, and its peak memory."""
    before = resource.getrusage(resource.RUSAGE_CHILDREN)
    megabytes = process(command, folder).megabytes
    after = resource.getrusage(resource.RUSAGE_CHILDREN)
    return after.ru_utime + after.ru_stime - before.ru_utime - before.ru_stime, megabytes


def speed():
    yield heading(
        "Submissions, with four marks each", "Processor time of the whole command", "Peak memory"
    )
    with tempfile.TemporaryDirectory() as folder:
        for students in sized((200, 10_000), (30,)):
            marks = pf.simulate.peer_marks(students, **MIXED, seed=1).to_table()
            marks.drop(columns="deserved").to_csv(f"{folder}/marks.csv", index=False)
            command = [*PREFLEARN, "grade", "marks.csv", "--grades", "A=5,B=20,C=50,D=25"]
            seconds, megabytes = min(cost(command, folder) for _ in range(2))
            yield line(f"{students:,}", shown(seconds), f"{megabytes:,.0f} MB")


TABLES = {"peer-marks": accuracy, "peer-marks-speed": speed}

if __name__ == "__main__":
    main(TABLES)

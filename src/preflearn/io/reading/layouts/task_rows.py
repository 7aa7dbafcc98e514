"""Benchmark results with a row for each task and a column for each model."""

from collections.abc import Iterator
from itertools import compress

import numpy as np
import pandas as pd

from preflearn.data import Rankings
from preflearn.errors import DataError, listed
from preflearn.io.reading.layouts.base import Evidence, Layout, Proposal
from preflearn.io.reading.layouts.people import rankings_of
from preflearn.io.reading.layouts.results import (
    are_marks,
    bare,
    is_better_lower,
    note_other_numbers,
    result_columns,
)
from preflearn.io.reading.layouts.wide.rank_patterns import are_mostly_ranks
from preflearn.io.reading.numbers import (
    HIGHER,
    LOWER,
    like_scales,
    matrix_of,
    positions_in,
    ranked_matrix,
)
from preflearn.io.reading.roles import MODELS, TASKS, Roles

_SUMS = r"(?i)\W*(avg|average|mean|median|overall|total|wins?)\b"
_FEWEST_MODELS = 3


def _propose(roles: Roles) -> Iterator[Proposal]:
    table = roles.table.sample()
    if roles.headed(MODELS) or roles.find("assessor") or table.survey:
        return
    if not (name := roles.take("assessor", TASKS) or _take_corner(roles)):
        return
    roles.table = bare(table)
    names = result_columns(roles)
    if len(names) < _FEWEST_MODELS or not table.cells[name].is_unique:
        return
    numbers = matrix_of(roles.table, names)
    if not are_mostly_ranks(numbers):
        roles.listed = list(compress(names, like_scales(numbers)))
        yield Proposal("a row for each task", Evidence.LABELS, roles, _read)


def _take_corner(roles: Roles) -> str | None:
    """A first cell such as "Classifiers:" speaks of the headings that follow it."""
    name = roles.table.names[0]
    key = roles.keys[name]
    is_corner = name.endswith("s:") and key.removesuffix("s") in MODELS
    return roles.take("assessor", [key]) if is_corner else None


def _read(roles: Roles) -> Rankings:
    table = roles.table = bare(roles.table)
    names = roles.listed
    table.drop_empty([roles.taken["assessor"]])
    note_other_numbers(roles)
    is_sum = table.labels(roles.taken["assessor"]).astype(str).str.match(_SUMS).to_numpy(bool)
    if is_sum.any():
        table.notes.append("Left out the rows that sum up the others.")
        table.keep(~is_sum)
    table.drop_empty(names)
    if roles.options.better is None and not are_marks(matrix_of(table, names)):
        error = DataError("The file does not say whether higher or lower numbers are better.")
        raise error.trying(HIGHER, LOWER)
    positions = positions_in(roles, names, "higher", "a rating")
    tasks = table.labels(roles.taken["assessor"]).astype(str).to_numpy()
    turned = np.array([not roles.options.better and is_better_lower(task) for task in tasks])
    positions[turned] *= -1
    but = f", except in {listed(tasks[turned], 3)}" if turned.any() else ""
    table.notes.append(
        f"Each task ranks {listed(names, 3)}, and {roles.better} numbers are better{but}."
    )
    unranked = roles.options.unranked or "unseen"
    return rankings_of(roles, ranked_matrix(positions), pd.Index(names), unranked)


LAYOUT = Layout(_propose, Evidence.LABELS, kinds=["rankings"])

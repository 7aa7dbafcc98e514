"""`preflearn design`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from cyclopts import Parameter

import preflearn
from preflearn.cli.flags import listed_in
from preflearn.cli.output import check_csv, write_rows
from preflearn.cli.status import DONE, say

if TYPE_CHECKING:
    import pandas as pd


def design(
    *items: str,
    set_size: int | None = None,
    tasks: int | None = None,
    versions: int = 1,
    seed: int | None = None,
    out: Annotated[Path | None, Parameter(alias="-o")] = None,
) -> int:
    """Write a balanced design for a best-worst (MaxDiff) study, as CSV.

    For example:

        preflearn design 20 --versions 100 --out design.csv
        preflearn design tea,coffee,juice,water,milk,cola --set-size 3

    Args:
        items: How many items there are, or their names.
        set_size: How many items a task shows (4).
        tasks: How many each person answers. By default, enough to see each item three times.
        versions: How many different questionnaires to deal out among the people.
        seed: Gives the same design on every run.
        out: A .csv or .tsv file. By default, standard output.
    """
    check_csv(out)
    names = listed_in(items) if len(items) == 1 else list(items)
    is_number = len(names) == 1 and names[0].isdecimal()
    labels = int(names[0]) if is_number else names
    table = preflearn.best_worst_design(labels, set_size, tasks, versions, seed=seed)
    write_rows(table, out)
    say(("" if out is None else f"Wrote {out}. ") + _balance(table))
    return DONE


def _balance(table: "pd.DataFrame") -> str:
    """How evenly the items and their pairs are shown, over all the versions."""
    import numpy as np
    import pandas as pd

    from preflearn.display.text import span

    shown = table.drop(columns=["version", "task"])
    codes, labels = pd.factorize(shown.to_numpy().ravel())
    sets = codes.reshape(shown.shape)
    meetings = np.zeros((len(labels), len(labels)), dtype=np.int64)
    np.add.at(meetings, (sets[..., None], sets[:, None]), 1)
    each, pairs = (
        span(f"{counts.min():,}", f"{counts.max():,}")
        for counts in (meetings.diagonal(), meetings[np.triu_indices(len(labels), 1)])
    )
    return f"Times shown, in all {len(table):,} tasks: each item {each}, each pair {pairs}."

"""Items that a user keeps out of everyone's lists, or out of some people's."""

from collections.abc import Hashable, Iterable
from typing import NamedTuple, TypeAlias, cast

import numpy as np
import pandas as pd

from preflearn.arrays import Array, Sparse
from preflearn.data import Clicks, Ratings, tables
from preflearn.data.labels import positions, several
from preflearn.errors import DataError, listed

# Items; or a table of `item` and perhaps `assessor`, such as earlier lists; or ratings or clicks.
Exclude: TypeAlias = "Hashable | Iterable[Hashable] | tables.TableLike | Ratings | Clicks"


class Exclusions(NamedTuple):
    """The codes of the items barred for everyone, and any matrix of assessors by barred items."""

    items: Array
    pairs: "Sparse | None" = None


def exclusions(exclude: Exclude, assessors: pd.Index, items: pd.Index) -> Exclusions:
    """An item or assessor that the fit lacks is in no list anyway, and so is no error."""
    if exclude is None:
        return Exclusions(np.empty(0, dtype=np.int64))
    if isinstance(exclude, Ratings | Clicks):
        exclude = exclude.to_table()
    if not tables.is_table(exclude):
        codes = positions(items, several(cast(Hashable, exclude)))
        return Exclusions(codes[codes >= 0])
    frame = tables.as_frame(cast("tables.TableLike", exclude))
    if "item" not in frame:
        raise DataError(f"A table to exclude needs a column 'item', not {listed(frame.columns)}.")
    codes = positions(items, pd.Index(frame["item"]))
    frame = frame[codes >= 0]
    codes = codes[codes >= 0]
    if "assessor" not in frame:
        return Exclusions(codes)
    from scipy.sparse import csr_array

    # A row without an assessor is for everyone.
    is_personal = frame["assessor"].notna().to_numpy()
    people = positions(assessors, pd.Index(frame["assessor"][is_personal]))
    cells = people[people >= 0].astype(np.int32), codes[is_personal][people >= 0].astype(np.int32)
    pairs = csr_array((np.ones(len(cells[0]), dtype=bool), cells), (len(assessors), len(items)))
    return Exclusions(codes[~is_personal], pairs)

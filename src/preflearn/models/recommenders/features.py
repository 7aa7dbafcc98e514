"""Tables that describe items, assessors or situations, and their coding as numbers."""

from collections.abc import Iterable
from typing import TYPE_CHECKING, NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import tables
from preflearn.data.labels import positions
from preflearn.errors import DataError, listed, quoted
from preflearn.limits import check_limit

if TYPE_CHECKING:
    from scipy.sparse import csr_array

MAX_COLUMNS = 5000
_SEPARATOR = "|"


class Tagged(NamedTuple):
    """Which distinct text each row has, and those texts' tags, indexed by the text's number."""

    codes: Array
    tags: pd.Series


def read_features(
    table: tables.TableLike, key: str, like: pd.DataFrame | None = None
) -> pd.DataFrame:
    """A user's table of `key` ("item" or "assessor") features, cleaned and indexed by label."""
    table = table.to_frame() if isinstance(table, pd.Series) else table
    frame = tables.long_table(table, f"{key.title()} features", [])
    frame = frame.set_index(key) if key in frame.columns else frame
    labels = pd.Series(frame.index, name=key)
    tables.refuse(labels.isna().to_numpy(), labels, "the cell is empty.")
    tables.refuse(frame.index.duplicated(), labels, "{} has features in an earlier row too.")
    if frame.columns.empty:
        raise DataError(f"The {key} features have no column besides {quoted(key)}.")
    return cleaned(frame, like).set_axis(frame.index.rename(key))


def cleaned(frame: pd.DataFrame, like: pd.DataFrame | None = None) -> pd.DataFrame:
    """Each column as floats or as text: of the same kind as in `like`, or else as it looks."""
    frame = frame.rename(columns=str).reset_index(drop=True)
    names = list(frame.columns if like is None else like.columns)
    if missing := [name for name in names if name not in frame.columns]:
        raise DataError(f"The column {listed(missing)} is missing; the fit used {listed(names)}.")
    columns = {}
    for name in names:
        column = frame[name]
        if column.dtype == object:
            column = column.map(_as_tags)
        elif column.dtype.kind == "M":
            column = (column - pd.Timestamp(0, tz=column.dt.tz)).dt.total_seconds()
        numeric = _looks_numeric(column) if like is None else like[name].dtype.kind == "f"
        if numeric:
            columns[name] = pd.Series(tables.numbers(column, "a feature"))
        else:
            text = column.astype(str).str.strip()
            empty = column.isna() | (text == "")
            tables.refuse(empty.to_numpy(bool), column, "the cell is empty, and needs a feature.")
            columns[name] = text.astype(object)
    return pd.DataFrame(columns)


def _as_tags(cell: object) -> object:
    """A list or a set of tags as one text. Any other cell stays as it is."""
    if isinstance(cell, Iterable) and not isinstance(cell, str):
        return _SEPARATOR.join(sorted(map(str, cell))) or _SEPARATOR
    return cell


def _looks_numeric(column: pd.Series) -> bool:
    if isinstance(column.dtype, pd.CategoricalDtype):
        return False
    given = pd.Series(column.dropna().unique())
    if not pd.api.types.is_numeric_dtype(given):
        given = given[given.astype(str).str.strip() != ""]
    return bool(pd.to_numeric(given, errors="coerce").notna().all())


def rows_for(features: pd.DataFrame, labels: pd.Index) -> pd.DataFrame:
    """The features of each label, in order."""
    found = positions(features.index, labels)
    if (found < 0).any():
        key = features.index.name
        raise DataError(
            f"There are no features for the {key} {listed(labels[found < 0])}. {key}_features "
            f"needs a row for each {key}, named by its index or by a column {quoted(key)}."
        )
    return features.iloc[found].set_axis(labels)


class Coding:
    """Turns cleaned tables into sparse matrices, in the way that suits the table it was made from.

    The first column is constant. Numbers are standardized. Text has a column for each tag that
    occurs more than once: a tag of one row alone, such as a title, says nothing of another.
    """

    def __init__(self, table: pd.DataFrame) -> None:
        self.table = table
        self.tags: dict[str, pd.Index] = {}
        self.scales: dict[str, tuple[float, float]] = {}
        for name, column in table.items():
            if column.dtype.kind == "f":
                self.scales[name] = (column.mean(), column.std(ddof=0) or 1.0)
            else:
                codes, tags = tags_of(column)
                counts = pd.Series(np.bincount(codes)[tags.index]).groupby(tags.to_numpy()).sum()
                self.tags[name] = counts.index[counts > 1]
        width = len(self.scales) + sum(map(len, self.tags.values()))
        check_limit("numeric features and tags", width, MAX_COLUMNS, "Merge the rare tags.")

    def matrix(self, table: pd.DataFrame) -> "csr_array":
        """A row for each of the table's. A tag that the coding lacks is passed over."""
        from scipy import sparse

        numbers = [(table[name].to_numpy() - mean) / sd for name, (mean, sd) in self.scales.items()]
        blocks = [sparse.csr_array(np.column_stack([np.ones(len(table)), *numbers]))]
        for name, known in self.tags.items():
            codes, tags = tags_of(table[name])
            columns = known.get_indexer(tags)
            is_known = columns >= 0
            cells = (tags.index.to_numpy()[is_known], columns[is_known])
            shape = (codes.max() + 1, len(known))
            by_text = sparse.csr_array((np.ones(is_known.sum()), cells), shape=shape)
            blocks.append(by_text[codes])
        return sparse.hstack(blocks, format="csr", dtype=np.float32)


def tags_of(column: pd.Series) -> Tagged:
    """The tags in a column of text such as "Drama|War"."""
    codes, distinct = pd.factorize(column)
    split = [dict.fromkeys(map(str.strip, text.split(_SEPARATOR))) for text in distinct]
    tags = pd.Series([[tag for tag in each if tag] for each in split], dtype=object)
    return Tagged(codes, tags.explode().dropna())

"""Respondents by number, for whatever is handed on to others."""

import ast
import re
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.data.interactions import Interactions
from preflearn.errors import quoted

# Each stretch of a note that could be Python's spelling of a text. They may overlap.
_SPELLED = re.compile(r"""(?=((['"])(?:(?!\2)[^\\]|\\[\\'nrtxuU])*\2))""")
_NUMBERED = re.compile(r"[Aa]ssessor (-?\d{1,20})")
# `quoted` shortens a long label, but keeps at least this much.
_CHARACTERS_KEPT = 50


class Respondents:
    """Calls each assessor by her first row in her file, as in "Row 12" or "Batch 2, row 12"."""

    def __init__(self, data: Dataset) -> None:
        self._data = data

    def numbers(self, positions: Array) -> pd.Index:
        """What to call the assessors at these positions."""
        batches, rows = self._first_rows
        names = []
        for position in positions:
            if not rows[position]:
                # Known only by her features.
                names.append(f"No. {position + 1}")
            elif len(self._data.parts) == 1:
                names.append(f"Row {rows[position]}")
            else:
                names.append(f"Batch {batches[position]}, row {rows[position]}")
        return pd.Index(names, name="assessor")

    def numbered(self, labels: pd.Index) -> pd.Index:
        """What to call the assessors with these labels."""
        return self.numbers(self._data.assessors.get_indexer(labels))

    def called(self, positions: Array, people: bool) -> pd.Index:
        """Their labels if `people` asks for them and the data have any, and else their numbers."""
        if people and not all(part.anonymous for part in self._data.parts):
            return self._data.assessors[positions]
        return self.numbers(positions)

    def unnamed(self, texts: Sequence[str]) -> tuple[str, ...]:
        """Notes with a number in place of each label that they quote."""
        whole = "\n".join(texts)
        if not whole or all(part.anonymous for part in self._data.parts):
            return tuple(texts)
        suspects = self._maybe_quoted_in(whole)
        for position, label in zip(suspects, self._data.assessors[suspects].tolist(), strict=True):
            if quoted(label) in whole:
                (number,) = self.numbers(np.array([position]))
                pattern = self._mention(label)
                texts = [pattern.sub(f"[{number}]", text) for text in texts]
        return tuple(texts)

    def _maybe_quoted_in(self, text: str) -> Array:
        """The positions of those who need to be looked for, which in a crowd are very few."""
        labels = self._data.assessors
        if labels.dtype.kind in "iu":
            return np.flatnonzero(labels.isin([int(each) for each in _NUMBERED.findall(text)]))
        if labels.inferred_type != "string":
            return np.arange(len(labels))
        starts = set()
        for spelled, _ in _SPELLED.findall(text):
            with suppress(SyntaxError, ValueError):
                starts.add(ast.literal_eval(spelled)[:_CHARACTERS_KEPT])
        return np.flatnonzero(labels.str[:_CHARACTERS_KEPT].isin(starts))

    def _mention(self, label: object) -> re.Pattern[str]:
        """A bare number, or a label that is also an item's, is hers only after "assessor"."""
        is_surely_hers = isinstance(label, str) and label not in self._data.items
        before = "" if is_surely_hers else "(?<=[Aa]ssessor )"
        return re.compile(before + re.escape(quoted(label)) + r"(?!\w)")

    @cached_property
    def _first_rows(self) -> tuple[Array, Array]:
        """Each assessor's first batch and her first row in it, from 1; or 0 if she has no row."""
        batches = np.zeros(len(self._data.assessors), dtype=np.int64)
        rows = np.zeros_like(batches)
        for number, part in reversed(list(enumerate(self._data.parts))):
            own, first = np.unique(part.assessor_codes, return_index=True)
            who = self._data.assessor_codes(number)[own]
            batches[who] = number + 1
            if part.row_numbers is not None:
                rows[who] = part.row_numbers[first]
            elif part.anonymous and isinstance(part, Interactions):
                # A matrix has a row for each assessor, and the data have one for each cell.
                rows[who] = own + 1
            else:
                rows[who] = first + 1
        return batches, rows

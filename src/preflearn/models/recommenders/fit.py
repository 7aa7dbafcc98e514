"""What every fitted recommender has, besides its lists."""

import math
from abc import abstractmethod
from collections.abc import Hashable, Iterable, Mapping
from dataclasses import asdict
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data.labels import several
from preflearn.data.tables import quick_frame
from preflearn.display.overview import Overview
from preflearn.display.table import Table
from preflearn.errors import DataError, check_whole, quoted
from preflearn.models.recommenders.lists import Lists, best_first, code_of
from preflearn.models.recommenders.validation import LIST_LENGTH
from preflearn.results.result import Result

# An update chooses the settings afresh once the data have grown by this factor.
MOST_GROWTH = 2
_SIMILARITY = pd.Index(["similarity"])


class Served(NamedTuple):
    """The answer to one request: labels, best first, and how many of a history's were unknown."""

    items: list[Hashable]
    scores: Array
    unknown: int = 0


class Request(NamedTuple):
    """One list of `m` of the `allowed` items, or of all. `barred` is sorted, and of int32."""

    m: int
    barred: Array
    allowed: Array | None


class RecommenderFit(Result, Lists):
    """A fit of ratings or clicks.

    Attributes:
        settings: The model's options as they were given or chosen.
        choice: Why `Recommender` chose this model, if it did.
    """

    settings: Any
    seed: int
    choice = ""

    @property
    def has_individuals(self) -> bool:
        return True

    @property
    def popularity(self) -> pd.Series:
        """The scores of someone of whom nothing is known."""
        return pd.Series(self._popularity(), self.items, name="popularity", copy=True)

    def explain_choice(self, choice: str) -> None:
        self.choice = choice
        if choice:
            self.notes = (*self.notes, choice)

    def overview(self) -> Overview:
        name = self._popularity_name
        table = Table(
            "popular",
            self.popularity.nlargest(LIST_LENGTH).to_frame(name),
            "The popular items, which someone with no history is offered:",
            shares=["clicked_by", "liked_by"],
        )
        facts = {"model": repr(self.model), "seed": self.seed} | asdict(self.settings)
        facts |= self.data.weight_facts
        return Overview(self.title, self.data.describe(), (table,), notes=self.notes, facts=facts)

    def similar_items(
        self,
        item: Hashable,
        m: int = 10,
        *,
        candidates: Iterable[Hashable] | None = None,
        exclude: Iterable[Hashable] | None = None,
    ) -> pd.DataFrame:
        """The `m` other items that are most like this one, with their `similarity`.

        That is a cosine, shrunk for an item whose likeness rests on little data.
        """
        code = code_of(self.items, item)
        codes, values = self._nearest(code, self._request(m, [code], exclude, candidates))
        return quick_frame([values], _SIMILARITY, self.items[codes])

    def serve(
        self,
        m: int,
        assessor: Hashable = None,
        *,
        history: Iterable[Hashable] | Mapping[Hashable, float] | None = None,
        similar_to: Hashable = None,
        candidates: Iterable[Hashable] | None = None,
        exclude: Iterable[Hashable] | None = None,
    ) -> Served:
        """One list, without the cost of a table. Give one of the next three.

        Args:
            assessor: Someone in the fit.
            history: A newcomer's items, oldest first; or a dict of her ratings or counts. In a
                fit of ratings, an item without one gets the highest.
            similar_to: An item, as for `similar_items`.
            candidates, exclude: The only items that may be listed, and those that may not.
        """
        if (assessor is not None) + (history is not None) + (similar_to is not None) != 1:
            raise ValueError("Give one of assessor, history and similar_to.")
        n_unknown = 0
        if similar_to is not None:
            code = code_of(self.items, similar_to)
            codes, scores = self._nearest(code, self._request(m, [code], exclude, candidates))
        elif history is not None:
            values, n_unknown = self._read_history(history)
            request = self._request(m, np.sort(np.fromiter(values, np.int32)), exclude, candidates)
            codes, scores = self._for_history(values, request) if values else self._popular(request)
        else:
            person = code_of(self.assessors, assessor)
            matrix = self._observed.matrix
            seen = matrix.indices[matrix.indptr[person] : matrix.indptr[person + 1]]
            request = self._request(m, seen, exclude, candidates)
            is_blank = self._blank[person]
            codes, scores = self._popular(request) if is_blank else self._for(person, request)
        return Served(self._labels.take(codes).tolist(), scores, n_unknown)

    @property
    @abstractmethod
    def _popularity_name(self) -> str:
        """The heading of `popularity`."""

    @abstractmethod
    def _for(self, person: int, request: Request) -> tuple[Array, Array]:
        """Codes and scores for one of the assessors."""

    @abstractmethod
    def _for_history(self, values: dict[int, float], request: Request) -> tuple[Array, Array]:
        """The same for a newcomer with these ratings or counts by item code, oldest first."""

    @abstractmethod
    def _nearest(self, item: int, request: Request) -> tuple[Array, Array]:
        """Codes and similarities."""

    def _popular(self, request: Request) -> tuple[Array, Array]:
        merits = self._popularity()
        order = self._by_popularity
        if request.allowed is not None:
            order = best_first(merits, request.allowed)
        first = order[: request.m + len(request.barred)]
        codes = first[~np.isin(first, request.barred)][: request.m]
        return codes, merits[codes]

    def _request(
        self,
        m: int,
        seen: Array | list[int],
        exclude: Iterable[Hashable] | None,
        candidates: Iterable[Hashable] | None,
    ) -> Request:
        check_whole("m", m)
        barred = np.asarray(seen, dtype=np.int32)
        if exclude is not None:
            codes = [code for label in several(exclude) if (code := self._code(label)) is not None]
            barred = np.sort(np.append(barred, np.array(codes, dtype=np.int32)))
        return Request(min(m, len(self._labels)), barred, self._allowed(candidates))

    def _read_history(
        self, history: Iterable[Hashable] | Mapping[Hashable, float]
    ) -> tuple[dict[int, float], int]:
        """Values by item code in the order in which they were last met, and the unknown's count."""
        implicit = self._observed.implicit
        given: Iterable[tuple[Hashable, float]]
        if isinstance(history, Mapping):
            given = [(label, self._checked(label, value)) for label, value in history.items()]
        else:
            usual = 1.0 if implicit else self._highest_rating
            labels = several(history)
            quickly = dict.fromkeys(map(self._codes.get, labels), usual)
            if len(quickly) == len(labels) and None not in quickly:
                return cast(dict[int, float], quickly), 0
            given = [(label, usual) for label in labels]
        values: dict[int, float] = {}
        n_unknown = 0
        for label, value in given:
            if (code := self._code(label)) is None:
                n_unknown += 1
            elif not implicit:
                values.pop(code, None)
                values[code] = value
            elif value:
                values[code] = values.pop(code, 0) + value
        return values, n_unknown

    def _checked(self, label: Hashable, value: object) -> float:
        implicit = self._observed.implicit
        is_number = isinstance(value, int | float | np.integer | np.floating)
        number = float(value) if is_number else math.nan  # type: ignore[arg-type]
        if not math.isfinite(number) or (implicit and number < 0):
            kind = "a count" if implicit else "a rating"
            raise DataError(f"The history gives {quoted(label)} {quoted(value)}: not {kind}.")
        return number

    def _code(self, label: Hashable) -> int | None:
        """As in `positions`, 7 also finds "7", and "7" finds 7."""
        code = self._codes.get(label)
        return self._codes.get(str(label)) if code is None else code

    @cached_property
    def _codes(self) -> dict[Hashable, int]:
        labels = self._labels.tolist()
        as_text: dict[Hashable, int] = {str(label): code for code, label in enumerate(labels)}
        return as_text | {label: code for code, label in enumerate(labels)}

    @cached_property
    def _labels(self) -> Array:
        return np.asarray(self.items.to_numpy(dtype=object))

    @cached_property
    def _by_popularity(self) -> Array:
        return best_first(self._popularity())

    @cached_property
    def _highest_rating(self) -> float:
        return float(self._observed.ratings.max())

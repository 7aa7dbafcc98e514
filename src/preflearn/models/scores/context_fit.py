"""The answers of a score model whose assessors have covariates."""

from collections.abc import Mapping
from dataclasses import replace
from functools import cached_property
from types import MappingProxyType
from typing import Any, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.data import Comparisons, Dataset, Preferences, Rankings
from preflearn.display.overview import Overview, Table
from preflearn.inference import Draws, Run
from preflearn.models.scores.posterior import SmoothPosterior, score_draws
from preflearn.models.scores.predictors.slopes import Sloped
from preflearn.models.scores.results import MOST_PREDICTIVE_DRAWS, ScoreFit

_CELLS_AT_ONCE = 2**21


class ContextFit(ScoreFit):
    """Every usual answer is for an average assessor, unless moved by `at`.

    Attributes:
        covariates: The values that `at` was given.
    """

    def __init__(
        self, posterior: SmoothPosterior, run: Run, covariates: Mapping[str, Any] | None = None
    ) -> None:
        super().__init__(posterior, run)
        assert posterior.context is not None
        self.context, self.covariates = posterior.context, dict(covariates or {})
        context, columns = self.context, self.context.at(self.covariates)
        self._offsets = columns - context.centres
        places = []
        for name, span in context.spans.items():
            if context.levels[name] is not None:
                places.append(f"{name} = {self.covariates.get(name, 'the mix in the data')}")
                continue
            value, low, high = (each[span.start] for each in (columns, context.lows, context.highs))
            places.append(f"{name} = {value:g}" + " (its average)" * (name not in self.covariates))
            if not low <= value <= high:
                self.notes += (
                    f"The data have {name} from {low:g} to {high:g}, so the answers at {value:g} "
                    "rest on a straight line alone.",
                )
        self.title += f". Answers for {', '.join(places)}."

    def at(self, covariates: Mapping[str, Any] | None = None, /, **named: Any) -> Self:
        """The same fit, answering for assessors with these values: `fit.at(age=30)`.

        A covariate that is left out is at its average.
        """
        if not isinstance(covariates, Mapping | pd.Series | None):
            raise ValueError("Give each value with its covariate's name, as in at(age=30).")
        given = {} if covariates is None else dict(covariates.items())
        assert isinstance(self.posterior, SmoothPosterior)
        return type(self)(self.posterior, self.run, given | named)

    @property
    def draws(self) -> "MappingProxyType[str, Any]":
        return MappingProxyType(self._own_draws)

    @cached_property
    def _own_draws(self) -> Draws:
        draws = self.run.draws
        if not self.covariates:
            return draws
        own = score_draws(draws["scores"] + self._offsets @ draws["slopes"])
        for array in own.values():
            array.flags.writeable = False
        return draws | own

    def effects(self) -> pd.DataFrame:
        """How each covariate shifts each item's score against the others, largest first.

        `effect` is for one more unit of a number, or for a level against the average assessor.
        It has an `sd`, 95% limits `low` and `high`, and the `probability` that it is positive.
        """
        tables = {}
        for name, slopes in zip(self.context.columns, self._slopes.swapaxes(0, 1), strict=True):
            low, high = np.quantile(slopes, [0.025, 0.975], axis=0)
            columns = {"effect": slopes.mean(axis=0), "sd": slopes.std(axis=0, ddof=1)}
            columns |= {"low": low, "high": high, "probability": (slopes > 0).mean(axis=0)}
            tables[name] = pd.DataFrame(columns, self.items).sort_values("effect", ascending=False)
        return pd.concat(tables, names=["covariate"])

    def overview(self) -> Overview:
        whole = super().overview()
        effects = self.effects().rename(columns={"probability": "p_positive"})
        caption = "How the covariates shift each score: per unit, or against the average assessor."
        return replace(
            whole, tables=(*whole.tables, Table("effects", effects, caption, ["p_positive"]))
        )

    def pair_probabilities(self, a: Array, b: Array, assessors: Array | None = None) -> Array:
        """As for any score fit. An assessor of the data answers at her own average covariates."""
        found = super().pair_probabilities(a, b)
        if assessors is None:
            return found
        a, b, assessors = np.asarray(a), np.asarray(b), np.asarray(assessors)
        every, known = self._predictive_stride, np.flatnonzero(assessors >= 0)
        scores = self.run.draws["scores"].reshape(-1, len(self.items))[::every]
        others = {name: draws[::every] for name, draws in self._sample()[1].items()}
        slopes = self._slopes[::every]
        step = max(1, _CELLS_AT_ONCE // slopes[..., 0].size)
        for rows in np.split(known, range(step, len(known), step)):
            shifts = (slopes[..., a[rows]] - slopes[..., b[rows]]) * self._people[assessors[rows]].T
            gaps = scores[:, a[rows]] - scores[:, b[rows]] + shifts.sum(axis=1)
            found[rows] = self.model.win_probability(gaps, others).mean(axis=0)
        return found

    def resume(self, **settings: Any) -> Self:
        """As for any fit. The new one answers for the same values."""
        return super().resume(**settings).at(self.covariates)

    def saved_state(self) -> dict[str, Any]:
        return super().saved_state() | {"covariates": self.covariates}

    @classmethod
    def from_saved_state(cls, model: Any, data: Dataset, state: dict[str, Any]) -> Self:
        return super().from_saved_state(model, data, state).at(state["covariates"])

    @property
    def _slopes(self) -> Array:
        slopes = self.run.draws["slopes"]
        return slopes.reshape(-1, *slopes.shape[2:])

    @property
    def _predictive_stride(self) -> int:
        return -(-len(self._slopes) // MOST_PREDICTIVE_DRAWS)

    @cached_property
    def _people(self) -> Array:
        """How far each assessor's covariates are from the average, in the user's units."""
        totals = np.zeros((len(self.data.assessors), len(self._offsets)))
        counts = np.zeros((len(totals), 1))
        for number, part in enumerate(self.data.parts):
            who = self.data.assessor_codes(number)
            who = who[part.assessor_codes] if isinstance(part, Rankings | Comparisons) else who
            np.add.at(totals, who, self.context.rows(part) * self.context.scales)
            np.add.at(counts, who, 1)
        return np.asarray(totals / np.maximum(counts, 1))

    def _predictive(self, term: Any, part: Preferences) -> tuple[Any, Array]:
        """New rows answer at their own covariates."""
        n, columns = len(self.items), self.context.rows(part) * self.context.scales
        scores = self.run.draws["scores"].reshape(-1, 1, n)
        points = np.concatenate([scores, self._slopes], axis=1).reshape(len(scores), -1)
        return Sloped.of(term, n, n, columns, merge=False), points

"""The outcome of a comparison of models: a table, and a verdict in words."""

from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from preflearn.data import Comparisons, Dataset, Preferences
from preflearn.display.overview import Overview, Presentable
from preflearn.display.respondents import Respondents
from preflearn.display.table import Table
from preflearn.display.text import joined, percent
from preflearn.errors import DataError, counted, listed
from preflearn.evaluation.baseline import RULES
from preflearn.evaluation.candidates import BASELINE
from preflearn.evaluation.measures import BINS, MEASURES, Scores, calibration_error, mean_of
from preflearn.evaluation.splits import Split
from preflearn.evaluation.uncertainty import independent_units, paired_standing

_HIDDEN = {
    "assessors": "whole assessors",
    "pairs": "some comparisons",
    "cells": "some of each assessor's items",
    "tasks": "some of each assessor's choices",
    "next": "the next {k} of top-k lists",
    "latest": "the latest rows",
    "recent": "each assessor's latest items",
}
_WORDS = {
    "log_likelihood": "log-likelihood per ranking",
    "choice_log_likelihood": "log-likelihood per pick",
    "choice_accuracy": "the share of picks foreseen",
    "pair_log_likelihood": "log-likelihood per pair",
    "pair_accuracy": "the share of pairs put in the right order",
    "rmse": "RMSE",
    "ndcg": "NDCG@{k}",
    "hits": "hits in a list of {k}",
    "precision": "precision at {k}",
    "recall": "recall at {k}",
}


class Trial(NamedTuple):
    """One model on one fold. `scores` is None if it could not be fitted."""

    scores: Scores | None
    converged: bool = True
    failure: str = ""


OUT_OF_TIME = Trial(None, converged=False)


class Standings(Presentable):
    """Models ranked by their predictions of held-out data.

    Attributes:
        table: A row for each model, best first: `rank`, the `measure`, its `difference` from the
            best with the paired standard error `se`, `probability_best`, the other measures,
            `calibration_error` and `status` ("ok", "not converged", "out of time", "failed" or
            "not ranked").
        measure: The name of the measure that sets the order.
        best: The name of the first model, which may be "Baseline".
        best_converged: Whether all its fits converged. If not, its lead is not to be relied on.
        models: The models by name.
        calibration: By model and tenth of probability: `predicted`, `observed` and `count`.
        verdict, notes: The outcome in words, and what to know before trusting it.
    """

    def __init__(
        self,
        part: Preferences,
        by: str,
        splits: list[Split],
        models: dict[str, Any],
        trials: dict[str, list[Trial]],
        measure: str | None,
        k: int,
        seed: int,
        notes: tuple[str, ...],
    ) -> None:
        self.holdout = by
        self.models = models
        self.k = k
        self.seed = seed
        self.subject = part.describe()
        self.folds = len(splits)
        self._respondents = Respondents(Dataset(part))
        records = {
            name: _pooled([trial.scores for trial in each if trial.scores is not None])
            for name, each in trials.items()
            if all(trial.scores is not None for trial in each)
        }
        failures = {
            name: next((t.failure for t in each if t.failure), "") for name, each in trials.items()
        }
        self.measure = _chosen_measure(records, failures, measure)
        ranked = {n: r.rows[self.measure] for n, r in records.items() if self.measure in r.rows}
        standing = paired_standing(self.measure, ranked, *independent_units(part, by, splits))
        others = {
            name: {
                m: mean_of(m, record.rows[m])
                for m in MEASURES
                if m in record.rows and m != self.measure
            }
            | ({"calibration_error": calibration_error(record.bins)} if record.bins.any() else {})
            for name, record in records.items()
        }
        order = [*standing.index, *(name for name in trials if name not in ranked)]
        table = standing.reindex(order).join(pd.DataFrame(others).T).rename_axis("model")
        late = {name: sum(not trial.converged for trial in trials[name]) for name in records}
        table["status"] = [_status(trials[name], ranked=name in ranked) for name in order]
        self.table = table.astype({"rank": "Int64"})
        self.best = str(order[0])
        self.calibration = _calibration(records)
        self.best_converged = not late[self.best]
        self.verdict = self._verdict() + self._caution() + self._untested()
        self.notes = (*part.notes, *notes, *self._notes(part, records[BASELINE], failures, late))

    def respondents(self) -> Respondents:
        return self._respondents

    def overview(self) -> Overview:
        main = ["rank", self.measure, "difference", "se", "probability_best"]
        if (self.table["status"] != "ok").any():
            main.append("status")
        rest = self.table.drop(columns=[*main, "status"], errors="ignore").dropna(how="all")
        tables = [
            Table("models", self.table, shown=False),
            Table("standings", self.table[main], probabilities=["probability_best"]),
            Table("other_measures", rest, shown=bool(rest.size)),
            Table("calibration", self.calibration, shown=False),
        ]
        hidden = _HIDDEN[self.holdout].format(k=self.k)
        title = f"Models ranked by {self._words}, with {hidden} held out"
        if self.folds > 1:
            title += f" in {self.folds} folds"
        facts = {
            "best": self.best,
            "best_converged": self.best_converged,
            "measure": self.measure,
            "holdout": self.holdout,
            "folds": self.folds,
            "seed": self.seed,
        }
        return Overview(title, self.subject, tuple(tables), self.verdict, self.notes, facts)

    @property
    def _words(self) -> str:
        return _WORDS[self.measure].format(k=self.k)

    def _verdict(self) -> str:
        ranked = self.table[self.table["rank"].notna()]
        late = ranked.index[ranked["status"] == "not converged"]
        ranked = ranked.rename(index={name: f"{name} [not converged]" for name in late})
        best = ranked.index[0]
        if len(ranked) < 2 or ranked["se"].isna().any():
            return f"{best} is first, but there is too little to say how surely."
        chance = ranked["probability_best"].iloc[0]
        others = ranked.iloc[1:]
        close = others.index[others["difference"].abs() <= 2 * others["se"]]
        first = "The naive baseline" if self.best == BASELINE else best
        if BASELINE in close or (self.best == BASELINE and len(close)):
            leaders = list(ranked.index[ranked["rank"] == 1])
            first = f"{joined(leaders)} {'is' if len(leaders) == 1 else 'are'} first"
            return f"No model predicts clearly better than the naive baseline. {first}."
        if len(close):
            rivals = f"{joined(list(close))} {'is' if len(close) == 1 else 'are'}"
            return (
                f"{first} predicts best, but not surely (probability {percent(chance)}): "
                f"{rivals} within two standard errors of it."
            )
        text = f"{first} predicts best, with probability {percent(chance)}."
        gap = abs(others["difference"].iloc[0])
        error = others["se"].iloc[0]
        return f"{text} It leads {others.index[0]} by {gap:.3g} ± {error:.2g}."

    def _caution(self) -> str:
        if self.best_converged:
            return ""
        settled = self.table.index[self.table["status"] == "ok"].drop(BASELINE, errors="ignore")
        rival = f" The best model that converged is {settled[0]}." if len(settled) else ""
        return f" Do not rely on that lead.{rival}"

    def _untested(self) -> str:
        names = list(self.table.index[self.table["status"] == "out of time"])
        return f" The time ran out before {joined(names)} could be tested." if names else ""

    def _notes(
        self, part: Preferences, baseline: Scores, failures: dict[str, str], late: dict[str, int]
    ) -> list[str]:
        rules = [rule for name, rule in RULES.items() if name in baseline.rows]
        notes = [f"The baseline {', and '.join(rules)}."]
        notes += [f"{name} failed: {failure}" for name, failure in failures.items() if failure]
        notes += [
            f"{name} did not converge in {count} of {counted(self.folds, 'fold')}, so its figures "
            "are rough. A larger max_seconds (--max-seconds) gives it longer."
            for name, count in late.items()
            if count
        ]
        if unranked := list(self.table.index[self.table["status"] == "not ranked"]):
            notes.append(f"{joined(unranked)} cannot be ranked by {self._words}.")
        if isinstance(part, Comparisons) and part.has_ties:
            notes.append("Ties were fitted but not scored.")
        return notes


def _status(trials: list[Trial], *, ranked: bool) -> str:
    if any(trial.failure for trial in trials):
        return "failed"
    if OUT_OF_TIME in trials:
        return "out of time"
    if not all(trial.converged for trial in trials):
        return "not converged"
    return "ok" if ranked else "not ranked"


def _pooled(folds: list[Scores]) -> Scores:
    """The folds end to end, with the measures that every fold has."""
    rows = {
        name: np.hstack([fold.rows[name] for fold in folds])
        for name in MEASURES
        if all(name in fold.rows for fold in folds)
    }
    rows = {name: each for name, each in rows.items() if each[1].any()}
    return Scores(sum(fold.n_rows for fold in folds), rows, np.sum([f.bins for f in folds], axis=0))


def _chosen_measure(records: dict[str, Scores], failures: dict[str, str], asked: str | None) -> str:
    scored = [record.rows for name, record in records.items() if name != BASELINE and record.rows]
    if not scored:
        causes = [f"{name}: {failure}" for name, failure in failures.items() if failure]
        raise DataError(" ".join(["No model could be tested on these data.", *causes[:2]]))
    having = {name: sum(name in rows for rows in scored) for name in MEASURES}
    if asked is not None and not having[asked]:
        offered = [name for name, count in having.items() if count]
        raise ValueError(f"No model has the measure {asked!r} here. They have {listed(offered)}.")
    return asked or max(MEASURES, key=having.__getitem__)


def _calibration(records: dict[str, Scores]) -> pd.DataFrame:
    rows = [
        (name, number / BINS, (number + 1) / BINS, predicted / count, observed / count, count)
        for name, record in records.items()
        for number, (count, predicted, observed) in enumerate(record.bins.T)
        if count
    ]
    columns = ["model", "from", "to", "predicted", "observed", "count"]
    return pd.DataFrame(rows, columns=columns).set_index("model")

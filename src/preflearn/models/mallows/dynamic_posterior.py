"""The time-varying Mallows model together with its data."""

import math
from functools import cached_property
from itertools import product
from typing import TYPE_CHECKING

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled.random import generator
from preflearn.data import Dataset
from preflearn.data.whole_people import WHOLE_PEOPLE_NOTE
from preflearn.deadline import out_of_time
from preflearn.errors import DataError
from preflearn.inference import Draws, Quantity
from preflearn.limits import check_memory
from preflearn.models.mallows.conversion import Contradiction, profiles_of, tie_notes
from preflearn.models.mallows.new_assessor import around_consensus
from preflearn.models.mallows.posterior import distance_in_words
from preflearn.models.mallows.profiles import NOTHING_TO_FIT, Profiles
from preflearn.models.mallows.samplers.over_time.sampler import PathSampler, Period
from preflearn.permutations.distances import distance_code
from preflearn.permutations.draws import draw_mallows
from preflearn.permutations.partition import agreement
from preflearn.results.over_time import MOST_AHEAD, DynamicPosterior
from preflearn.results.questions import with_slips

if TYPE_CHECKING:
    from preflearn.models.mallows.dynamic import DynamicMallows

# Forecasts are drawn in groups of draws with nearly the same β.
_BETA_GROUPS = 40
_MOST_LOG_CHANGE = 30
_BYTES_A_RANK = 40.0


class DynamicMallowsPosterior(DynamicPosterior):
    """Its draws include "beta", and "path" and "alphas": the consensus and α of each period."""

    model: "DynamicMallows"

    @cached_property
    def title(self) -> str:
        distance = distance_in_words(self.model.distance)
        return f"Dynamic Mallows model with {distance} over {self.periods.describe()}"

    @cached_property
    def notes(self) -> tuple[str, ...]:
        return self.periods.notes + tie_notes(self.data)

    def new_sampler(self) -> PathSampler:
        n = len(self.data.items)
        check_memory("A consensus for each period", _BYTES_A_RANK * self.periods.count * n)
        found: dict[int, Period] = {}
        # The latest come first: if the time runs out, the usual answers are about those.
        for t in np.unique(np.concatenate(self.periods.codes))[::-1].tolist():
            if found and out_of_time():
                break
            profiles = self._profiles_at(t)
            if profiles.says_something.any():
                profiles = profiles.informative().merged()
                columns = profiles.people[~profiles.complete].sum()
                check_memory("A ranking for each assessor", _BYTES_A_RANK * columns * n)
                if profiles.needs_rounding(even_complete=False):
                    self.add_note(WHOLE_PEOPLE_NOTE)
                found[t] = Period(profiles)
        if not found:
            raise DataError(NOTHING_TO_FIT)
        return PathSampler(self.model, found, self.periods.count)

    def draws_at(self, draws: Draws, position: int, stream: Array) -> Draws:
        nearest = min(max(position, 0), self.periods.count - 1)
        steps = abs(position - nearest)
        if steps > MOST_AHEAD:
            raise DataError(f"A forecast can go at most {MOST_AHEAD:,} periods from the data.")
        ranks = draws["path"][:, nearest].copy()
        alpha = draws["alphas"][:, nearest].copy()
        if steps > 0:
            if "alpha_drift" in draws:
                noise = generator(stream).normal(size=len(alpha)) * math.sqrt(steps)
                log_change = draws["alpha_drift"] * noise
                alpha *= np.exp(log_change.clip(-_MOST_LOG_CHANGE, _MOST_LOG_CHANGE))
            self._move_on(stream, ranks, draws["beta"], steps)
        return {"consensus": ranks, "alpha": alpha}

    def quantities(self, draws: Draws) -> list[Quantity]:
        found = [Quantity("alpha", draws["alpha"]), Quantity("beta", draws["beta"])]
        labels = self.periods.labels
        if "alpha_drift" in draws:
            found.append(Quantity("alpha_drift", draws["alpha_drift"]))
            found.append(Quantity("alpha", draws["alphas"], "item", labels))
        path = draws["path"]
        return [*found, Quantity("rank", path.reshape(*path.shape[:2], -1), "rank", self._names)]

    def chances_by_lead(self, draws: Draws, *, own: bool) -> Array:
        personal = with_slips(len(self.data.items), 0)
        return around_consensus(personal, draws["alpha"], distance_code(self.model.distance))

    def parameters(self, draws: Draws) -> dict[str, Array]:
        n = len(self.data.items)
        distance = distance_code(self.model.distance)
        return super().parameters(draws) | {
            "agreement": agreement(n, draws["alpha"], distance),
            "steadiness": agreement(n, draws["beta"], distance),
        }

    @cached_property
    def _names(self) -> list[str]:
        """Of each item in each period."""
        periods = map(str, self.periods.labels)
        items = map(str, self.data.items)
        return [f"{item}, {period}" for period, item in product(periods, items)]

    def _profiles_at(self, t: int) -> Profiles:
        parts = [
            part.take(periods == t)
            for part, periods in zip(self.data.parts, self.periods.codes, strict=True)
            if t in periods
        ]
        try:
            return profiles_of(Dataset(parts, self.data.items), mistakes=False)
        except Contradiction as error:
            advice = "DynamicBradleyTerry allows for answers that contradict each other."
            raise DataError(f"In {self.periods.name(t)}: {error} {advice}") from None

    def _move_on(self, stream: Array, ranks: Array, beta: Array, steps: int) -> None:
        """Let each draw of the consensus take so many Mallows steps, in place."""
        n = ranks.shape[1]
        distance = distance_code(self.model.distance)
        by_beta = np.argsort(beta, kind="stable")
        for group in np.array_split(by_beta, min(_BETA_GROUPS, len(ranks))):
            rate = float(np.median(beta[group])) / n
            changes = draw_mallows(stream, n, rate, distance, steps * len(group))
            for change in changes.reshape(steps, len(group), n):
                ranks[group] = np.take_along_axis(change, ranks[group] - 1, axis=1) + 1

"""The stopping rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.errors import counted, listed
from preflearn.inference.diagnostics import Diagnostics, diagnose

# Among thousands of well-mixed items some pass 1.01 by chance, so items get the wider limit.
RHAT_LIMITS = {"global": 1.01, "item": 1.05, "rank": 1.05}
# A rank that hardly varies has too few changes for an ESS. It passes once its mean is as precise
# as that of a rank with this sd and the full ESS.
NEARLY_CONSTANT_SD = 0.2
_TINY = 1e-9


class Quantity(NamedTuple):
    """Draws that must converge, of shape (chain, draw) or, with `labels`, (chain, draw, label)."""

    name: str
    draws: Array
    kind: Literal["global", "item", "rank"] = "global"
    labels: Sequence[Any] | None = None


@dataclass(frozen=True)
class Convergence:
    """R-hat and ESS of every quantity, and the verdict.

    Attributes:
        statistics: Rows of mean, sd, R-hat and ESS.
        shares: For each quantity, about what share of the draws it needs it has. 1 passes.
    """

    names: list[tuple[str, Sequence[Any] | None]]
    statistics: Array
    shares: Array
    chains: int
    draws: int
    min_ess: float

    @classmethod
    def of(cls, quantities: Sequence[Quantity], min_ess: float) -> "Convergence":
        chains, draws = quantities[0].draws.shape[:2]
        parts = [diagnose(quantity.draws.reshape(chains, draws, -1)) for quantity in quantities]
        shares = [
            _share_of_need(found, quantity.kind, min_ess)
            for found, quantity in zip(parts, quantities, strict=True)
        ]
        names = [(quantity.name, quantity.labels) for quantity in quantities]
        statistics: Array = np.concatenate(parts, axis=1)
        return cls(names, statistics, np.concatenate(shares), chains, draws, min_ess)

    def saved_state(self) -> dict[str, Any]:
        """Its fields, with each label as the text that the table shows."""
        names = [
            (name, None if labels is None else [f"{label}" for label in labels])
            for name, labels in self.names
        ]
        return vars(self) | {"names": names}

    @property
    def progress(self) -> float:
        return float(self.shares.min())

    @property
    def converged(self) -> bool:
        return self.progress >= 1

    @property
    def largest_rhat(self) -> float:
        return float(Diagnostics(*self.statistics).rhat.max())

    @property
    def smallest_ess(self) -> float:
        """The smallest ESS, leaving out ranks that passed as nearly constant."""
        ess = Diagnostics(*self.statistics).ess
        excused = (ess < self.min_ess) & (self.shares >= 1)
        return float(ess[~excused].min(initial=self.chains * self.draws))

    def table(self) -> pd.DataFrame:
        """One row for each quantity."""
        mean, sd, rhat, ess = self.statistics
        columns = {"mean": mean, "sd": sd, "mcse": sd / np.sqrt(ess), "rhat": rhat, "ess": ess}
        index = pd.Index(self._labels(), name="quantity")
        return pd.DataFrame(columns | {"converged": self.shares >= 1}, index=index)

    def describe(self) -> str:
        """The verdict, in a line."""
        figures = (
            f"{counted(self.chains, 'chain')} of {self.draws:,} draws, largest R-hat "
            f"{self.largest_rhat:.3f}, smallest effective sample size {self.smallest_ess:,.0f}"
        )
        if self.converged:
            return f"Converged: {figures}."
        labels = self._labels()
        worst_first = np.argsort(self.shares, kind="stable")
        unsettled = [labels[i] for i in worst_first[self.shares[worst_first] < 1].tolist()]
        return f"NOT converged: {figures}. Not settled: {listed(unsettled, 3)}."

    def _labels(self) -> list[str]:
        names = []
        for name, labels in self.names:
            names += [name] if labels is None else [f"{name}[{label}]" for label in labels]
        return names


def _share_of_need(found: Diagnostics, kind: str, min_ess: float) -> Array:
    """About what share of the draws that it needs each quantity has, by ESS and by R-hat."""
    by_ess = found.ess / min_ess
    if kind == "rank":
        by_ess *= (NEARLY_CONSTANT_SD / np.clip(found.sd, _TINY, NEARLY_CONSTANT_SD)) ** 2
    # R-hat's excess over 1 falls in proportion to the number of draws.
    by_rhat = (RHAT_LIMITS[kind] - 1) / np.maximum(found.rhat - 1, _TINY)
    return np.where(np.isfinite(found.mean + found.ess), np.minimum(by_ess, by_rhat), 0.0)

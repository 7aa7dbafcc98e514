"""The stopping rule."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.errors import counted, listed
from preflearn.inference.diagnostics import diagnose

# Among thousands of well-mixed items some pass 1.01 by chance, so items get the wider limit.
RHAT_LIMITS = {"global": 1.01, "item": 1.05, "rank": 1.05}
# A rank that hardly varies has too few changes for an ESS. It passes once its mean is as precise
# as that of a rank with this sd and the full ESS.
NEARLY_CONSTANT_SD = 0.2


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
        parts, shares = [], []
        for quantity in quantities:
            mean, sd, rhat, ess = part = diagnose(quantity.draws.reshape(chains, draws, -1))
            enough = ess / min_ess
            if quantity.kind == "rank":
                enough *= (NEARLY_CONSTANT_SD / np.clip(sd, 1e-9, NEARLY_CONSTANT_SD)) ** 2
            agreed = (RHAT_LIMITS[quantity.kind] - 1) / np.maximum(rhat - 1, 1e-9)
            parts.append(part)
            shares.append(np.where(np.isfinite(mean + ess), np.minimum(enough, agreed), 0.0))
        names = [(quantity.name, quantity.labels) for quantity in quantities]
        statistics = np.concatenate(parts, axis=1)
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
        return float(self.statistics[2].max())

    @property
    def smallest_ess(self) -> float:
        """The smallest ESS, leaving out ranks that passed as nearly constant."""
        ess = self.statistics[3]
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
        unsettled = [
            labels[i] for i in np.argsort(self.shares, kind="stable") if self.shares[i] < 1
        ]
        return f"NOT converged: {figures}. Not settled: {listed(unsettled, 3)}."

    def _labels(self) -> list[str]:
        names = []
        for name, labels in self.names:
            names += [name] if labels is None else [f"{name}[{label}]" for label in labels]
        return names

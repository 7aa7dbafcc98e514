"""The Bradley-Terry model."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Literal

from preflearn.data import Dataset
from preflearn.errors import check_choice, check_positive
from preflearn.models.scores.likelihood import Likelihood
from preflearn.models.scores.model import (
    ScoreModel,
    add_pairs,
    covariate_names,
    has_tied_pairs,
    uses_order,
)
from preflearn.models.scores.pair_terms import LogisticPairs
from preflearn.models.scores.priors import NormalPrior, Prior

DEFAULT_SD = 1.5


@dataclass(frozen=True, repr=False)
class BradleyTerry(ScoreModel):
    """Item a beats item b with odds exp(score of a − score of b). Scores have mean zero.

    Rankings, ratings and clicks are split into pairs, which are not counted as independent.
    Bradley and Terry (1952); Davidson (1970).

    Args:
        ties: "davidson" (a win, a loss and a tie have odds μa : μb : tie × √(μa μb), where μ is
            exp(score)) or "half" (a tie is half a win for each side).
        order_effect: Whether the item at home or shown first gains some log odds. By default it
            does if the data have the column `first`.
        covariates: Names of what differs between the two sides of a comparison. For "length", the
            data have the columns `winner_length` and `loser_length`, or `first_length` and
            `second_length`, or `length` with the winner's value less the loser's.
        item_covariates: A table indexed by item. In `mle` they determine the scores; in `fit` each
            item also keeps a part of its own.
        score_sd: The standard deviation of the normal prior on each score. By default 1.5, or the
            spread of the scores if the data show that to be larger.

    Example:
        >>> games = Comparisons({"winner": ["A", "B"], "loser": ["B", "A"], "count": [6, 2]})
        >>> round(BradleyTerry().mle(games).win_probability("A", "B"), 2)
        0.75
    """

    name = "Bradley-Terry"

    ties: Literal["davidson", "half"] = "davidson"
    order_effect: bool | None = None
    covariates: Sequence[str] = ()
    item_covariates: Any = None
    score_sd: float | None = None

    def __post_init__(self) -> None:
        check_choice("ties", self.ties, ("davidson", "half"))
        check_choice("order_effect", self.order_effect, (None, True, False))
        object.__setattr__(self, "covariates", covariate_names(self.covariates))
        self._check_item_covariates()
        if self.score_sd is not None:
            check_positive("score_sd", self.score_sd)

    def prior(self) -> tuple[Prior, bool]:
        return NormalPrior(float(self.score_sd or DEFAULT_SD)), self.score_sd is None

    def likelihood(self, data: Dataset, *, merge: bool = True, discount: bool = True) -> Likelihood:
        likelihood = Likelihood(len(data.items))
        tied, order = has_tied_pairs(data), uses_order(data, self.order_effect)
        davidson = tied and self.ties == "davidson"
        likelihood.details += ["Davidson ties" if davidson else "ties as half a win"] * tied
        likelihood.details += ["order effect"] * order
        for part in data.parts:
            add_pairs(
                likelihood,
                LogisticPairs,
                data,
                part,
                merge=merge,
                discount=discount,
                tie="tie" if davidson else None,
                order=order,
                covariates=tuple(self.covariates),
            )
        return likelihood

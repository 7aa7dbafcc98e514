"""Each judge's reliability, position bias and taste for ties, shrunk toward the other judges'.

Her votes follow Davidson's model with the gap reliability × the fit's gap + bias × first, and with
odds of a tie of her own. The three are normal over the judges, with learned means and spreads.
"""

from typing import NamedTuple, Self

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.models.scores.judges.votes import Expected, Votes
from preflearn.models.scores.likelihoods.outcomes import bounded_exp
from preflearn.results.normal import NORMAL_95

_RELIABILITY, _BIAS, _LOG_TIE = range(3)
_USUAL = np.array([1.0, 0.0, 0.0])
_POOLED_SDS = np.array([0.5, 2.5, 3.0])
# The typical spreads over judges count as this many judges.
_TYPICAL_SDS = np.array([0.3, 0.3, 0.5])
_STEADYING_JUDGES = 1.0
_MOST_ROUNDS = 40
_SETTLED = 2e-3
_LONGEST_STEP = 1.0


class Pooled(NamedTuple):
    """The habits of all votes together."""

    scale: float
    bias: float
    tie_odds: float

    @classmethod
    def of(cls, votes: Votes) -> Self:
        everyone = votes._replace(judges=np.zeros(len(votes.gaps), np.int64), counts=votes.weights)
        habits = _USUAL[None].copy()
        for _ in range(_MOST_ROUNDS):
            step, _ = _newton_step(everyone, habits, _USUAL, _POOLED_SDS)
            habits += step
            if np.abs(step).max() < _SETTLED:
                break
        scale, bias, log_tie = habits[0]
        return cls(scale, bias, np.exp(log_tie) if votes.ties.any() else 0.0)

    def gaps(self, votes: Votes) -> Array:
        return np.asarray(self.scale * votes.gaps + self.bias * votes.first)


class Habits(NamedTuple):
    """By judge. `means` and `sds` have the reliability, the bias and the log odds of a tie."""

    means: Array
    sds: Array
    n_votes: Array
    tie_rates: Array
    pooled: Pooled
    has_sides: bool

    @classmethod
    def of(cls, votes: Votes, n_judges: int) -> Self:
        # The fit sets the scale: all votes together would include any that it discounted.
        pooled = Pooled.of(votes)._replace(scale=1.0)
        votes = votes._replace(gaps=_gaps_without_own_vote(votes, pooled))
        n_votes = np.bincount(votes.judges, votes.counts, n_judges)
        centres = np.array([1.0, pooled.bias, np.log(pooled.tie_odds or 1.0)])
        spreads = _TYPICAL_SDS
        means = np.tile(centres, (n_judges, 1))
        for _ in range(_MOST_ROUNDS):
            step, variances = _newton_step(votes, means, centres, spreads)
            means += step
            # MacKay's update: each judge counts as far as her votes have narrowed her habits.
            known = np.maximum(1 - variances / spreads**2, 0).sum(axis=0)
            centres = centres + (means - centres).sum(axis=0) / (known + _STEADYING_JUDGES)
            squares = ((means - centres) ** 2).sum(axis=0) + _STEADYING_JUDGES * _TYPICAL_SDS**2
            spreads = np.sqrt(squares / (known + _STEADYING_JUDGES))
            if np.abs(step).max() < _SETTLED:
                break
        tie_rates = _tie_rates(votes, means, n_votes)
        return cls(means, np.sqrt(variances), n_votes, tie_rates, pooled, bool(votes.first.any()))

    def table(self, judges: pd.Index) -> pd.DataFrame:
        columns = {"votes": self.n_votes.astype(np.int64)}
        for name, at in (("reliability", _RELIABILITY), ("position_bias", _BIAS)):
            means = self.means[:, at]
            if at == _BIAS and not self.has_sides:
                means = np.full(len(judges), np.nan)
            reach = NORMAL_95 * self.sds[:, at]
            columns |= {name: means, f"{name}_low": means - reach, f"{name}_high": means + reach}
        table = pd.DataFrame(columns | {"tie_rate": self.tie_rates}, judges)
        return table[table["votes"] > 0].sort_values("votes", ascending=False, kind="stable")

    def of_judges(self, judges: Array) -> tuple[Array, Array, Array]:
        """Their reliabilities, their biases, and their odds of a tie over everyone's."""
        reliabilities, biases, log_ties = self.means[judges].T
        return reliabilities, biases, np.exp(log_ties) / (self.pooled.tie_odds or 1.0)


def _expected(votes: Votes, habits: Array) -> Expected:
    own = habits[votes.judges]
    gaps = own[:, _RELIABILITY] * votes.gaps + own[:, _BIAS] * votes.first
    return Expected.at(gaps, bounded_exp(own[:, _LOG_TIE]) if votes.ties.any() else 0.0)


def _newton_step(
    votes: Votes, habits: Array, centres: Array, spreads: Array
) -> tuple[Array, Array]:
    """Toward each judge's most probable habits. Also their variances."""
    n_judges = len(habits)

    def summed(values: Array) -> Array:
        return np.bincount(votes.judges, votes.counts * values, n_judges)

    expected = _expected(votes, habits)
    slopes = expected.slopes(votes.results)
    in_gap = expected.information
    gradient = (centres - habits) / spreads**2
    information = np.tile(np.diag(spreads**-2.0), (n_judges, 1, 1))
    gradient[:, _LOG_TIE] += summed(votes.ties - expected.tie)
    information[:, _LOG_TIE, _LOG_TIE] += summed(expected.tie * (1 - expected.tie))
    for at, column in ((_RELIABILITY, votes.gaps), (_BIAS, votes.first)):
        gradient[:, at] += summed(slopes * column)
        information[:, at, _RELIABILITY] += summed(in_gap * column * votes.gaps)
        information[:, at, _BIAS] += summed(in_gap * column * votes.first)
        across = summed(-expected.tie * expected.result / 2 * column)
        information[:, at, _LOG_TIE] = information[:, _LOG_TIE, at] = across
    covariances = np.linalg.inv(information)
    step = np.einsum("jab,jb->ja", covariances, gradient)
    step /= np.maximum(np.abs(step).max(axis=1, keepdims=True) / _LONGEST_STEP, 1)
    return step, np.einsum("jaa->ja", covariances)


def _gaps_without_own_vote(votes: Votes, pooled: Pooled) -> Array:
    """The scores have followed each vote, which would make even random ones look reliable."""
    expected = Expected.at(pooled.gaps(votes), pooled.tie_odds)
    rows, items, _ = votes.entries()
    # The 1 stands for the prior.
    precisions = 1 + np.bincount(items, (votes.weights * expected.information)[rows])
    variances = np.bincount(rows, 1 / precisions[items])
    worth = votes.weights / votes.counts
    return np.asarray(votes.gaps - worth * expected.slopes(votes.results) * variances)


def _tie_rates(votes: Votes, habits: Array, n_votes: Array) -> Array:
    ties = np.bincount(votes.judges, votes.counts * _expected(votes, habits).tie, len(habits))
    return np.asarray(ties / np.maximum(n_votes, 1))

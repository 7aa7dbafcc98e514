"""The likelihood of the graders' marks and rankings.

A careful grader's mark is merit + her bias + noise, rounded and clipped, unless it is a slip. She
is of one of a few kinds, which differ in noise or in bias. A lazy grader follows a habit instead.
"""

import numpy as np
import pandas as pd

from preflearn.arrays import Array
from preflearn.models.scores.marks.beliefs import (
    Belief,
    Pull,
    Readings,
    above_zero,
    normalized,
    totals,
)
from preflearn.models.scores.marks.evidence import Evidence
from preflearn.models.scores.marks.lazy import habits

# The kinds of careful grader: her variances as multiples of the usual, and their prior shares.
_NOISES = np.array([[0.5], [1.0], [1.8], [3.2], [1.0]]) ** 2
_BIASES = np.array([[1.0], [1.0], [1.0], [1.0], [3.0]]) ** 2
_KINDS = np.array([0.18, 0.58, 0.17, 0.04, 0.03])
_LAZY = 0.06
_SLIPS = 0.005
# How many graders or marks the priors are worth: of the kinds, of slips, and of each variance.
_PRIOR_GRADERS = 20
_PRIOR_MARKS = 200
_PRIOR_DEGREES = 2
# Before the data say otherwise, this much of graders' disagreement is noise, and the rest bias.
_NOISE_IN_DISAGREEMENT = 0.6


class Graders:
    """What is known of each grader, and of graders in general. `hear` refines both.

    Attributes:
        submissions: The one that each mark is of, then each pair's winner, then each one's loser.
        noise, bias: The usual variances.
        shares: Of the graders, in each kind and then in each of the lazy `habits`.
        slips, log_slip: The share of marks that are slips, and the log chance of any one slip.
        kinds: By kind and grader, the chance that she is of that kind if she is not lazy.
        careful: By kind and grader, the chance that she is of that kind; the rest is laziness.
        biases: By kind and grader, her bias if she is of that kind.
        degrees: About how many independent residuals the noise was learned from.
    """

    def __init__(self, evidence: Evidence) -> None:
        self._marks = evidence.marks
        self._pairs = evidence.pairs
        self._count = evidence.n_graders
        self.submissions = np.concatenate(
            [self._marks.submissions, self._pairs.winners, self._pairs.losers]
        )
        step = evidence.scale.step_of(self._marks.marks)
        self.readings = Readings.of(self._marks.marks, evidence.scale, step)
        self.log_slip = -np.log(np.ptp(self._marks.marks) / step + 2)
        self._is_checked = evidence.are_checked
        self._has_marks = np.bincount(self._marks.graders, minlength=self._count) > 0
        self._weights = evidence.grader_weights

        habit_shares, log_chances = habits(self._marks, self._count, evidence.scale, step)
        log_chances += np.log(0.5) * totals(self._pairs.weights, self._pairs.graders, self._count)
        self._log_best_habit = log_chances.max(axis=0)
        self._habits = np.exp(log_chances - self._log_best_habit)
        self._prior_shares = np.append((1 - _LAZY) * _KINDS, _LAZY * habit_shares)
        self.shares = self._prior_shares

        disagreement = self._disagreement()
        self._prior_noise = _NOISE_IN_DISAGREEMENT * disagreement
        self._prior_bias = disagreement - self._prior_noise
        self.noise = self._prior_noise
        self.bias = self._prior_bias
        self.degrees = float(_PRIOR_DEGREES)
        self.slips = _SLIPS
        self._to_biases = Belief.flat(len(_KINDS), len(self._marks.marks))
        self.kinds = np.tile(_KINDS[:, None], self._count)
        self.careful = self.kinds
        self.biases = self._bias_prior + Belief.flat(len(_KINDS), self._count)

    def hear(self, mean: Array, variance: Array, *, learn: bool) -> Pull:
        """The rows' pull on each of `submissions`, given what all other rows say of it."""
        n_marks = len(self._marks.marks)
        marks, kept, log_chances = self._hear_marks(mean[:n_marks], variance[:n_marks])
        pairs = self._hear_pairs(mean[n_marks:], variance[n_marks:])
        log_chances += totals(pairs.log_chance, self._pairs.graders, self._count)

        kind_shares, habit_shares = np.split(self.shares, [len(_KINDS)])
        if_lazy = habit_shares @ self._habits
        log_lazy = np.where(self._is_checked, np.log(if_lazy) + self._log_best_habit, -np.inf)
        log_chances += np.log(kind_shares)[:, None]
        chances = normalized(np.vstack([log_chances, log_lazy]))
        self.kinds = normalized(log_chances)
        self.careful = chances[:-1]
        of_marks = self.careful.take(self._marks.graders, axis=1)
        if learn:
            weighted = of_marks * self._marks.weights
            self._learn_variances(marks, weighted)
            self._learn_shares(chances[-1] / if_lazy, float((weighted * (1 - kept)).sum()))

        from_marks = marks.mixed(of_marks)
        from_pairs = pairs.mixed(self.careful.take(self._pairs.graders, axis=1))
        on_losers = from_pairs._replace(slope=-from_pairs.slope)
        return Pull(*map(np.concatenate, zip(from_marks, from_pairs, on_losers, strict=True)))

    def recentre(self) -> float:
        """Take the careful graders' mean bias off each, and return it.

        Kinder graders and worse work explain the marks alike, so messages would do this slowly.
        """
        weights = self.careful * self._weights * self._has_marks / _BIASES
        mean = float((weights * self.biases.mean).sum() / (weights.sum() + 1))
        self._to_biases = self._to_biases.moved(-mean)
        return mean

    @property
    def noises(self) -> Array:
        """By kind, the variance of a mark's noise."""
        return np.asarray(self.noise * _NOISES + self.readings.rounding_variance)

    @property
    def _bias_prior(self) -> Belief:
        return Belief(1 / (self.bias * _BIASES), np.zeros(_BIASES.shape))

    def _hear_marks(self, mean: Array, variance: Array) -> tuple[Pull, Array, Array]:
        """By kind: the marks' pull, their chances of being no slip, each grader's log chance."""
        graders = self._marks.graders
        prior = self._bias_prior
        heard = prior + self._to_biases.totals(graders, self._count)
        others = heard.take(graders) - self._to_biases
        bias_mean = others.mean
        bias_variance = others.variance
        noise = self.noise * _NOISES
        meant = self.readings.pull(mean + bias_mean, variance + bias_variance + noise)

        chance_if_meant = (1 - self.slips) * np.exp(meant.log_chance)
        chance = chance_if_meant + self.slips * np.exp(self.log_slip)
        kept = chance_if_meant / chance
        slope = kept * meant.slope
        pull = Pull(np.log(chance), slope, kept * meant.curvature - slope * (meant.slope - slope))

        self._to_biases = pull.steadied().message(bias_mean, bias_variance)
        self.biases = prior + self._to_biases.totals(graders, self._count)
        of_marks = pull.log_chance + others.log_mass - (others + self._to_biases).log_mass
        log_chances = totals(of_marks, graders, self._count) + self.biases.log_mass - prior.log_mass
        return pull, kept, log_chances

    def _hear_pairs(self, mean: Array, variance: Array) -> Pull:
        """By kind. Her bias cancels, and her noise is that of her marks."""
        winners, losers = np.split(mean, 2)
        of_gaps = variance.reshape(2, -1).sum(axis=0) + 2 * self.noises
        return Pull(*(part * self._pairs.weights for part in above_zero(winners - losers, of_gaps)))

    def _learn_variances(self, marks: Pull, chances: Array) -> None:
        """MacKay's updates, which have EM's fixed point and reach it much sooner."""
        exposure = chances * (self.noise * _NOISES)
        told = np.maximum(marks.curvature, 0)
        squares = self.noise * float((exposure * (marks.slope**2 + told - marks.curvature)).sum())
        self.degrees = float((exposure * told).sum()) + _PRIOR_DEGREES
        self.noise = (squares + _PRIOR_DEGREES * self._prior_noise) / self.degrees

        careful = self.careful * self._weights
        squares = float((careful * self.biases.mean**2 / _BIASES).sum())
        known = 1 - self.biases.variance / (self.bias * _BIASES)
        degrees = float((careful * known).sum()) + _PRIOR_DEGREES
        self.bias = (squares + _PRIOR_DEGREES * self._prior_bias) / degrees

    def _learn_shares(self, lazy_by_chance: Array, n_slips: float) -> None:
        weights = self._weights * self._is_checked
        of_habits = self.shares[len(_KINDS) :] * (self._habits @ (lazy_by_chance * weights))
        counts = np.append(self.careful @ weights, of_habits)
        counts += _PRIOR_GRADERS * self._prior_shares
        self.shares = counts / counts.sum()
        self.slips = (n_slips + _PRIOR_MARKS * _SLIPS) / (self._marks.weights.sum() + _PRIOR_MARKS)

    def _disagreement(self) -> float:
        """The variance among the marks of one submission."""
        marks = pd.Series(self._marks.marks)
        by_submission = marks.groupby(self._marks.submissions)
        squares = float(((marks - by_submission.transform("mean")) ** 2).sum())
        # Where every submission has one mark, nothing tells merit from error.
        guess = float(marks.var(ddof=0)) / 3
        pooled = squares / degrees if (degrees := len(marks) - by_submission.ngroups) else guess
        return max(pooled, self.readings.rounding_variance)

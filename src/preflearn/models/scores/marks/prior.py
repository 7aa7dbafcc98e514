"""The prior on the merits: a normal class, and a few submissions that are nothing like it."""

import numpy as np

from preflearn.arrays import Array
from preflearn.models.scores.marks.beliefs import Belief, normalized

# Without these, three marks of 20 in a class of 80s would be taken for three lazy graders.
_UNUSUAL = 0.02
_UNUSUAL_SPREAD = 2.5
_UNUSUAL_SHARE_OF_RANGE = 0.4
# How many submissions the priors are worth: of the unusual ones' share, and of the variance.
_PRIOR_SUBMISSIONS = 50
_PRIOR_DEGREES = 2


class ClassPrior:
    """Its mean, its variance and the share of unusual submissions are learned by `message`."""

    def __init__(self, marks: Array, step: float) -> None:
        self.mean = float(marks.mean())
        self.variance = float(marks.var()) + step**2
        self._prior_variance = self.variance / 2
        self._widest = (_UNUSUAL_SHARE_OF_RANGE * float(np.ptp(marks))) ** 2
        self.unusual = _UNUSUAL

    @property
    def unusual_variance(self) -> float:
        return max(_UNUSUAL_SPREAD**2 * self.variance, self._widest)

    def message(self, heard: Belief, *, learn: bool) -> Belief:
        """The normal prior that has the same effect on each submission, given what was heard."""
        wide = self.unusual_variance
        variances = np.array([[self.variance], [wide]])
        priors = Belief(1 / variances, self.mean / variances)
        cases = priors + heard
        log_shares = np.log([[1 - self.unusual], [self.unusual]])
        chances = normalized(log_shares + cases.log_mass - priors.log_mass)
        mean = (chances * cases.mean).sum(axis=0)
        variance = (chances * (cases.variance + (cases.mean - mean) ** 2)).sum(axis=0)
        precision = np.maximum(1 / variance - heard.precision, 1 / wide)
        if learn:
            self._learn(cases, chances, variances, heard.precision > 0)
        return Belief(precision, mean * (precision + heard.precision) - heard.shift)

    def _learn(self, cases: Belief, chances: Array, variances: Array, was_heard: Array) -> None:
        known = chances * (1 - cases.variance / variances)
        offsets = cases.mean - self.mean
        # The class's mean is learned too, which takes one degree of freedom.
        degrees = max(float(known[0].sum()) - 1, 0) + _PRIOR_DEGREES
        squares = float(chances[0] @ offsets[0] ** 2) + _PRIOR_DEGREES * self._prior_variance
        self.variance = squares / degrees
        # A Newton step, which stays finite where every mark is at an end of the scale.
        curvature = ((known + 1 / known.size) / variances).sum()
        self.mean += float((chances * offsets / variances).sum() / curvature)
        n_unusual = float(chances[1] @ was_heard) + _PRIOR_SUBMISSIONS * _UNUSUAL
        self.unusual = n_unusual / (int(was_heard.sum()) + _PRIOR_SUBMISSIONS)

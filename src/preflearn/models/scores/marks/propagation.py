"""Expectation propagation (Minka, 2001): each row in turn hears what all the others say.

A row's message to a merit is the normal density that gives that merit the mean and variance which
the row's real likelihood would. The class-wide numbers are learned along the way.
"""

import numpy as np

from preflearn.arrays import Array
from preflearn.deadline import out_of_time
from preflearn.models.scores.marks.beliefs import Belief, Pull, Readings
from preflearn.models.scores.marks.evidence import Evidence
from preflearn.models.scores.marks.graders import Graders
from preflearn.models.scores.marks.prior import ClassPrior
from preflearn.models.scores.marks.staff import Line

# Class-wide numbers are first learned once the messages say something.
_FIRST_SWEEPS = 3
_MOST_LEARNING_SWEEPS = 40
_MOST_SETTLING_SWEEPS = 40
_STEP = 0.7
# In posterior standard deviations, as the root mean square of the merits' last moves.
_SETTLED = 2e-3
# Marks that contradict each other leave a merit less sure than fewer marks would.
_MOST_WIDENING = 3.0


class Propagation:
    """The beliefs about every merit, which `settle` and `anchor` refine in place."""

    def __init__(self, evidence: Evidence) -> None:
        self.graders = Graders(evidence)
        self.prior = ClassPrior(evidence.marks.marks, self.graders.readings.step)
        self.line: Line | None = None
        self._count = evidence.n_submissions
        self._spread = self.prior.variance**0.5
        self._submissions = self.graders.submissions
        self._staff: Readings | None = None
        # At first each mark is taken at its word, and each pair says nothing.
        marks = evidence.marks
        n_in_pairs = len(self._submissions) - len(marks.marks)
        precision = marks.weights / (self.graders.noise + self.graders.bias)
        self._messages = Belief(precision, precision * marks.marks).padded(n_in_pairs)
        # A pair's pull has its weight already.
        self._weights = np.append(marks.weights, np.ones(n_in_pairs))
        self._widening = np.zeros(self._count)
        self._hear_prior(learn=False)

    def settle(self) -> None:
        self._repeat(_FIRST_SWEEPS, learn=False)
        self._repeat(_MOST_LEARNING_SWEEPS, learn=True)
        self._repeat(_MOST_SETTLING_SWEEPS, learn=False)

    def anchor(self, submissions: Array, staff: Readings) -> None:
        """Add staff marks, which set the `line` and show up the graders of those submissions."""
        self._staff = staff
        self._submissions = np.append(self._submissions, submissions)
        self._messages = self._messages.padded(len(submissions))
        self._weights = np.append(self._weights, np.ones(len(submissions)))
        self._fit_line(staff)
        self._repeat(_MOST_SETTLING_SWEEPS, learn=False)
        self._fit_line(staff)

    @property
    def variances(self) -> Array:
        """Those of the merits, with the doubt that the messages leave out to stay stable."""
        precision = self.merits.precision
        return np.asarray(1 / np.maximum(precision - self._widening, precision / _MOST_WIDENING))

    def _fit_line(self, staff: Readings) -> None:
        peers = self._others().take(np.arange(-len(staff.values), 0))
        self.line = Line.fitted(staff, peers.mean, peers.variance, self.prior.mean, self._spread)

    def _repeat(self, most_sweeps: int, *, learn: bool) -> None:
        for _ in range(most_sweeps):
            before = self.merits.mean
            self._sweep(learn=learn)
            if np.mean((self.merits.mean - before) ** 2 * self.merits.precision) < _SETTLED**2:
                return

    def _sweep(self, *, learn: bool) -> None:
        if out_of_time():
            return
        others = self._others()
        mean = others.mean
        variance = others.variance
        n_peers = len(self.graders.submissions)
        pull = self.graders.hear(mean[:n_peers], variance[:n_peers], learn=learn)
        if self._staff is not None and self.line is not None:
            of_staff = self.line.pull(self._staff, mean[n_peers:], variance[n_peers:])
            pull = Pull(*map(np.concatenate, zip(pull, of_staff, strict=True)))
        messages = pull.steadied().message(mean, variance)
        left_out = (messages - pull.message(mean, variance)) * self._weights
        self._widening = left_out.totals(self._submissions, self._count).precision
        self._messages = self._messages + (messages * self._weights - self._messages) * _STEP
        if learn:
            mean_bias = self.graders.recentre()
            self._messages = self._messages.moved(mean_bias)
            self.prior.mean += mean_bias
        self._hear_prior(learn=learn)

    def _hear_prior(self, *, learn: bool) -> None:
        heard = self._messages.totals(self._submissions, self._count)
        self.merits = heard + self.prior.message(heard, learn=learn)

    def _others(self) -> Belief:
        """For each message, what all the others say of its merit."""
        return self.merits.take(self._submissions) - self._messages

"""How far a pull on the log posterior moves its mode."""

from functools import cached_property

import numpy as np

from preflearn.arrays import Array
from preflearn.deadline import out_of_time
from preflearn.inference.matrices import solve
from preflearn.inference.metrics import covariance_times
from preflearn.inference.objective import information_times
from preflearn.models.scores.priors.joint import LogPosterior

_MOST_ITERATIONS = 200
# Conjugate gradients stop at this share of the first squared residual.
_TOLERANCE = 1e-4
_PROBES = 16
_MOST_FOR_EXACT_TRACE = 300


class Curvature:
    """The information of a posterior at its mode.

    Args:
        information: The whole matrix. Without it, each product costs one evaluation.

    Attributes:
        diagonal, of_data: The diagonal of the information, and the likelihood's part of that.
    """

    def __init__(self, target: LogPosterior, mode: Array, information: Array | None) -> None:
        self.mode = mode
        self.information = information
        self.of_data = target.likelihood.diagonal(mode)
        self.diagonal = self.of_data + target.prior.diagonal(mode)
        self._prior = target.prior
        if information is None:
            # A learned spread could make the matrix indefinite.
            self._prior = target.prior.fixed()
            fixed = LogPosterior(target.likelihood, self._prior)
            self._times = information_times(fixed, mode)
            self._metric = target.metric(mode)

    def moves(self, pulls: Array) -> Array:
        """The inverse of the information times each row."""
        if self.information is not None:
            return solve(self.information, pulls.T).T
        return np.array([self._conjugate_gradients(pull) for pull in pulls])

    @cached_property
    def n_determined(self) -> float:
        """The effective number of parameters: all of them, less what the prior settles."""
        size = len(self.mode)
        if self.information is not None and size <= _MOST_FOR_EXACT_TRACE:
            probes = np.eye(size)
        else:
            # Hutchinson's estimate of a trace.
            probes = np.random.default_rng(0).choice([-1.0, 1.0], (_PROBES, size)) / _PROBES**0.5
        prior_times = information_times(self._prior, self.mode)
        by_prior = sum(
            move @ prior_times(probe)
            for move, probe in zip(self.moves(probes), probes, strict=True)
        )
        return max(size - float(by_prior), 0.0)

    def _conjugate_gradients(self, pull: Array) -> Array:
        """Written out, since SciPy's solver cannot be stopped when time is out."""
        move = np.zeros(len(pull))
        residual = pull.copy()
        direction = covariance_times(self._metric, residual)
        left = first = residual @ direction
        for _ in range(_MOST_ITERATIONS):
            if left <= _TOLERANCE * first or out_of_time():
                break
            product = self._times(direction)
            if out_of_time():
                # The product may have been cut short.
                break
            length = left / (direction @ product)
            move += length * direction
            residual -= length * product
            scaled = covariance_times(self._metric, residual)
            before = left
            left = residual @ scaled
            direction = scaled + left / before * direction
        return move

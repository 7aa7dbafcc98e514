"""Independent proposals of the step and of all knots at once, for problems that fit a matrix.

With the likelihood taken as normal, the knots' precision is a fixed matrix plus another over step².
One basis makes both diagonal. In it, the step's marginal posterior and the knots given the step are
known for every step. A draw then costs one evaluation of the likelihood, where a trajectory costs
twenty; that is what keeps small fits quick although any likelihood is called from Python.
"""

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.deadline import out_of_time
from preflearn.inference.proposals import Proposals, student_units
from preflearn.models.scores.over_time.mode import WalkMode
from preflearn.models.scores.priors.random_walk import StepPrior

LEAST_LOG_STEP = -12.0
MOST_LOG_STEP = 5.0
_COARSE_BINS = 68
_FINE_BINS = 100
# The fine bins cover the log densities within this of the peak.
_FINE_DEPTH = 10.0
# The proposal of the step is a little wider than its approximate posterior, and nowhere zero.
_TEMPER = 0.85
_FLOOR = 1e-6
_SKEW_PAIRS = 24
_LARGE_STEP = 0.5
_MOST_CHANCE_OF_LARGE = 0.01
_PILOT_SECONDS = 0.03
_SHORTEST_PILOT = 256
_LONGEST_PILOT = 1536
_LEAST_EFFICIENCY = 0.75


class WalkProposals(Proposals):
    """Its points end with the log of the step. Without a `step_prior`, that stays as it is."""

    def __init__(self, mode: WalkMode, information: Array, step_prior: StepPrior | None) -> None:
        from scipy.linalg import eigh

        self.density = density = mode.density
        self.step_prior = step_prior
        self.seconds = density.seconds + 2e-10 * information.size
        of_links = density.prior.information(mode.point) - np.diag(density.anchors)
        # In this basis, the information is the identity and the links' part of it is diagonal.
        shares, basis = eigh(of_links, information, check_finite=False)
        self._basis = np.ascontiguousarray(basis.T)
        self._link_shares = np.clip(shares, 0, 1 - 1e-12)
        self._pulls = self._basis @ (information @ mode.point)
        self._pulls += self._basis @ self._skew(mode.point)
        if step_prior is not None:
            self._edges, self._chances = self._step_histogram(step_prior)

    def propose(self, random: np.random.Generator, count: int) -> tuple[Array, Array]:
        log_steps, log_weights = self._propose_steps(random, count)
        precisions = self._precisions(log_steps)
        units, of_units = student_units(random, count, self.density.size)
        vectors = _product(self._pulls / precisions + units / np.sqrt(precisions), self._basis)
        log_weights -= of_units + np.log(precisions).sum(axis=1) / 2
        log_weights += self.density.likelihood.values(vectors) + self._priors(vectors, log_steps)
        return np.column_stack([vectors, log_steps]), log_weights

    def trustworthy(self) -> bool:
        """Whether they are close enough to the posterior, its tails included.

        Where sparse data allow a large step, the likelihood levels off as the step grows. That is a
        tail which proposals, and so a pilot run too, would seldom reach.
        """
        if self.step_prior is not None:
            large = max(_LARGE_STEP, 1.5 * self.density.walk.step)
            if self._chances[self._edges[1:] > np.log(large)].sum() > _MOST_CHANCE_OF_LARGE:
                return False
        count = np.clip(_PILOT_SECONDS / self.seconds, _SHORTEST_PILOT, _LONGEST_PILOT)
        return self.efficiency(int(count)) > _LEAST_EFFICIENCY

    def fits(self, log_weights: Array) -> bool:
        """`trustworthy` has judged them for all chains."""
        return True

    def _skew(self, mode: Array) -> Array:
        """The density's mean gradient under the approximation, which pulls it from mode to mean."""
        units = np.random.default_rng(0).standard_normal((_SKEW_PAIRS, len(mode)))
        total = np.zeros(len(mode))
        for step in units @ self._basis:
            if out_of_time():
                break
            total += self.density.evaluate(mode + step)[1] + self.density.evaluate(mode - step)[1]
        return total / (2 * _SKEW_PAIRS)

    def _priors(self, vectors: Array, log_steps: Array) -> Array:
        """What `RandomWalk` and the parameters' prior give each row, at its own step."""
        links = self.density.walk.links
        changes = np.diff(vectors[:, : len(links)], axis=1)
        of_changes = (changes**2 * links[1:]).sum(axis=1) * np.exp(-2 * log_steps)
        return np.asarray(-(of_changes + (vectors**2 * self.density.anchors).sum(axis=1)) / 2)

    def _propose_steps(self, random: np.random.Generator, count: int) -> tuple[Array, Array]:
        """Log steps, and their part of the log weights."""
        if self.step_prior is None:
            return np.full(count, np.log(self.density.walk.step)), np.zeros(count)
        bins = random.choice(len(self._chances), count, p=self._chances)
        widths = np.diff(self._edges)[bins]
        log_steps = self._edges[bins] + widths * random.random(count)
        proposed = np.log(self._chances[bins] / widths)
        return log_steps, self.step_prior.log_density(log_steps) - proposed

    def _precisions(self, log_steps: Array) -> Array:
        """Steps by directions of the basis."""
        stiffening = self.density.walk.step**2 * np.exp(-2 * log_steps)
        return np.asarray(1 - self._link_shares + np.outer(stiffening, self._link_shares))

    def _step_histogram(self, prior: StepPrior) -> tuple[Array, Array]:
        """The edges of bins of the log step, and the chance of each bin."""

        def log_marginal(log_steps: Array) -> Array:
            precisions = self._precisions(log_steps)
            fit = (self._pulls**2 / precisions - np.log(precisions)).sum(axis=1) / 2
            logs = fit + prior.log_density(log_steps)
            return np.asarray(logs - logs.max())

        coarse = np.linspace(LEAST_LOG_STEP, MOST_LOG_STEP, _COARSE_BINS + 1)
        high = np.flatnonzero(log_marginal(coarse) > -_FINE_DEPTH)
        first = max(high[0] - 1, 0)
        last = min(high[-1] + 1, _COARSE_BINS)
        fine = np.linspace(coarse[first], coarse[last], _FINE_BINS + 1)
        edges = np.concatenate([coarse[:first], fine, coarse[last + 1 :]])
        heights = np.exp(_TEMPER * log_marginal((edges[:-1] + edges[1:]) / 2)) + _FLOOR
        masses = heights * np.diff(edges)
        return edges, masses / masses.sum()


@kernel
def _product(left: Array, right: Array) -> Array:
    """The matrix product. That of BLAS may round differently on another number of threads."""
    product = np.zeros((len(left), right.shape[1]))
    for k in range(len(right)):
        for i in range(len(left)):
            factor = left[i, k]
            for j in range(right.shape[1]):
                product[i, j] += factor * right[k, j]
    return product

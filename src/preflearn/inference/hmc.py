"""One sampler for every smooth posterior, built on its normal approximation at the mode.

Where that approximation is close, independent proposals from it are accepted often and cost one
evaluation each. Elsewhere it sets the scales for Hamiltonian Monte Carlo. Both are exact.
"""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel
from preflearn.compiled.random import generator
from preflearn.inference import State
from preflearn.inference.objective import Objective
from preflearn.inference.optimize import Maximum, cholesky

_BATCH = 32
_MOST_WEIGHT_SD = 0.75
_TUNING_STEPS = 80
_ACCEPTANCE = 0.8
_MOST_LEAPS = 256
# The entries of a state's "tuning". _DONE counts tuning steps, or proposals used from the queue.
_DONE, _INDEPENDENT, _LOG_STEP, _MEAN_LOG_STEP, _SHORTFALL = range(5)


class Hamiltonian:
    """Moves a state with the arrays "stream", "point" and "tuning".

    Trajectories follow the gradient of `guide`, and `target` alone decides on their acceptance.
    With `wide`, the target reaches beyond its approximation, where proposals would never look.
    """

    def __init__(self, target: Objective, mode: Maximum, guide: Objective, *, wide: bool) -> None:
        from scipy.linalg.lapack import dtrtri

        self.target, self.mode, self.size = target, mode.point, target.size
        self.guide, self.wide = guide, wide
        self.dense = mode.information is not None
        # `root` is lower triangular, or one row for a diagonal; z @ root has about the covariance.
        if mode.information is None:
            self.root = 1 / np.sqrt(target.diagonal(mode.point))[None, :]
        else:
            self.root = np.ascontiguousarray(dtrtri(cholesky(mode.information), lower=True)[0])
        self.duration = 1.8 if self.dense else 2.2
        self.first_step = min(1.0, 1.4 * self.size**-0.25)
        # A trajectory that falls this far has diverged.
        self.floor = guide.value(mode.point) - 1000 * self.size
        self.degrees = 4 + 2 * self.size
        leap_seconds = guide.seconds + 4e-6 + 2e-10 * self.root.size
        self.step_seconds = leap_seconds * self.duration / self.first_step
        self.step_seconds += 0 if guide is target else target.seconds

    def start(self, stream: Array) -> State:
        point = self.mode.copy()
        _shift(point, 1.3 * generator(stream).standard_normal(self.size), self.root)
        tuning = np.zeros(5)
        tuning[_LOG_STEP] = tuning[_MEAN_LOG_STEP] = math.log(self.first_step)
        return {"stream": stream, "point": point, "tuning": tuning}

    def warm_up(self, state: State) -> bool:
        """Try independent proposals, or else tune the step by dual averaging."""
        random, tuning, point = generator(state["stream"]), state["tuning"], state["point"]
        if self.dense and not self.wide and tuning[_DONE] == 0:
            self._propose(state)
            if np.isfinite(state["weights"]).all() and state["weights"].std() < _MOST_WEIGHT_SD:
                # With no weight, the starting point gives way to the first proposal.
                state["weight"], tuning[_INDEPENDENT] = np.array([-np.inf]), 1
                return True
            del state["proposals"], state["weights"], state["allowances"]
        at = self.guide.evaluate(point)
        for _ in range(max(1, int(0.1 / self.step_seconds))):
            step = math.exp(tuning[_LOG_STEP])
            at, acceptance = self._trajectory(random, self.guide, point, at, step, 24)
            tuning[_DONE] = done = tuning[_DONE] + 1
            tuning[_SHORTFALL] += (_ACCEPTANCE - acceptance - tuning[_SHORTFALL]) / (done + 10)
            aim = math.log(self.first_step) - 10 * math.sqrt(done) * tuning[_SHORTFALL]
            tuning[_LOG_STEP] = min(aim, 0.3)
            tuning[_MEAN_LOG_STEP] += (tuning[_LOG_STEP] - tuning[_MEAN_LOG_STEP]) * done**-0.75
            if done >= _TUNING_STEPS:
                return True
        return False

    def take_over(self, state: State, earlier: State, source: "Hamiltonian") -> bool:
        """Put a new state where a chain of a similar posterior is. True if it is then tuned."""
        if earlier.get("point", self.mode[:0]).shape != self.mode.shape:
            return False
        if earlier["tuning"][_INDEPENDENT] or self.dense != source.dense:
            return False
        state["point"][:] = earlier["point"] + (self.mode - source.mode)
        state["tuning"][:] = earlier["tuning"]
        return True

    def advance(self, state: State, draws: int, thin: int) -> Array:
        """Draws by parameters."""
        point, kept = state["point"], np.empty((draws, self.size))
        if state["tuning"][_INDEPENDENT]:
            self._independent(state, kept, thin)
            return kept
        random, step = generator(state["stream"]), math.exp(state["tuning"][_MEAN_LOG_STEP])
        at = self.guide.evaluate(point)
        if self.guide is not self.target:
            at = self.target.value(point), at[1]
        for draw in range(draws):
            for _ in range(thin):
                at, _ = self._trajectory(random, self.target, point, at, step, _MOST_LEAPS)
            kept[draw] = point
        return kept

    def _propose(self, state: State) -> None:
        """Queue proposals from Student's t, whose tails are heavier than any posterior's here."""
        random = generator(state["stream"])
        units = random.standard_normal((_BATCH, self.size))
        units *= np.sqrt(self.degrees / random.chisquare(self.degrees, (_BATCH, 1)))
        points = np.tile(self.mode, (_BATCH, 1))
        for point, unit in zip(points, units, strict=True):
            _shift(point, unit, self.root)
        spread = np.log1p((units**2).sum(axis=1) / self.degrees)
        state["weights"] = self.target.values(points) + (self.degrees + self.size) / 2 * spread
        state["proposals"], state["allowances"] = points, random.standard_exponential(_BATCH)
        state["tuning"][_DONE] = 0

    def _independent(self, state: State, kept: Array, thin: int) -> None:
        tuning, point = state["tuning"], state["point"]
        for step in range(len(kept) * thin):
            if tuning[_DONE] == _BATCH:
                self._propose(state)
            at = int(tuning[_DONE])
            tuning[_DONE] += 1
            if state["weight"][0] - state["weights"][at] < state["allowances"][at]:
                point[:], state["weight"][0] = state["proposals"][at], state["weights"][at]
            kept[step // thin] = point

    def _trajectory(
        self,
        random: np.random.Generator,
        judge: Objective,
        point: Array,
        at: tuple[float, Array],
        step: float,
        most_leaps: int,
    ) -> tuple[tuple[float, Array], float]:
        """Move `point` in place. Returns its new `at`, and the chance of acceptance.

        `at` is the value by `judge`, and the guide's gradient.
        """
        value, gradient = at
        length, stride, chance = random.random(3).tolist()
        # An occasional short step gets out of places where the posterior is unusually steep.
        step *= 0.3 if stride < 0.05 else 0.8 + 0.4 * stride
        leaps = min(most_leaps, max(1, round(self.duration * (0.6 + 0.8 * length) / step)))
        momentum, moved = random.standard_normal(self.size), point.copy()
        energy = leapfrog(moved, momentum, gradient, self.root, 0.0, 0.0) - value
        new_value, new_gradient = value, gradient
        for leap in range(leaps):
            leapfrog(moved, momentum, new_gradient, self.root, step if leap else step / 2, step)
            new_value, new_gradient = self.guide.evaluate(moved)
            if not new_value > self.floor:
                return at, 0.0
        if judge is not self.guide:
            new_value = judge.value(moved)
        change = (
            energy + new_value - leapfrog(moved, momentum, new_gradient, self.root, step / 2, 0.0)
        )
        acceptance = math.exp(min(change, 0.0)) if math.isfinite(change) else 0.0
        if chance < acceptance:
            point[:] = moved
            return (new_value, new_gradient), acceptance
        return at, acceptance


def _shift(point: Array, units: Array, root: Array) -> None:
    """Add `units @ root` to `point`."""
    leapfrog(point, units, units, root, 0.0, 1.0)


@kernel
def leapfrog(
    point: Array, momentum: Array, gradient: Array, root: Array, kick: float, drift: float
) -> float:
    """Push the momentum along the gradient, move the point, and return the kinetic energy."""
    energy = 0.0
    if len(root) == 1:
        for i in range(len(point)):
            speed = momentum[i] + kick * root[0, i] * gradient[i]
            momentum[i] = speed
            point[i] += drift * root[0, i] * speed
            energy += speed * speed
        return energy / 2
    for i in range(len(point)):
        row, force = root[i], 0.0
        for j in range(i + 1):
            force += row[j] * gradient[j]
        momentum[i] = speed = momentum[i] + kick * force
        energy += speed * speed
        for j in range(i + 1):
            point[j] += drift * speed * row[j]
    return energy / 2

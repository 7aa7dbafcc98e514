"""The Hamiltonian move and the optimizer, from Python and from inside a kernel."""

import numpy as np
import pytest
from scipy.special import digamma, polygamma

from preflearn.compiled import helper, kernel
from preflearn.compiled.random import new_stream, normal, uniform
from preflearn.deadline import Deadline
from preflearn.inference import hmc, proposals
from preflearn.inference.diagnostics import diagnose
from preflearn.inference.hmc import Hamiltonian, jittered_course, new_tuning, trajectory, tuned
from preflearn.inference.metrics import MatrixMetric, covariance_times, matrix_leap
from preflearn.inference.objective import Objective
from preflearn.inference.optimize import Rules, climb, maximize, new_workspace
from preflearn.inference.smooth import HamiltonianSampler

SHAPES = np.array([2.0, 5.0, 40.0])
MIXING = np.array([[1.0, 0.0, 0.0], [0.8, 0.5, 0.0], [-0.3, 0.2, 0.6]])


class LogGammas(Objective):
    """`MIXING` times the point is the logs of independent gamma variates."""

    size = 3
    seconds = 1e-5

    def __init__(self, clock=None):
        self.clock, self.calls = clock, 0

    def evaluate(self, point):
        self.calls += 1
        if self.clock is not None:
            self.clock.now += 1
        logs = MIXING @ point
        return SHAPES @ logs - np.exp(logs).sum(), (SHAPES - np.exp(logs)) @ MIXING

    def diagonal(self, point):
        return np.exp(MIXING @ point) @ MIXING**2


def assert_log_gammas(logs):
    for draws, exact in (
        (logs, digamma(SHAPES)),
        ((logs - digamma(SHAPES)) ** 2, polygamma(1, SHAPES)),
    ):
        mean, sd, _, ess = diagnose(draws)
        assert ess.min() > 500
        assert (abs(mean - exact) < 4 * sd / np.sqrt(ess)).all()


@pytest.mark.parametrize("method", ["independent", "dense", "diagonal", "uneven"])
def test_the_sampler_takes_any_objective(method, monkeypatch):
    monkeypatch.setattr(proposals, "MOST_WEIGHT_SD", np.inf)
    if method == "uneven":
        monkeypatch.setattr(hmc, "_MANY_DIMENSIONS", 3)
    target = LogGammas()
    mode = maximize(target, np.zeros(3), dense=method in ("independent", "dense"))
    sampler = HamiltonianSampler(target, target, mode, wide=method == "dense")
    chains = []
    for number in range(4):
        state = sampler.start(new_stream(1, number))
        while not sampler.warm_up(state):
            pass
        assert (state.queue is not None) == (method == "independent")
        chains.append(sampler.advance(state, 4000, 1)["point"])
    assert_log_gammas(np.array(chains) @ MIXING.T)


@pytest.mark.parametrize(
    ("odd_weights", "kept"), [([-30], True), ([-30] * 12, False), ([6], False)]
)
def test_proposals_are_given_up_for_many_low_weights_or_one_high(odd_weights, kept):
    target = LogGammas()
    sampler = HamiltonianSampler(target, target, maximize(target, np.zeros(3), dense=True))
    log_weights = np.linspace(-0.3, 0.3, 32)
    log_weights[: len(odd_weights)] = odd_weights
    assert sampler.proposals.fits(log_weights) == kept


@helper
def _log_gammas(shapes, point, gradient):
    value = 0.0
    for i in range(len(point)):
        value += shapes[i] * point[i] - np.exp(point[i])
        gradient[i] = shapes[i] - np.exp(point[i])
    return value


@helper
def _in_a_trajectory(shapes, point, gradient, exact):
    return _log_gammas(shapes, point, gradient)


@helper
def _leap(root, point, momentum, gradient, kick, drift):
    return matrix_leap(root, point, momentum, gradient, kick, drift)


@helper
def _unscaled(shapes, vector):
    pass


@kernel
def _climb_and_sample(stream, shapes, root, work, rules, tuning, mode, kept):
    climb(_log_gammas, _unscaled, shapes, mode, work, rules)
    point, gradient, momentum = mode.copy(), np.empty(3), np.empty(3)
    for turn in range(-100, len(kept)):
        for i in range(3):
            momentum[i] = normal(stream)
        step = tuning.trial if turn < 0 else tuning.settled
        course = jittered_course(step, 1.8, 50, uniform(stream), uniform(stream))
        moved = point.copy()
        value = _log_gammas(shapes, moved, gradient)
        end = trajectory(
            _in_a_trajectory, shapes, _leap, root, moved, value, gradient, momentum, course
        )
        if uniform(stream) < end.acceptance:
            point = moved
        if turn < 0:
            tuning = tuned(tuning, end.acceptance)
        for i in range(3):
            kept[turn, i] = point[i]


def test_a_kernel_runs_the_same_loops():
    root, rules = MatrixMetric.diagonal(SHAPES).root, Rules(100, 1e-14)
    kept = np.empty((4, 2000, 3))
    for number, chain in enumerate(kept):
        mode, stream = np.zeros(3), new_stream(1, number)
        _climb_and_sample(
            stream, SHAPES, root, new_workspace(3), rules, new_tuning(0.5), mode, chain
        )
        assert mode == pytest.approx(np.log(SHAPES), abs=1e-6)
    assert_log_gammas(kept)


def test_a_dense_metric_is_the_inverse_of_the_information():
    information = MIXING.T @ MIXING
    product = covariance_times(MatrixMetric.dense(information), SHAPES)
    assert information @ product == pytest.approx(SHAPES)


class Valley(Objective):
    """Minus Rosenbrock's function, which is not concave."""

    size = 2
    seconds = 1e-5

    def evaluate(self, point):
        x, y = point
        value = -100 * (y - x**2) ** 2 - (1 - x) ** 2
        return value, np.array([400 * x * (y - x**2) + 2 * (1 - x), -200 * (y - x**2)])

    def diagonal(self, point):
        return np.ones(2)


@pytest.mark.parametrize("dense", [False, True])
def test_the_optimizer_follows_a_curved_valley(dense):
    found = maximize(Valley(), np.array([-1.2, 1.0]), dense=dense)
    assert found.converged
    assert found.point == pytest.approx([1, 1], abs=1e-4)
    assert (found.information is not None) == dense


def test_the_optimizer_ends_with_its_best_when_time_is_up(clock):
    target = LogGammas(clock)
    with Deadline(4).applied():
        found = maximize(target, np.zeros(3), dense=True)
    assert target.calls == 5
    assert not found.converged
    assert found.information is None
    assert found.value == target.value(found.point) > target.value(np.zeros(3))


def test_a_trajectory_ends_where_it_began_when_time_is_up(clock):
    target = LogGammas(clock)
    hamiltonian, metric = Hamiltonian(target, target, 2.0), MatrixMetric.diagonal(SHAPES)
    with Deadline(4).applied():
        here = hamiltonian.place(np.ones(3))
        there, acceptance = hamiltonian.move(np.random.default_rng(1), here, metric, 0.01)
    assert (target.calls, acceptance) == (5, 0)
    assert there is here

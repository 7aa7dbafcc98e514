import _thread
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

import numpy as np
import pytest
from scipy.signal import lfilter

from preflearn import DataError
from preflearn.compiled.random import generator
from preflearn.inference import Quantity, Run, Sampler, Settings, Target, run_chains


@dataclass
class Place:
    stream: np.ndarray
    x: np.ndarray


class Autoregression(Sampler, Target):
    """A standard normal that forgets slowly, from a start that is far too high."""

    state_type = Place
    state_version = "autoregression 1"

    def __init__(self, memory=0.9, step_seconds=1e-4, on_advance=None):
        self.memory, self.step_seconds, self.on_advance = memory, step_seconds, on_advance

    def new_sampler(self):
        return self

    def start(self, stream):
        return Place(stream, generator(stream).uniform(50, 100, 1))

    def warm_up(self, state):
        return True

    def advance(self, state, draws, thin):
        if self.on_advance:
            self.on_advance()
        noise = generator(state.stream).normal(size=draws * thin) * np.sqrt(1 - self.memory**2)
        path, _ = lfilter([1], [1, -self.memory], noise, zi=self.memory * state.x)
        state.x[:] = path[-1]
        return {"x": path[thin - 1 :: thin]}

    def quantities(self, draws):
        return [Quantity("x", draws["x"])]


def run(sampler, **settings):
    return run_chains(sampler, Run.new(Settings(**{"seed": 1} | settings)))


@pytest.mark.parametrize("memory", [0.5, 0.9, 0.99, 0.999])
def test_warm_up_is_found_and_the_kept_draws_are_bounded(memory):
    done = run(Autoregression(memory))
    draws = done.draws["x"]
    assert done.convergence.converged
    assert draws.max() < 6
    assert abs(draws.mean()) < 4 / np.sqrt(400)
    assert draws.shape[1] <= done.settings.most_length


@pytest.mark.parametrize("step_seconds", [1e-7, 1e-4, 0.04])
def test_threads_and_executors_give_the_same_draws(step_seconds):
    sampler = Autoregression(step_seconds=step_seconds)
    first = run(sampler, threads=1).draws["x"]
    assert not np.array_equal(first[0], first[1])
    np.testing.assert_array_equal(run(sampler, threads=4).draws["x"], first)
    with ThreadPoolExecutor(3) as pool:
        np.testing.assert_array_equal(run(sampler, executor=pool).draws["x"], first)
    assert not np.array_equal(run(sampler, seed=2).draws["x"][:, :5], first[:, :5])


@pytest.mark.parametrize("seconds", [0, 0.02])
def test_a_stopped_run_resumes_to_the_same_draws(seconds):
    slow = Autoregression(0.99, on_advance=lambda: time.sleep(0.005))
    stopped = run(slow, max_seconds=seconds)
    assert "time limit" in stopped.stopped
    assert "NOT converged" in stopped.convergence.describe()
    for _ in range(2):
        resumed = run_chains(Autoregression(0.99), stopped.continued(Settings(1)))
        np.testing.assert_array_equal(resumed.draws["x"], run(Autoregression(0.99)).draws["x"])


def test_ctrl_c_keeps_the_work():
    calls = []

    def press():
        calls.append(1)
        if len(calls) == 6:
            _thread.interrupt_main()
            time.sleep(0.3)

    stopped = run(Autoregression(0.99, on_advance=press), threads=1)
    assert "interrupted" in stopped.stopped
    resumed = run_chains(Autoregression(0.99), stopped.continued(Settings(1)))
    np.testing.assert_array_equal(resumed.draws["x"], run(Autoregression(0.99)).draws["x"])


def test_a_fit_too_large_for_memory_is_refused_with_the_figure():
    sampler = Autoregression()
    sampler.state_bytes = 10**15
    with pytest.raises(DataError, match=r"needs about 8,000,000\.0 GB"):
        run(sampler)


@pytest.mark.parametrize(
    "bad", [{"chains": 0}, {"min_ess": -1}, {"max_seconds": np.nan}, {"threads": 1.5}, {"seed": -1}]
)
def test_bad_settings_are_named(bad):
    with pytest.raises(ValueError, match=next(iter(bad))):
        run(Autoregression(), **bad)

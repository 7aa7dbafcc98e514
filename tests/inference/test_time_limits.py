"""Time limits and checkpoints, on a clock that counts the work done."""

import threading
from dataclasses import dataclass

import numpy as np
import pytest

import preflearn as pf
from preflearn.compiled.random import generator
from preflearn.deadline import Deadline, out_of_time
from preflearn.inference import Quantity, Run, Sampler, Settings, Target, run_chains
from preflearn.inference.checkpoints import checkpointing
from preflearn.inference.dispatch import Dispatcher

PIECE = 0.05


@dataclass
class Walk:
    stream: np.ndarray
    x: float = 0.0


class Pieces(Sampler, Target):
    """Its set-up, warm-up and steps are pieces of work, each of which shifts the draws."""

    state_type = Walk
    state_version = "pieces 1"
    step_seconds = 0.01

    def __init__(self, clock, set_up=0, warm_up=0, step=0):
        self.clock, self.sizes = clock, {"set_up": set_up, "warm_up": warm_up, "step": step}

    def spend(self, stage):
        done = 0
        while done < self.sizes[stage] and not out_of_time():
            self.clock.now += PIECE
            done += 1
        return done

    def new_sampler(self):
        self.centre = self.spend("set_up")
        return self

    def start(self, stream):
        return Walk(stream)

    def warm_up(self, state):
        state.x += self.spend("warm_up")
        return True

    def advance(self, state, draws, thin):
        noise = generator(state.stream).normal(size=draws)
        return {"x": self.centre + state.x + self.spend("step") + noise}

    def quantities(self, draws):
        return [Quantity("x", draws["x"])]


STAGES = [{"set_up": 1000}, {"warm_up": 1000}, {"step": 1000}, {"warm_up": 3, "step": 2}]


@pytest.mark.parametrize("stage", STAGES, ids=str)
@pytest.mark.parametrize("chains", [4, 200])
def test_the_limit_holds_at_every_stage(clock, stage, chains):
    run = run_chains(Pieces(clock, **stage), Run.new(Settings(1, chains, max_seconds=1, threads=1)))
    assert run.stopped == "The time limit of 1 s was reached"
    assert 1 <= clock.now < 2
    assert run.draws["x"].shape[0] == chains
    assert not run.convergence.converged


@pytest.mark.parametrize("stage", STAGES, ids=str)
def test_work_that_was_cut_short_leaves_no_trace(clock, stage):
    target = Pieces(clock, **stage)
    stopped = run_chains(target, Run.new(Settings(1, max_seconds=1, threads=1)))
    unlimited = Settings(1, max_seconds=np.inf, threads=1)
    whole = run_chains(Pieces(clock, **stage), Run.new(unlimited))
    resumed = run_chains(target, stopped.continued(unlimited))
    np.testing.assert_array_equal(resumed.draws["x"], whole.draws["x"])


def test_a_slice_that_never_looks_at_the_time_is_left_behind(clock):
    release = threading.Event()

    class Stuck(Pieces):
        def warm_up(self, state):
            clock.now += 100
            assert release.wait(60)
            return True

    try:
        run = run_chains(Stuck(clock), Run.new(Settings(1, max_seconds=1)))
    finally:
        release.set()
    assert "time limit" in run.stopped
    assert not any(chain.warm for chain in run.chains)


def test_an_outer_deadline_bounds_the_fits_within_it(clock):
    with Deadline(3).applied():
        runs = [run_chains(Pieces(clock, step=2), Run.new(Settings(1, threads=1))) for _ in "ab"]
    assert {run.stopped for run in runs} == {"The time limit of 3 s was reached"}
    assert clock.now < 4.5
    assert not out_of_time()


def test_checkpoints_come_ever_more_rarely_and_resume_to_the_same_draws(
    clock, monkeypatch, tmp_path
):
    receive = Dispatcher._receive

    def slowly(*arguments):
        clock.now += 1
        receive(*arguments)

    times = []

    def save(fit):
        fit.save(tmp_path / f"{len(times)}.fit")
        times.append(clock.now)

    data = pf.simulate.top_k(pf.simulate.mallows(30, 6, 3, seed=1), 2)
    monkeypatch.setattr(Dispatcher, "_receive", slowly)
    with checkpointing(save):
        whole = pf.Mallows().fit(data, seed=1, chains=8, min_ess=2000, threads=1)
    assert len(times) >= 3
    assert times[2] - times[1] > times[1] - times[0]
    assert not pf.load(tmp_path / "0.fit").converged
    for number in range(len(times)):
        resumed = pf.load(tmp_path / f"{number}.fit").resume()
        np.testing.assert_equal(dict(resumed.draws), dict(whole.draws))

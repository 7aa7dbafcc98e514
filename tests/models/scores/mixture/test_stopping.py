"""Mixtures stop working once the time is out, and what they leave can still answer."""

import numpy as np
import pytest

import preflearn as pf
from preflearn.compiled.random import new_stream
from preflearn.data import Dataset
from preflearn.deadline import Deadline
from preflearn.inference.mode_search import find_best
from preflearn.models.scores.mixture.objective import TermMixture

UP = np.linspace(-2, 2, 6)
MODELS = [pf.PlackettLuce(3), pf.PlackettLuce("nonparametric"), pf.BradleyTerry(clusters=3)]


@pytest.fixture(scope="module")
def data():
    return pf.simulate.plackett_luce_mixture([UP, -UP], 200, top=4, seed=1)


def test_after_the_stop_flag_no_profile_is_worked_on(data, clock):
    sampler = pf.PlackettLuce(3).posterior(Dataset(data)).sampler
    state = sampler.start(new_stream(1))
    before = state.walker.point.copy(), state.stream.copy()
    with Deadline(1).applied():
        clock.now += 2
        # Without the stop flag these steps would never end.
        draws = sampler.advance(state, 2, 10**12)
        assert sampler.landscape.climb(state.stream, before[0].copy(), -np.inf) == -np.inf
    assert np.isnan(draws["log_likelihood"]).all()
    np.testing.assert_equal((state.walker.point, state.stream), before)


@pytest.mark.parametrize("stage", ["search", "plan", "advance"])
def test_a_general_mixture_asks_between_evaluations(data, clock, monkeypatch, stage):
    sampler = pf.BradleyTerry(clusters=3).posterior(Dataset(data)).sampler
    state = sampler.start(new_stream(1))
    if stage == "advance":
        sampler.burn_in(state, 0)
    evaluate = TermMixture.evaluate

    def one_second_each(mixture, point):
        clock.now += 1
        return evaluate(mixture, point)

    monkeypatch.setattr(TermMixture, "evaluate", one_second_each)
    with Deadline(5).applied():
        if stage == "search":
            assert len(find_best(sampler.landscape, seed=1, threads=1).points)
        elif stage == "plan":
            sampler.burn_in(state, 0)
        else:
            sampler.advance(state, 10, 1000)
    assert clock.now == 6


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_a_fit_with_no_time_even_for_one_likelihood_answers(model, data, monkeypatch, tmp_path):
    monkeypatch.setattr("preflearn.deadline.GRACE_SECONDS", -1.0)
    with pytest.raises(pf.NotConverged) as stopped:
        model.fit(data, seed=1, max_seconds=0)
    stopped.value.fit.save(tmp_path / "stopped.fit")
    fit = pf.load(tmp_path / "stopped.fit")
    assert "NOT converged" in fit.summary()
    np.testing.assert_allclose(fit.memberships().sum(axis=1), 1)
    assert len(fit.recommend(1)) == 200

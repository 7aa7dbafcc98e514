"""Wherever the time runs out, a fit ends after a few more passes over the data, and can resume."""

import numpy as np
import pytest

import preflearn as pf
from preflearn.inference import smooth
from preflearn.models.scores import mode
from preflearn.models.scores.likelihoods.likelihood import Likelihood

GAMES = pf.simulate.dynamic_bradley_terry(30, 10, 60, seed=1)[0]
CASES = {
    "Newton": (pf.BradleyTerry(), GAMES),
    "L-BFGS": (pf.BradleyTerry(), GAMES),
    "differences": (pf.Thurstone(), pf.simulate.thurstone(25, 6, seed=1)),
    "anchors": (pf.MallowsBradleyTerry(), pf.simulate.plackett_luce(22, 6, seed=1)),
    "walks": (pf.DynamicBradleyTerry(), GAMES),
}
# To end the search, scale the sampler and start one chain.
MOST_PASSES_AFTER = 8


@pytest.fixture
def passes(clock, monkeypatch):
    """Each pass over the data takes one second, and nothing else takes any."""

    def timed(method):
        def call(*arguments):
            clock.now += 1
            return method(*arguments)

        return call

    for name in ("evaluate", "value", "values", "diagonal", "information"):
        monkeypatch.setattr(Likelihood, name, timed(getattr(Likelihood, name)))
    return clock


@pytest.mark.parametrize("case", CASES)
def test_the_limit_holds_at_every_stage(case, passes, monkeypatch):
    model, data = CASES[case]
    if case == "L-BFGS":
        monkeypatch.setattr(mode, "_MOST_FOR_MATRIX", 0)
    settings = {"seed": 1, "min_ess": 50, "threads": 1}
    whole = model.fit(data, max_seconds=np.inf, **settings)
    for limit in np.unique(np.geomspace(1, 0.7 * passes.now, 12).astype(int)) - 1:
        passes.now = 0
        with pytest.raises(pf.NotConverged, match="time limit") as stopped:
            model.fit(data, max_seconds=limit, **settings)
        assert passes.now <= limit + 1 + MOST_PASSES_AFTER
        assert np.isfinite(stopped.value.fit.score_table()).all(axis=None)
        if limit in (2, 3, 4):
            resumed = stopped.value.fit.resume(max_seconds=np.inf)
            np.testing.assert_array_equal(resumed.draws["scores"], whole.draws["scores"])


def test_a_fit_stopped_before_its_first_slow_step_still_shows_a_spread(monkeypatch):
    monkeypatch.setattr(smooth, "_SLOW_STEP_SECONDS", 0)
    whole = pf.BradleyTerry().fit(GAMES, seed=1).score_table()
    with pytest.raises(pf.NotConverged) as stopped:
        pf.BradleyTerry().fit(GAMES, seed=1, max_seconds=0)
    assert 0.7 < stopped.value.fit.score_table()["sd"].mean() / whole["sd"].mean() < 2

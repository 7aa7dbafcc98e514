"""A seeded slice of benchmarks/calibration.py, and proof that its checks catch a wrong model."""

from types import SimpleNamespace

import calibration
import numpy as np
import pytest

import preflearn as pf

EXACT = [*calibration.mallows_cases(), *calibration.score_cases(), *calibration.logit_cases()]
CASES = {f"{case.name} {case.data.split(',')[0]}": case for case in EXACT}
REPEATS = {
    "Mallows() complete": 100,
    "Mallows(distance='kendall') top-k": 25,
    "Mallows(distance='spearman') pairs": 10,
    "Mallows(mistakes='logistic') pairs": 10,
    "PlackettLuce(ties='unordered') top-k": 30,
    "Thurstone() subsets": 30,
    "MallowsBradleyTerry() complete": 20,
    "BradleyTerry(...) pairs with ties": 10,
    "MixedLogit(factors=2) best-worst": 4,
    "NoisySort() pairs": 40,
}


@pytest.mark.parametrize("name", REPEATS)
def test_true_values_fall_uniformly_among_the_draws(name):
    outcome = calibration.calibrate(CASES[name], REPEATS[name], seconds=600)
    assert outcome.unconverged == 0
    assert outcome.p_values().min() > 0.001
    for level in (0.5, 0.95):
        # With so few repeats the observed spread is no guide, so this is the binomial error.
        error = (level * (1 - level) / REPEATS[name]) ** 0.5
        assert outcome.coverage(level)[0] == pytest.approx(level, abs=2.5 * error)


@pytest.mark.parametrize("wrong", [pf.Mallows("kendall"), pf.Mallows(alpha_rate=5)], ids=repr)
def test_a_wrong_likelihood_or_prior_is_caught(wrong):
    case = CASES["Mallows() complete"]
    mixed_up = case._replace(model=wrong, world=lambda _, random: case.world(case.model, random))
    assert calibration.calibrate(mixed_up, 40).p_values().min() < 1e-4


def test_a_fit_that_runs_out_of_time_is_counted_and_kept():
    outcome = calibration.calibrate(CASES["Mallows() complete"], 3, seconds=0)
    assert outcome.unconverged == 3
    assert outcome.places["consensus"].shape == (3, 20)


def test_a_busy_machine_gives_a_fit_its_time_and_the_same_draws(monkeypatch):
    data = pf.simulate.top_k(pf.simulate.mallows(12, 12, seed=1), 4)
    quiet, _ = calibration.fitted(pf.Mallows(), data, 1, 600)
    monkeypatch.setattr(calibration, "time", SimpleNamespace(process_time=lambda: 0))
    busy, late = calibration.fitted(pf.Mallows(), data, 1, 0.01)
    assert not late
    assert np.array_equal(busy.draws["alpha"], quiet.draws["alpha"])


def test_a_failed_repeat_shows_in_its_row():
    case = CASES["Mallows() complete"]
    results = [calibration.attempt(case, 0, repeat) for repeat in range(3)]
    results.append(calibration.attempt(case._replace(world=None), 0, 3))
    assert "| 3, **1 failed** | 0 |" in calibration.row(case, results)


def test_ties_are_broken_at_random():
    found = calibration.places(np.ones(4000), np.ones((50, 4000)), np.random.default_rng(1))
    assert np.histogram(found, 4, (0, 1))[0] == pytest.approx([1000] * 4, abs=110)


@pytest.mark.filterwarnings("error")
def test_a_diverging_trajectory_is_rejected_without_a_warning():
    games = pf.simulate.bradley_terry(5, 60, tie=1, order_effect=1, seed=1)
    target = pf.Thurstone().fit(games, seed=1, min_ess=20).posterior.sampler.target
    for log_tie in range(15, 300, 15):
        assert not target.evaluate(np.append(np.zeros(target.size - 1), log_tie))[0] > -1e9

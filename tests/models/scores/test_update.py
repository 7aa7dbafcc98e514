"""An update is the posterior of all the data."""

import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.inference.diagnostics import diagnose

MODELS = [pf.BradleyTerry(), pf.PlackettLuce(), pf.Thurstone(), pf.MallowsBradleyTerry()]
MODELS += [pf.HierarchicalBradleyTerry(), pf.PlackettLuce(assessor_covariates="age")]


def batch(rows, names):
    ranks = pd.DataFrame([{item: row.index(item) + 1 for item in row} for row in rows], names)
    return pf.Rankings(ranks, "unseen", covariates=pd.DataFrame({"age": names}, names))


def assert_alike(one, other):
    other = other.draws["scores"][..., other.items.get_indexer(one.items)]
    for power in 1, 2:
        a, sd_a, _, ess_a = diagnose(one.draws["scores"] ** power)
        b, sd_b, _, ess_b = diagnose(other**power)
        assert (abs(a - b) < 4.5 * np.sqrt(sd_a**2 / ess_a + sd_b**2 / ess_b)).all()


@pytest.mark.parametrize("more", [["CAB", "BC"], ["DA", "CDB"]], ids=["same items", "new item"])
@pytest.mark.parametrize("model", MODELS, ids=repr)
def test_an_update_equals_one_fit(model, more, tmp_path):
    rows = ["ABC", "BAC", "ACB", "CAB"] * 3
    first, second = batch(rows, range(1, 13)), batch(more, [3, 20])
    model.fit(first, seed=1, min_ess=1000).save(tmp_path / "a.fit")
    updated = pf.load(tmp_path / "a.fit").update(second)
    assert len(updated.data.assessors) == 13
    assert_alike(updated, model.fit([second, first], seed=2, min_ess=1000))


def test_kept_draws_follow_many_small_batches():
    model, first = pf.BradleyTerry(), pf.simulate.bradley_terry(4, 300, tie=0.5, seed=1)
    upset = pf.Comparisons({"winner": [2, 1], "loser": [1, 0], "tie": [False, True]})
    fits = [model.fit(first, seed=1, min_ess=1000)]
    for _ in range(12):
        fits.append(fits[-1].update(upset))
    assert np.isin(fits[1].draws["tie"], fits[0].draws["tie"]).all()
    assert not np.isin(fits[-1].draws["tie"], fits[0].draws["tie"]).all()
    assert_alike(fits[-1], model.fit([first, *[upset] * 12], seed=2, min_ess=1000))


def test_a_share_of_the_draws_is_kept_and_the_chains_make_up_the_rest():
    model, first = pf.BradleyTerry(), pf.simulate.bradley_terry(3, 100, seed=1)
    upsets = pf.Comparisons({"winner": [2], "loser": [0], "count": [2]})
    fit = model.fit(first, seed=1, min_ess=2000)
    updated = fit.update(upsets)
    assert 0.35 < np.isin(updated.draws["scores"], fit.draws["scores"]).mean() < 0.8
    assert_alike(updated, model.fit([first, upsets], seed=2, min_ess=2000))


def test_chains_that_needed_no_warm_up_get_one_when_they_go_on(tmp_path):
    model, first = pf.BradleyTerry(), pf.simulate.bradley_terry(4, 2000, seed=1)
    more = pf.Comparisons({"winner": [0], "loser": [1]})
    updated = model.fit(first, seed=1).update(more)
    assert not any(chain.warm for chain in updated.run.chains)
    updated.save(tmp_path / "a.fit")
    resumed = pf.load(tmp_path / "a.fit").resume(min_ess=2000)
    assert_alike(resumed, model.fit([first, more], seed=2, min_ess=2000))


def test_surprising_data_keep_no_draws():
    model, first = pf.PlackettLuce(), pf.simulate.plackett_luce(40, 200, subset=4, seed=1)
    upsets = pf.Rankings.from_orderings([[39, 38, 1, 0]], counts=[30])
    fit = model.fit(first, seed=1)
    before = fit.draws["scores"].copy()
    updated = fit.update(upsets)
    assert not np.isin(updated.draws["scores"], before).any()
    assert (fit.draws["scores"] == before).all()
    assert_alike(updated, model.fit([first, upsets], seed=2))

"""What Plackett-Luce mixtures find, and what their results answer."""

import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.data import Dataset
from preflearn.inference import Run, Settings
from preflearn.inference.cluster_labels import pooled_surplus
from preflearn.inference.diagnostics import diagnose
from preflearn.models.scores.mixture.sampler import MixtureSampler

UP = np.linspace(-2, 2, 8)
SCORES = pd.DataFrame({0: UP, 1: -UP, 2: np.roll(UP, 4)}, list("ABCDEFGH"))
WEIGHTS = [0.5, 0.3, 0.2]
THREE = pf.PlackettLuce(clusters=3)


@pytest.fixture(scope="module")
def data():
    return pf.simulate.plackett_luce_mixture(SCORES, 900, weights=WEIGHTS, top=5, seed=1)


@pytest.fixture(scope="module")
def fit(data):
    return THREE.fit(data, seed=1)


@pytest.fixture(scope="module")
def open_fit(data):
    return pf.PlackettLuce(clusters="nonparametric").fit(data, seed=1, min_ess=50, chains=2)


def test_the_groups_are_recovered(data, fit):
    sds = fit.draws["scores"].std(axis=(0, 1)).T
    assert (np.abs(fit.scores - SCORES) < 4 * sds).all(axis=None)
    np.testing.assert_allclose(fit.weights, WEIGHTS, atol=0.05)
    assert (fit.memberships().idxmax(axis=1) == data.covariates["cluster"]).mean() > 0.9
    assert fit.score_table(1).index[0] == "A"
    assert fit.distinctive_items(1).loc["A", "probability"] > 0.99


def test_the_estimate_matches_the_posterior(data, fit):
    found = THREE.mle(data, seed=1)
    sds = fit.draws["scores"].std(axis=(0, 1)).T
    assert (np.abs(found.scores - fit.scores) < 1.5 * sds).all(axis=None)
    assert np.median(found.standard_errors / sds) == pytest.approx(1, abs=0.12)
    assert found.log_likelihood > fit.draws["log_likelihood"].max()
    np.testing.assert_allclose(found.memberships().mean(), found.weights, atol=1e-4)
    assert found.plot.scores(cluster=1).axes


def test_the_nonparametric_fit_counts_the_groups(open_fit):
    assert open_fit.group_counts().idxmax() == open_fit.n_clusters == 3
    assert open_fit.group_counts(0).sum() == pytest.approx(1)
    np.testing.assert_allclose(open_fit.weights, WEIGHTS, atol=0.05)
    np.testing.assert_allclose(open_fit.memberships().sum(axis=1), 1)


def test_a_nonparametric_fit_of_one_group_answers(tmp_path):
    one = pf.simulate.plackett_luce(8, 100, seed=1)
    found = pf.PlackettLuce(clusters="nonparametric").fit(one, seed=1, min_ess=50, chains=2)
    assert found.n_clusters == 1
    assert found.consensus().index[0] == found.consensus(cluster=0).index[0] == 0
    found.report(tmp_path / "page.html")
    assert found.plot.scores().axes


@pytest.mark.parametrize("name", ["fit", "open_fit"])
def test_answers_survive_saving(name, request, tmp_path):
    result = request.getfixturevalue(name)
    result.save(tmp_path / "groups.fit")
    loaded = pf.load(tmp_path / "groups.fit")
    assert loaded.summary() == result.summary()
    pd.testing.assert_frame_equal(loaded.recommend(2, [0, 7]), result.recommend(2, [0, 7]))
    pd.testing.assert_frame_equal(loaded.memberships(), result.memberships())


def test_newcomers_are_placed_in_their_group(fit):
    new = pf.Rankings.from_orderings([list("HGF"), list("ABE")], SCORES.index, "below")
    predicted = fit.predict(new)
    assert predicted.memberships().idxmax(axis=1).tolist() == [0, 1]
    assert predicted.recommend(1)["item"].tolist() == ["E", "C"]


def test_pair_probabilities_follow_membership(fit):
    member = int(fit.memberships()[1].idxmax())
    own, anyone = fit.pair_probabilities([0, 0], [7, 7], [member, -1])
    wins = 1 / (1 + np.exp(SCORES.loc["H"] - SCORES.loc["A"]))
    assert own == pytest.approx(wins[1], abs=0.02)
    assert fit.win_probability("A", "H", member) == pytest.approx(own)
    assert anyone == pytest.approx(wins @ WEIGHTS, abs=0.05)


def test_peoples_comparisons_are_clustered():
    full = pf.simulate.plackett_luce_mixture([UP, -UP], 200, weights=[2, 1], seed=1)
    found = pf.PlackettLuce(clusters=2).fit(pf.simulate.pairs(full, 8, seed=1), seed=1)
    labels = found.memberships().idxmax(axis=1).sort_index()
    assert (labels.to_numpy() == full.covariates["cluster"]).mean() > 0.9
    assert found.prefers(7, 0, labels.idxmin()) > 0.7


def test_counts_are_people(data):
    table = data.to_table().iloc[:40]
    counted = pf.Rankings(table, "below", counts=[3] * 40)
    repeated = pf.Rankings(pd.concat([table] * 3, ignore_index=True), "below")
    first, second = (pf.PlackettLuce(2).fit(each, seed=1) for each in (counted, repeated))
    assert np.array_equal(first.draws["scores"], second.draws["scores"])


def test_threads_change_nothing(data, fit):
    again = THREE.fit(data, seed=1, threads=1)
    assert np.array_equal(again.draws["scores"], fit.draws["scores"])


def test_the_weight_prior():
    orders = [list("ABCDEFGHIJKL")] * 3 + [list("LKJIHGFEDCBA")]
    data = pf.Rankings.from_orderings(orders)
    for psi in (1, 10):
        model = pf.PlackettLuce(2, weight_prior=psi, score_prior=0.1)
        squares = (model.fit(data, seed=1).draws["weights"] ** 2).sum(axis=2)
        exact = ((psi + 3) * (psi + 4) + (psi + 1) * (psi + 2)) / ((2 * psi + 4) * (2 * psi + 5))
        assert squares.mean() == pytest.approx(exact, abs=4 * squares.std() / 20)


def test_surplus_clusters_are_named(data):
    found = pf.PlackettLuce(clusters=5).fit(data, seed=1, min_ess=100)
    assert pooled_surplus(found.run.draws).any()
    assert "The data support" in found.summary()


def mirrored(people):
    """In two clusters, any two of these three groups may share one. The modes are equally high."""
    ranks = pf.simulate.plackett_luce(np.linspace(3, -3, 6), 20, seed=1).to_table().to_numpy()
    rows = np.vstack([np.roll(ranks, turn, axis=1) for turn in (0, 2, 4)])
    return pf.Rankings(rows, counts=[people // 20] * 60)


@pytest.mark.parametrize(
    ("model", "people"), [(pf.PlackettLuce(2), 3340), (pf.BradleyTerry(clusters=2), 100)]
)
def test_mirrored_modes_each_get_their_share(model, people):
    found = model.fit(mirrored(people), seed=1, chains=2, min_ess=60)
    # Each group's favourite is first in the smaller cluster of one mode.
    smaller = found.draws["weights"].argmin(axis=2)[..., None, None]
    ranks = np.take_along_axis(found.draws["consensus"], smaller, axis=2)
    firsts = (ranks[:, :, 0, ::2] == 1).astype(float)
    means, sds, _, ess = diagnose(firsts)
    assert (np.abs(means - 1 / 3) < 4 * sds / np.sqrt(ess)).all()
    assert "3 likely ways" in found.summary()


def test_mirrored_modes_do_not_pass_if_no_jump_succeeds(monkeypatch):
    monkeypatch.setattr("preflearn.models.scores.mixture.luce.moves.jump", lambda *_: None)
    posterior, run = pf.PlackettLuce(2).posterior(Dataset(mirrored(300))), Run.new(Settings(1))
    sampler = posterior.sampler
    states = [sampler.start(chain.stream.copy()) for chain in run.chains]
    for _ in range(2):
        for state in states:
            while not sampler.warm_up(state):
                pass
        sampler.confer(states)
    for chain, state in zip(run.chains, states, strict=True):
        chain.blocks.append(sampler.advance(state, 100, 1))
    assert run.check(posterior, sampler).largest_rhat > 1.2


def test_an_update_moves_the_draws_to_the_new_posterior(fit, data, monkeypatch):
    more = pf.Rankings.from_orderings([list("HGFAB")] * 8, SCORES.index, "below")
    fresh = THREE.fit([data, more], seed=2)
    monkeypatch.setattr(MixtureSampler, "advance", None)
    updated = fit.update(more, min_ess=300)
    for name in ("scores", "weights", "log_likelihood"):
        (one, sd, _, ess), (other, _, _, other_ess) = (
            diagnose(each.draws[name].reshape(*each.draws[name].shape[:2], -1))
            for each in (updated, fresh)
        )
        assert (np.abs(one - other) < 4 * sd * np.sqrt(1 / ess + 1 / other_ess)).all()
    # The earlier draws would not have passed.
    error = fit.diagnostics().loc["score in cluster 0[A]", "mcse"]
    assert updated.scores.loc["A", 0] > fit.scores.loc["A", 0] + 8 * error


def test_chains_in_different_modes_do_not_pass():
    # By symmetry the two modes are equally high: either two of the three groups may share.
    data = pf.Rankings([np.roll(np.arange(1, 7), k) for k in (0, 2, 4)], counts=[300] * 3)
    posterior, run = pf.PlackettLuce(clusters=2).posterior(Dataset(data)), Run.new(Settings(1, 2))
    sampler = posterior.sampler
    for chain, alone in zip(run.chains, data.to_table().to_numpy(float), strict=False):
        chain.state = sampler.start(chain.stream.copy())
        chain.state.walker.point[:] = np.append(-2 * alone, np.zeros(8))
        sampler.advance(chain.state, 1, 100)
        chain.blocks.append(sampler.advance(chain.state, 100, 1))
    run.check(posterior, sampler)
    assert run.convergence.largest_rhat > 1.2


def test_short_lists_of_many_items_are_not_surplus():
    scores = np.where(np.arange(300) < 20, 8.0, 0.0)
    lists = pf.simulate.plackett_luce_mixture([scores, scores[::-1]], 100, top=4, seed=1)
    found = pf.PlackettLuce(clusters=2, score_prior=0.3).fit(lists, seed=1, min_ess=50, chains=2)
    assert not pooled_surplus(found.run.draws).any()


def test_choose_clusters_takes_plackett_luce(data):
    choice = pf.choose_clusters(data, pf.PlackettLuce(), 4, seed=1, min_ess=100, chains=2)
    assert choice.clusters == 3
    assert choice.table["within_distance"].iloc[:3].is_monotonic_decreasing
    one = pf.simulate.plackett_luce(6, 300, seed=1)
    assert pf.choose_clusters(one, pf.PlackettLuce(), 3, seed=1, min_ess=100).clusters == 1


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"clusters": 0}, "whole number"),
        ({"clusters": "nonparametrc"}, "Did you mean"),
        ({"weight_prior": 2}, "no meaning"),
        ({"clusters": 2, "weight_prior": 0}, "positive"),
        ({"clusters": "nonparametric", "ties": "davidson"}, "neither"),
        ({"clusters": 2, "prior_scores": {"A": 0, "B": 1}}, "no prior_scores"),
    ],
)
def test_bad_options_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        pf.PlackettLuce(**options)


def test_unsuitable_data_are_refused(data):
    with pytest.raises(pf.DataError, match="at least as many assessors"):
        THREE.fit(data.take([0, 1]))
    with pytest.raises(pf.DataError, match="nothing to fit"):
        THREE.fit(pf.Rankings([[1, 1]] * 4))
    with pytest.raises(pf.DataError, match="does not exist"):
        THREE.mle(pf.Rankings.from_orderings([list("ABC"), list("ACB")] * 3))
    with pytest.raises(ValueError, match="Give mle"):
        pf.PlackettLuce(clusters="nonparametric").mle(data)


def test_an_unbounded_estimate_says_so():
    found = pf.PlackettLuce(2).mle(pf.Rankings([[1, 2, 3], [3, 2, 1]], counts=[6, 2]), seed=1)
    assert found.log_likelihood == pytest.approx(6 * np.log(0.75) + 2 * np.log(0.25), abs=1e-3)
    assert found.standard_errors.isna().all(axis=None)
    assert "do not bound" in found.summary()


@pytest.mark.parametrize(("name", "best"), [("apa_1980", -50283.76), ("occupations", -1430.42)])
def test_the_best_known_mode_of_real_data(shared, name, best):
    data = pf.read(shared / "data" / "rankings" / f"{name}.csv", unranked="below")
    assert THREE.mle(data, seed=7).log_likelihood == pytest.approx(best, abs=0.01)

import math

import numpy as np
import pandas as pd
import pytest
from enumeration import (
    DISTANCES,
    Exact,
    agrees,
    all_rankings,
    alpha_grid,
    assert_mean,
    assert_rank_probabilities,
    by_rank,
)

import preflearn as pf
from preflearn.permutations import partition

HALVING = pf.Mallows("kendall", alpha=3 * math.log(2))


def orderings(*texts, counts=None, **options):
    return pf.Rankings.from_orderings([list(text) for text in texts], counts=counts, **options)


def is_order(fit, text):
    return (fit.draws["consensus"] == [text.index(item) + 1 for item in fit.items]).all(axis=2)


def test_few_items_still_move():
    fit = HALVING.fit(orderings("CBA", "BCA", counts=[2, 1]), seed=1, min_ess=5000)
    assert_mean(is_order(fit, "CBA"), 128 / 219)
    assert_mean(is_order(fit, "BCA"), 64 / 219)
    assert (fit.draws["alpha"] == HALVING.alpha).all()


@pytest.mark.parametrize("chains", [1, 2, 4])
def test_answers_about_the_consensus(chains):
    fit = HALVING.fit(orderings("ABC", "BAC", counts=[2, 1]), 1, chains, min_ess=20000)
    table, close = fit.rank_probabilities(), {"abs": 4.5 * 0.5 / math.sqrt(20000)}
    assert list(table.loc["A"]) == pytest.approx([48 / 73, 22 / 73, 3 / 73], **close)
    np.testing.assert_allclose([table.sum(axis=0), table.sum(axis=1)], 1)
    assert fit.top_k(2)["A"] == pytest.approx(70 / 73, **close)
    assert fit.prefers("A", "B") + fit.prefers("B", "A") == pytest.approx(1)
    for method in ("mean", "most_probable", "cumulative"):
        assert list(fit.consensus(method).index) == ["A", "B", "C"]
    assert fit.consensus().loc["A", ["rank", "low", "high"]].tolist() == [1, 1, 3]
    assert fit.top_set(2).items == ["A", "B"]
    squares = (table * np.subtract.outer([3, 1, 2], [1, 2, 3]) ** 2).sum().sum() / 3
    assert fit.mean_squared_error({"B": 1, "C": 2, "A": 3}) == pytest.approx(squares)


def test_draws_take_no_more_room_for_more_assessors():
    many = HALVING.fit(orderings(*["ABC", "BAC"] * 3000), seed=1, min_ess=2000)
    assert_mean(is_order(many, "ABC"), 0.5)
    assert (is_order(many, "ABC") | is_order(many, "BAC")).all()
    assert sum(draws.nbytes for draws in many.draws.values()) < 200_000


@pytest.mark.parametrize("distance", ["kendall", "cayley", "hamming", "ulam"])
def test_far_apart_modes_get_their_share(distance):
    """Three large camps, each a rotation of the others, give several modes of equal height."""
    camps = (np.arange(6) + np.array([[0], [2], [4]])) % 6 + 1
    totals = sum(pf.distance(all_rankings(6), camp, distance) for camp in camps)
    modes = all_rankings(6)[totals == totals.min()]
    fit = pf.Mallows(distance).fit(pf.Rankings(camps, counts=[500] * 3), seed=1, min_ess=1000)
    visits = (fit.draws["consensus"][:, :, None] == modes).all(axis=3)
    assert len(modes) >= 3
    assert_mean(visits, np.full(len(modes), 1 / len(modes)))


@pytest.mark.parametrize(("distance", "n", "n_modes"), [("ulam", 6, 3), ("cayley", 8, 16)])
def test_no_seed_misses_one_of_several_equal_modes(distance, n, n_modes):
    camps = (np.arange(n) + np.arange(0, n, 2)[:, None]) % n + 1
    data = pf.Rankings(camps, counts=[500] * len(camps))
    for seed in range(4):
        draws = pf.Mallows(distance).fit(data, seed=seed).draws["consensus"]
        assert len(np.unique(draws.reshape(-1, n), axis=0)) == n_modes


@pytest.mark.parametrize("distance", DISTANCES)
def test_the_smallest_and_the_most_extreme_data(distance, sampler):
    model = pf.Mallows(distance)
    assert list(model.fit(orderings("BA"), seed=1).consensus().index) == ["B", "A"]
    unanimous = model.fit(orderings("CABD", counts=[10**6]), seed=1)
    assert is_order(unanimous, "CABD").all()
    assert unanimous.parameters().loc["agreement", "low"] > 0.9999
    data = pf.simulate.mallows(300, 5, alpha=0, seed=1)
    noise = model.fit(data, seed=1)
    assert noise.parameters().loc["agreement", "high"] < 0.2
    likelihoods = [agrees(row, None) for row in data.to_table().to_numpy()]
    exact = Exact(5, distance, likelihoods, alpha_grid(5, distance))
    assert_rank_probabilities(noise.draws["consensus"], by_rank(exact.consensus, 5))


@pytest.mark.parametrize("distance", DISTANCES)
def test_recovers_what_was_simulated(distance):
    truth, alpha = np.random.default_rng(1).permutation(8) + 1, {"spearman": 1}.get(distance, 10)
    full = pf.simulate.mallows(150, 8, alpha, distance, consensus=truth, seed=1)
    for data in (full, pf.simulate.top_k(full, 5)):
        fit = pf.Mallows(distance).fit(data, seed=1)
        found = fit.parameters().loc["alpha"]
        assert abs(found["mean"] - alpha) < 4 * found["sd"]
        assert fit.mean_squared_error(truth) < 1


@pytest.mark.parametrize("distance", DISTANCES)
def test_the_most_probable_ranking_is_the_nearest_to_the_data(distance):
    data = pf.simulate.mallows(5, 7, 1, seed=2)
    totals = sum(pf.distance(all_rankings(7), row, distance) for row in data.to_table().to_numpy())
    found = pf.Mallows(distance).fit(data, seed=1).consensus("most_probable")["rank"]
    assert pf.distance(data.to_table(), found, distance).sum() == totals.min()


def test_very_many_latent_rankings_do_not_trap_the_consensus():
    pairs = pf.simulate.pairs(pf.simulate.mallows(3000, 6, 4, seed=1), 3, seed=1)
    fit = pf.Mallows().fit(pairs, seed=1, min_ess=100)
    assert fit.mean_squared_error(np.arange(1, 7)) == 0


def test_every_own_ranking_agrees_with_the_data():
    full = pf.simulate.mallows(12, 40, 3, seed=1)
    pairs = pf.simulate.pairs(full, 60, seed=1)
    fit = pf.Mallows().fit([pairs, pf.simulate.top_clicks(full, 5)], seed=1, min_ess=50)
    for assessor, own in pairs.to_table().groupby("assessor"):
        ranks = fit.rank_sample(assessor).ranks
        assert (np.sort(ranks) == np.arange(1, 41)).all()
        assert (ranks[:, own.winner] < ranks[:, own.loser]).all()
        assert (ranks[:, full.to_table().loc[assessor] <= 5] <= 5).all()


@pytest.fixture(scope="module")
def top_lists():
    lists = {"u": ["A"], "v": ["B", "C"], "w": list("ABCD"), "x": []}
    return pf.Mallows().fit(pf.Rankings.from_orderings(lists, list("ABCD"), "below"), seed=1)


def test_recommendations_are_the_next_items(top_lists):
    rows = top_lists.recommend(1).set_index("assessor")
    assert list(rows.index) == ["u", "v", "x"]
    second = top_lists.rank_probabilities("u")[2]
    assert (rows.item["u"], rows.probability["u"]) == (second.idxmax(), pytest.approx(second.max()))
    rest = top_lists.recommend(3, ["v"])
    assert rest.to_dict("list") == {
        "assessor": ["v"] * 2,
        "item": ["A", "D"],
        "probability": [1, 1],
    }
    pd.testing.assert_frame_equal(top_lists.recommend(2), top_lists.recommend(2))


def test_rated_and_clicked_items_are_never_recommended():
    table = {"assessor": list("uuvvwww"), "item": list("ABBCABC"), "rating": [1, 5, 2, 3, 1, 2, 3]}
    for kind in (pf.Clicks, pf.Ratings):
        rows = pf.Mallows().fit(kind(table), seed=1).recommend(3)
        assert list(rows.assessor + rows.item) == ["uC", "vA"]


def test_a_newcomers_list_need_not_name_every_item(top_lists):
    for new in (orderings("D", unranked="below"), pf.Clicks({"assessor": [0], "item": ["D"]})):
        predicted = top_lists.predict(new)
        assert predicted.top_k(1, assessor=0)["D"] == 1
        assert sorted(predicted.recommend(5).item) == ["A", "B", "C"]


def test_unknown_labels_are_named(top_lists):
    with pytest.raises(pf.DataError, match="no assessor 'zed'"):
        top_lists.recommend(1, ["zed"])
    with pytest.raises(pf.DataError, match="no item 'Z'"):
        top_lists.prefers("A", "Z")
    assert top_lists.predict(orderings("AZ")).unknown_items == {"Z": 1}


def test_a_contradiction_is_shown_or_explained():
    data = pf.Comparisons({"assessor": list("uvvv"), "winner": list("AABC"), "loser": list("BBCA")})
    with pytest.raises(pf.DataError, match="Assessor 'v' prefers 'B' > 'C' > 'A' > 'B'"):
        pf.Mallows(mistakes="none").fit(data)
    fit = pf.Mallows().fit(data, seed=1)
    assert "theta" in fit.draws
    assert "Assessor 'v' prefers" in fit.summary()


def test_a_tied_comparison_leaves_the_order_open():
    table = {"assessor": list("uu"), "winner": list("AB"), "loser": list("BC"), "tie": [0, 1]}
    fit = pf.Mallows().fit(pf.Comparisons(table), seed=1)
    assert 0.2 < fit.prefers("B", "C", assessor="u") < 0.5
    assert "1 tied comparison" in fit.summary()


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"distance": "kendal"}, "Did you mean 'kendall'"),
        ({"alpha": -1}, "alpha must be a positive number"),
        ({"alpha": 1, "alpha_rate": 1}, "alpha_rate has no meaning"),
        ({"alpha_shape": 2}, "alpha_shape has no meaning"),
        ({"weight_prior": 2}, "weight_prior has no meaning"),
        ({"theta_prior": (1, 2)}, "theta_prior has no meaning"),
        ({"theta_prior": 3}, "must be a pair"),
        ({"mistakes": "logistic"}, "the data have none"),
        ({"clusters": 3}, "3 clusters need at least as many assessors"),
    ],
)
def test_options_without_a_meaning_are_refused(options, message):
    with pytest.raises(ValueError, match=message):
        pf.Mallows(**options).fit(orderings("AB", "BA"))


def test_data_too_large_are_refused_with_the_figure():
    with pytest.raises(pf.DataError, match=r"10,001 items.*limit is 10,000"):
        pf.Mallows().fit(pf.Rankings([np.arange(1, 10_002)]))
    huge = pf.Comparisons({"winner": ["A"], "loser": ["B"], "count": [10**11]}, list("ABC"))
    with pytest.raises(pf.DataError, match="GB of memory"):
        pf.Mallows("ulam").fit(huge)


def test_a_stopped_fit_answers_and_resumes_to_the_same_draws(sampler):
    data = pf.simulate.top_k(pf.simulate.mallows(30, 6, seed=1), 3)
    with pytest.raises(pf.NotConverged, match="time limit") as stopped:
        pf.Mallows().fit(data, seed=1, max_seconds=0)
    assert len(stopped.value.fit.consensus()) == 6
    resumed, direct = stopped.value.fit.resume(max_seconds=60), pf.Mallows().fit(data, 1, threads=1)
    np.testing.assert_array_equal(resumed.draws["alpha"], direct.draws["alpha"])
    assert direct.resume(min_ess=2000).convergence.smallest_ess >= 2000


@pytest.mark.parametrize(("prior", "expected"), [(1, 4 / 6), (10, 13 / 24)])
def test_the_prior_on_weights(prior, expected, sampler):
    model = pf.Mallows("kendall", 2, alpha=5 * math.log(100), weight_prior=prior)
    fit = model.fit(orderings("ABCDE", "EDCBA", counts=[3, 1]), seed=1, min_ess=4000)
    assert_mean(fit.draws["weights"][..., 0], expected)


def test_switched_labels_are_undone(sampler):
    fit = pf.Mallows("kendall", 2).fit(orderings("ABCDE", "EDCBA", counts=[4, 4]), seed=1)
    found = ["".join(fit.consensus(cluster=cluster).index) for cluster in (0, 1)]
    assert sorted(found) == ["ABCDE", "EDCBA"]
    assert list(fit.weights) == pytest.approx([0.5, 0.5], abs=0.05)
    first = found.index("ABCDE")
    assert fit.memberships().loc[0, first] > 0.95
    assert set(fit.distinctive_items(first).index[:2]) == {"A", "E"}
    newcomer = fit.predict(orderings("AB", unranked="below"))
    assert newcomer.memberships().loc[0, first] > 0.9
    assert newcomer.recommend(1).item[0] == "C"


@pytest.mark.parametrize("reveal", ["top", "noisy pairs"])
def test_groups_are_found_in_incomplete_data(reveal):
    centres = [np.arange(1, 13), np.arange(12, 0, -1)]
    full = pf.simulate.mallows(120, 12, 5, consensus=centres, weights=[2, 1], seed=1)
    data = (
        pf.simulate.top_k(full, 4)
        if reveal == "top"
        else pf.simulate.pairs(full, 20, theta=0.1, seed=1)
    )
    fit = pf.Mallows(clusters=2).fit(data, seed=1, min_ess=100)
    assert (fit.memberships().idxmax(axis=1) == full.covariates.cluster).mean() > 0.95


def test_clusters_that_the_data_do_not_hold_are_named():
    fit = pf.Mallows(clusters=3).fit(pf.simulate.mallows(300, 8, 4, seed=1), seed=1)
    assert "The data support 1 of the 3 clusters." in fit.notes


@pytest.mark.parametrize(
    ("file", "options", "name", "mean", "sd"),
    [
        ("rankings/potato_visual.csv", {}, "alpha", 10.81, 0.73),
        ("rankings/potato_visual.csv", {"distance": "kendall"}, "alpha", 16.5, 1.2),
        ("rankings/potato_visual.csv", {"distance": "spearman"}, "alpha", 2.36, 0.25),
        ("pairwise/beach_preferences.csv", {}, "alpha", 4.82, 0.28),
        ("pairwise/sounds.csv", {}, "alpha", 1.63, 0.28),
        ("pairwise/sounds.csv", {}, "theta", 0.168, 0.015),
    ],
)
def test_known_answers_on_real_data(shared, file, options, name, mean, sd):
    fit = pf.Mallows(alpha_rate=0.1, **options).fit(pf.read(shared / "data" / file), seed=1)
    found = fit.parameters().loc[name]
    assert found["mean"] == pytest.approx(mean, abs=4.5 * sd / math.sqrt(400))
    assert found["sd"] == pytest.approx(sd, rel=0.15)


def test_known_answer_on_top_lists(shared, sampler):
    potatoes = pf.read(shared / "data" / "rankings" / "potato_visual.csv")
    data = pf.simulate.top_k(potatoes, [10, 10, 6, 6, 6, 7, 4, 10, 11, 6, 12, 5])
    alpha = pf.Mallows(alpha_rate=0.1).fit(data, seed=1).draws["alpha"]
    assert alpha.mean() == pytest.approx(11.9, abs=4.5 * 1.2 / math.sqrt(400))


def test_a_loaded_fit_needs_no_partition_function_for_its_parameters(tmp_path, monkeypatch):
    lists = [list("ABC"), list("BAC")] * 3
    data = pf.Rankings.from_orderings(lists, time=[1, 1, 1, 2, 2, 2])
    fits = [pf.Mallows().fit(data, seed=1), pf.DynamicMallows().fit(data, seed=1).at(1)]
    for number, fit in enumerate(fits):
        fit.save(tmp_path / f"{number}.fit")
    monkeypatch.setattr(partition, "partition_table", None)
    for number, fit in enumerate(fits):
        pd.testing.assert_frame_equal(
            pf.load(tmp_path / f"{number}.fit").parameters(), fit.parameters()
        )

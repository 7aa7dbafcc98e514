"""What every model that gives a consensus must do. A new model adds a line to MODELS."""

import dataclasses
import pickle

import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.models.base import BayesianModel
from preflearn.models.noisy_sort import NoisySort

LABELS = ["007", "7", "NA", "<é> 1e3"]
TRAITS = pd.DataFrame({"size": [4.0, 1.0, 3.0, 0.0]}, LABELS)
KNOWN = {"prior_scores": dict.fromkeys(LABELS, 0.0), "prior_strength": 90}
PAIR_OPTIONS = KNOWN | {
    "assessor_covariates": ("length",),
    "order_effect": False,
    "covariates": ("length",),
    "item_covariates": TRAITS,
    "score_sd": 0.1,
    "clusters": 2,
    "weight_prior": 50,
}

LEADERBOARD_OPTIONS = {"margins": False, "both_bad": True, "limit_influence": True}

# Each model, with a value for every option that is not its default.
MODELS = {
    pf.BradleyTerry: PAIR_OPTIONS | LEADERBOARD_OPTIONS | {"ties": "half"},
    pf.PlackettLuce: {
        "clusters": 2,
        "weight_prior": 50,
        "score_prior": 50,
        "ties": "unordered",
        "robust": True,
        "item_covariates": TRAITS,
        "assessor_covariates": ("length",),
        **KNOWN,
    },
    pf.Thurstone: PAIR_OPTIONS,
    pf.MallowsBradleyTerry: KNOWN | {"item_covariates": TRAITS, "score_sd": 0.1},
    pf.HierarchicalBradleyTerry: KNOWN | {"shape": 50, "score_prior": 50},
    pf.MixedLogit: {"factors": 1, "assessor_covariates": ("length",), "sample": 6},
    pf.Mallows: {
        "distance": "kendall",
        "clusters": 2,
        "mistakes": "logistic",
        "alpha": 0.5,
        "alpha_rate": 5,
        "alpha_shape": 30,
        "weight_prior": 50,
        "theta_prior": (50, 200),
        "beta_rates": (9, 9),
        "prior_ranking": dict(zip(LABELS, [4, 3, 2, 1], strict=True)),
        "prior_strength": 50,
    },
    pf.Majorities: {},
    pf.Borda: {},
    pf.Kemeny: {},
}
# What an option needs beside it to mean anything.
NEEDS = {
    "prior_strength": {"prior_scores": KNOWN["prior_scores"]},
    "alpha_shape": {"alpha_rate": 5},
    "weight_prior": {"clusters": 2},
    "beta_rates": {"mistakes": "logistic"},
}
BAYESIAN = [model for model in MODELS if issubclass(model, BayesianModel)]
CALLS = [(model, call) for model in MODELS for call in ("fit", "mle") if hasattr(model, call)]
each_call = pytest.mark.parametrize(("model", "call"), CALLS)
each_posterior = pytest.mark.parametrize("model", BAYESIAN)


def made(model, **options):
    """Factors that are not there are the slowest to settle, and these data have none."""
    return model(**({"factors": 0} if model is pf.MixedLogit else {}) | options)


def run(model, call, data, **options):
    settings = {"seed": 1, "min_ess": 100} if call == "fit" and model in BAYESIAN else {}
    return getattr(made(model, **options), call)(data, **settings)


def every_kind():
    scores = dict(zip(LABELS, [1.5, 0.5, -0.5, -1.5], strict=True))
    complete = pf.simulate.plackett_luce(scores, 150, seed=1)
    ranks = complete.to_table().rename(index="p{}".format)
    long = ranks.rename_axis("assessor").stack().rename("rank").reset_index()
    pairs = pf.simulate.bradley_terry(scores, 750, seed=1).to_table()
    pairs = pf.Comparisons(pairs.assign(assessor=ranks.index.repeat(5)), LABELS)
    return {
        "complete": complete,
        "top-k": pf.Rankings(ranks.where(ranks < 3), "below"),
        "subsets": pf.simulate.plackett_luce(scores, 80, subset=3, seed=1),
        "gaps": pf.Rankings(ranks.where(ranks != 2), "gaps"),
        "ties": pf.Rankings(ranks.replace(3, 2)),
        "empty row": pf.Rankings(ranks.reindex([*ranks.index, "silent"])),
        "pairs": pairs,
        "derived": complete.to_comparisons(),
        "ratings": pf.Ratings(long.assign(rating=-long["rank"].clip(2))),
        "clicks": pf.Clicks(long[long["rank"] < 3], LABELS),
        "joined": [pf.Rankings(ranks.iloc[:, 1:].rank(axis=1)), pairs],
    }


KINDS = every_kind()


@each_call
@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_of_data(model, call, kind):
    table = run(model, call, KINDS[kind]).consensus()
    assert sorted(table.index) == sorted(LABELS)
    assert (table.index[0], table.index[-1]) == (LABELS[0], LABELS[-1])
    assert table["rank"].is_monotonic_increasing
    assert np.isfinite(table.to_numpy(dtype=float)).all()


@each_posterior
def test_shapes(model):
    fit = model().fit(KINDS["complete"], seed=1, chains=3, min_ess=100)
    ranks = fit.draws["consensus"]
    assert fit.converged
    assert ranks.shape[::2] == (3, 4)
    assert (np.sort(ranks) == [1, 2, 3, 4]).all()
    assert all(draws.shape[:2] == ranks.shape[:2] for draws in fit.draws.values())
    table = fit.rank_probabilities()
    assert (table.index.tolist(), table.columns.tolist()) == (LABELS, [1, 2, 3, 4])
    assert [*table.sum(axis=0), *table.sum(axis=1)] == pytest.approx([1] * 8)
    assert fit.top_k(2).sum() == pytest.approx(2)
    assert fit.diagnostics()["converged"].all()
    both = fit.pair_probabilities(np.array([0, 3]), np.array([3, 0]))
    assert both[0] > 0.7
    assert both.sum() == pytest.approx(1)
    if "scores" in fit.draws:
        assert fit.draws["scores"].mean(axis=-1) == pytest.approx(0, abs=1e-9)
        assert (np.argsort(-fit.draws["scores"]) == np.argsort(ranks)).all()
        assert fit.score_table().index.equals(fit.consensus().index)
    with pytest.raises(pf.DataError, match="no item 'Z'"):
        fit.prefers("007", "Z")


@each_posterior
def test_seeds_and_threads(model):
    def draws(seed, threads):
        fit = made(model).fit(KINDS["top-k"], seed=seed, min_ess=100, threads=threads)
        return np.concatenate([each.reshape(4, -1) for each in fit.draws.values()], axis=1)

    first = draws(1, 1)
    assert np.array_equal(first, draws(1, 2))
    assert np.array_equal(first, draws(1, 4))
    assert not np.array_equal(first, draws(2, 1))
    assert not np.array_equal(first[0], first[1])


@each_posterior
def test_a_stopped_fit_resumes_to_the_same_draws(model):
    with pytest.raises(pf.NotConverged) as stop:
        made(model).fit(KINDS["complete"], seed=1, min_ess=100, max_seconds=0)
    resumed, whole = stop.value.fit.resume(max_seconds=600), run(model, "fit", KINDS["complete"])
    assert all(np.array_equal(resumed.draws[name], each) for name, each in whole.draws.items())
    assert pickle.loads(pickle.dumps(whole.posterior)).title == whole.title


@each_call
def test_saving(model, call, tmp_path):
    result = run(model, call, KINDS["ties"])
    result.save(tmp_path / "result")
    loaded = pf.load(tmp_path / "result")
    assert type(loaded) is type(result)
    assert loaded.summary() == result.summary()
    pd.testing.assert_frame_equal(loaded.consensus(), result.consensus())


@each_call
def test_the_smallest_inputs(model, call):
    split = run(model, call, pf.Rankings([[1, 2], [2, 1], [1, 2]]))
    assert split.consensus().index.tolist() == [0, 1]
    if call == "fit":
        assert run(model, call, pf.Rankings([[2, 1]])).consensus().index.tolist() == [1, 0]
        pair = pf.Comparisons({"assessor": [1], "winner": ["A"], "loser": ["B"]}, list("BAC"))
        assert len(run(model, call, pair).consensus()) == 3


@each_posterior
def test_data_that_prefer_nothing_are_refused(model):
    with pytest.raises(pf.DataError, match="nothing to fit"):
        model().fit(pf.Rankings([[1, None, None], [None, 1, None]], "unseen"))


@each_call
@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pd.DataFrame([[1, 2]]), "Expected Rankings"),
        ("file.csv", "preflearn.read"),
        ([], "empty"),
        (pf.Clicks({"assessor": [1], "item": ["A"]}), "two items"),
    ],
)
def test_bad_data(model, call, data, message):
    with pytest.raises(pf.DataError, match=message):
        run(model, call, data)


@pytest.mark.parametrize("model", MODELS)
def test_bad_options(model):
    assert {field.name for field in dataclasses.fields(model)} == set(MODELS[model])
    with pytest.raises(TypeError):
        model(misspelt=1)
    for option in MODELS[model]:
        with pytest.raises(ValueError, match=option):
            model(**{option: -1.5})
        with pytest.raises(dataclasses.FrozenInstanceError):
            setattr(model(), option, 1)


def rich_pairs():
    scores = dict(zip(LABELS, [0.6, 0.2, -0.2, -0.6], strict=True))
    table = pf.simulate.bradley_terry(scores, 80, tie=0.5, order_effect=0.5, seed=1).to_table()
    further = {"assessor": np.arange(80) % 8, "length": np.sin(np.arange(80))}
    return pf.Comparisons(table.assign(**further), LABELS)


def leaderboard():
    """Votes with margins and bad ties, of which one voter's are all for the worst item."""
    votes = pf.simulate.bradley_terry(
        dict(zip(LABELS, [1, 1, 0, -2], strict=True)), 400, tie=0.5, seed=1
    )
    rows = np.arange(400)
    table = votes.to_table().assign(assessor=rows % 40, count=1)
    table = table.assign(margin=~votes.ties * (1 + rows % 3), both_bad=votes.ties & (rows < 200))
    table.loc[400] = {
        "winner": LABELS[3],
        "loser": LABELS[0],
        "tie": False,
        "assessor": 99,
        "count": 150,
        "margin": 1,
        "both_bad": False,
    }
    return pf.Comparisons(table)


@pytest.mark.parametrize(("model", "option"), [(m, o) for m in MODELS for o in MODELS[m]])
def test_every_option_changes_the_result(model, option, tmp_path):
    data, needs = rich_pairs(), NEEDS.get(option, {})
    if option == "robust":
        # People who give several answers widen the intervals in any case.
        data = KINDS["complete"]
    if option in LEADERBOARD_OPTIONS:
        data = leaderboard()
    if model is pf.Mallows:
        data = data.take(~data.ties)
        if option == "prior_strength":
            needs = {"prior_ranking": MODELS[model]["prior_ranking"]}
    usual = run(model, "fit", data, **needs)
    changed = run(model, "fit", data, **needs, **{option: MODELS[model][option]})
    assert option in repr(changed.model)
    assert not usual.diagnostics()["mean"].equals(changed.diagnostics()["mean"])
    changed.save(tmp_path / "fit")
    assert pf.load(tmp_path / "fit").summary() == changed.summary()


def two_camps(kind, weights, extra=0):
    """30 people for one order, then 10 for its reverse, then `extra` for a third."""
    orders = [[1, 2, 3, 4]] * 30 + [[4, 3, 2, 1]] * 10 + [[3, 1, 4, 2]] * extra
    ranks = pd.DataFrame(orders, columns=LABELS)
    # Each person swaps two neighbours, so that no estimate is infinite.
    for person in range(0, len(ranks), 2):
        upper = 1 + person // 2 % 3
        ranks.loc[person] = ranks.loc[person].replace({upper: upper + 1, upper + 1: upper})
    data = pf.Rankings(ranks, weights=weights, time=np.arange(len(ranks)) // 2 % 2)
    if kind == "top-k":
        return pf.simulate.top_k(data, 2)
    if kind == "pairs":
        table = data.to_comparisons().to_table()
        return pf.Comparisons(table.assign(assessor=np.repeat(ranks.index, 6)), LABELS)
    if kind in ("ratings", "clicks"):
        long = ranks.rename_axis(index="assessor", columns="item").stack().rename("rank")
        long = long.reset_index()
        if weights is not None:
            long["weight"] = np.repeat(weights, 4)
        if kind == "clicks":
            return pf.Clicks(long[long["rank"] < 3].assign(count=1), LABELS)
        return pf.Ratings(long.assign(rating=-long["rank"]), LABELS)
    return data


WEIGHTED = {
    **{f"{model.__name__}.{call}": (made(model), call, "complete") for model, call in CALLS},
    "Majorities of pairs": (pf.Majorities(), "fit", "pairs"),
    "Averages of rankings": (pf.Averages(), "fit", "complete"),
    "Averages of ratings": (pf.Averages(), "fit", "ratings"),
    "Averages of clicks": (pf.Averages(), "fit", "clicks"),
    "Marks": (pf.Marks(), "fit", "ratings"),
    "BradleyTerry of pairs": (pf.BradleyTerry(), "fit", "pairs"),
    "BradleyTerry of ratings": (pf.BradleyTerry(), "mle", "ratings"),
    "Borda of pairs": (pf.Borda(), "fit", "pairs"),
    "Kemeny of pairs": (pf.Kemeny(), "fit", "pairs"),
    "NoisySort": (NoisySort(), "fit", "pairs"),
    "Mallows of top-k": (pf.Mallows(), "fit", "top-k"),
    "Mallows of pairs": (pf.Mallows(), "fit", "pairs"),
    "Mallows with a prior": (pf.Mallows(prior_ranking={"7": 1, "NA": 2}), "fit", "complete"),
    "Mallows with latent rankings": (pf.Mallows(mistakes="bernoulli"), "fit", "pairs"),
    "Mallows mixture": (pf.Mallows(clusters=2), "fit", "complete"),
    "Mallows mixture.mle": (pf.Mallows(clusters=2), "mle", "complete"),
    "PlackettLuce mixture": (pf.PlackettLuce(clusters=2), "fit", "complete"),
    "PlackettLuce mixture.mle": (pf.PlackettLuce(clusters=2), "mle", "complete"),
    "PlackettLuce process": (pf.PlackettLuce(clusters="nonparametric"), "fit", "complete"),
    "BradleyTerry mixture": (pf.BradleyTerry(clusters=2), "fit", "pairs"),
    "DynamicBradleyTerry": (pf.DynamicBradleyTerry(), "fit", "pairs"),
    "DynamicPlackettLuce": (pf.DynamicPlackettLuce(), "fit", "complete"),
    "DynamicMallows": (pf.DynamicMallows(), "fit", "top-k"),
    "MatrixFactorization of ratings": (pf.MatrixFactorization(2, 1.0), "fit", "ratings"),
    "ItemToItem of clicks": (pf.ItemToItem(), "fit", "clicks"),
    "Recommender of clicks": (pf.Recommender(), "fit", "clicks"),
    "MatrixFactorization of clicks": (pf.MatrixFactorization(2, 1.0, 1.0), "fit", "clicks"),
}


def merits(model, call, data):
    """How good each item is for the group, or for its largest cluster, in units of a rank."""
    if isinstance(model, pf.MatrixFactorization | pf.ItemToItem | pf.Recommender):
        return model.fit(data, seed=1).popularity[LABELS]
    settings = {"seed": 1} if call == "fit" and isinstance(model, BayesianModel) else {}
    result = getattr(model, call)(data, **settings)
    table = result.consensus(cluster=0) if result.n_clusters > 1 else result.consensus()
    return -table.get("mean_rank", table["rank"])[LABELS]


@pytest.mark.parametrize("name", WEIGHTED)
def test_sampling_weights(name):
    model, call, kind = WEIGHTED[name]
    # The ten have 85% of the weight.
    weights = np.array([0.2] * 30 + [3.4] * 10)
    found = merits(model, call, two_camps(kind, weights))
    assert found[LABELS[-1]] > found[LABELS[0]]
    assert found[LABELS[2]] > found[LABELS[1]]
    # A rank's Monte Carlo error is at most about 0.05 here.
    same = pytest.approx(found.to_numpy(), abs=0.2)
    assert merits(model, call, two_camps(kind, 4900 * weights)).to_numpy() == same
    with_nobodies = two_camps(kind, np.append(weights, np.zeros(40)), extra=40)
    assert merits(model, call, with_nobodies).to_numpy() == same

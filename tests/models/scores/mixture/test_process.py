"""The nonparametric mixture, against its prior's own draws weighted by their likelihood."""

import numpy as np
import pandas as pd
import pytest
from saved.make import FOLDER

import preflearn as pf
from preflearn.inference.diagnostics import diagnose
from preflearn.inference.mixtures import normalized
from preflearn.models.scores.mixture.process import posterior
from preflearn.models.scores.mixture.process.roots import VARIETY_SHAPE

PROCESS = pf.PlackettLuce(clusters="nonparametric")
MEAN_VARIETY = 1.5
WORLDS = 15_000
STICKS = 24
MIN_ESS = 500


def sticks(random, concentration, *shape):
    """The first shares of a Dirichlet process. The last has all the rest."""
    kept = random.random((*shape, STICKS)) ** (1 / concentration[..., None])
    kept[..., -1] = 0
    return -np.diff(kept.cumprod(axis=-1), prepend=1)


def others(values):
    """The sum of the rest of each row. A subtraction would lose the digits of a small one."""
    padded = np.pad(values, [(0, 0), (1, 1)])
    return padded.cumsum(axis=1)[:, :-2] + padded[:, ::-1].cumsum(axis=1)[:, -3::-1]


def seated(random, people, mean_concentration):
    """Each world's concentration, and its people's clusters by the Chinese restaurant."""
    concentration = random.exponential(mean_concentration, WORLDS)
    labels = np.zeros((WORLDS, people), dtype=int)
    for person in range(1, people):
        neighbour = (random.random(WORLDS) * (person + concentration)).astype(int)
        joined = labels[np.arange(WORLDS), np.minimum(neighbour, person)]
        labels[:, person] = np.where(neighbour < person, joined, person)
    return concentration, labels


def assert_agrees(draws, likelihood, values):
    weights = likelihood / likelihood.sum()
    for name, in_worlds in values.items():
        expected = weights @ in_worlds
        mean, sd, _, ess = np.ravel(diagnose(draws[name][..., None]))
        error = np.sqrt(sd**2 / ess + weights**2 @ (in_worlds - expected) ** 2)
        assert abs(mean - expected) < 4 * error, name


def cluster_counts(labels):
    return (labels == np.arange(labels.shape[1])).sum(axis=1)


def by_members(draws, values):
    return (draws["atom_members"] * values).sum(axis=2) / draws["atom_members"].sum(axis=2)


@pytest.fixture(params=["all moves", "only visits"])
def moves(request, monkeypatch):
    """Wrong visits could hide behind the other moves, which leave dust alone."""
    if request.param == "only visits":
        monkeypatch.setattr("preflearn.models.scores.mixture.process.universe._DUST_PEOPLE", 1e9)


@pytest.fixture(scope="module")
def open_worlds():
    """The paper's model, for the lists [A, B], [A] and [C] of any three items."""
    random = np.random.default_rng(1)
    variety = random.gamma(VARIETY_SHAPE, MEAN_VARIETY / VARIETY_SHAPE, WORLDS)
    dependence = random.exponential(posterior.MEAN_DEPENDENCE, WORLDS)
    concentration, labels = seated(random, 3, 1.0)
    root = random.gamma(variety)[:, None] * sticks(random, variety, WORLDS)
    counts = random.poisson(dependence[:, None, None] * root[:, None], (WORLDS, 3, STICKS))
    # Each cluster also has items of its own, from the base measure.
    own = random.gamma(variety[:, None, None], size=(WORLDS, 3, 1)) + 1e-100
    own = own * sticks(random, variety[:, None], WORLDS, 3)
    own = np.einsum("wcs,cd->wcds", own, np.eye(3)).reshape(WORLDS, 3, -1)
    worths = np.concatenate([random.gamma(counts), own], axis=2)
    worths /= worths.sum(axis=2, keepdims=True)
    first, second, third = np.moveaxis(np.take_along_axis(worths, labels[..., None], axis=1), 1, 0)

    def summed(of_b, of_c):
        """Over all distinct items A, B and C, with a factor for B and one for C."""
        b_and_c = others(of_b) * others(of_c) - others(of_b * of_c)
        return first * second * np.maximum(b_and_c, 0) / (others(first) + 1e-300)

    by_a = summed(first, third)
    likelihood = by_a.sum(axis=1) + 1e-300
    everyone = (first + second + third) / 3
    listed = by_a * everyone + summed(first * everyone, third) + summed(first, third * everyone)
    rest = np.clip(1 - listed.sum(axis=1) / likelihood, 0, 1)
    values = {"variety": variety, "dependence": dependence, "concentration": concentration}
    values |= {"clusters": cluster_counts(labels), "rest": rest}
    return likelihood, values


@pytest.mark.usefixtures("moves")
def test_open_lists_follow_the_papers_model(open_worlds, monkeypatch):
    monkeypatch.setattr(posterior, "MEAN_VARIETY", MEAN_VARIETY)
    data = pf.Rankings.from_orderings([["A", "B"], ["A"], ["C"]], list("ABCD"), "below")
    draws = dict(PROCESS.fit(data, seed=1, min_ess=MIN_ESS).draws)
    assert_agrees(draws | {"rest": by_members(draws, draws["atom_unlisted"])}, *open_worlds)


@pytest.mark.usefixtures("moves")
def test_known_items_with_repeats_and_ties_follow_it_too():
    random = np.random.default_rng(2)
    dependence = random.exponential(posterior.MEAN_DEPENDENCE, WORLDS)
    concentration, labels = seated(random, 5, 2.0)
    rates = dependence[:, None, None] * random.gamma(0.7, size=(WORLDS, 1, 3))
    worths = random.gamma(0.7 + random.poisson(rates, (WORLDS, 5, 3)))
    worths /= worths.sum(axis=2, keepdims=True)
    a, b, c = np.take_along_axis(worths, labels[..., None], axis=1).T
    ordered = (a * b / (b + c))[:3].prod(axis=0)
    tied = (b * c / (a + c) + c * b / (a + b))[3]
    repeated = (c / (a + c))[4] ** 3
    values = {"dependence": dependence, "concentration": concentration}
    values |= {"clusters": cluster_counts(labels), "share of A": a.mean(axis=0)}

    rankings = pf.Rankings(pd.DataFrame([[1, 2, 3], [3, 1, 1]], columns=list("ABC")), counts=[3, 1])
    pairs = pf.Comparisons({"assessor": ["u"], "winner": ["C"], "loser": ["A"], "count": [3]})
    model = pf.PlackettLuce("nonparametric", weight_prior=2, score_prior=0.7)
    draws = dict(model.fit([rankings, pairs], seed=1, min_ess=MIN_ESS).draws)
    draws["share of A"] = by_members(draws, normalized(draws["atom_scores"])[..., 0])
    assert_agrees(draws, ordered * tied * repeated, values)


def test_the_unlisted_share_is_the_chance_of_a_new_item():
    random = np.random.default_rng(1)
    worths = random.gamma(10 / 150, size=150) + 1e-12
    lists = pf.simulate.plackett_luce_mixture([np.log(worths)], 30, top=3, seed=1)
    never = lists.to_table().isna().all().to_numpy()
    fit = PROCESS.fit(lists, seed=1, min_ess=30, chains=2)
    unlisted = fit.unlisted().loc[0]
    assert unlisted["low"] < worths[never].sum() / worths.sum() < unlisted["high"] < 0.3
    assert fit.parameters().loc["unlisted[0]", "mean"] == pytest.approx(unlisted["mean"])
    assert "nobody has listed" in fit.summary()
    assert not never[fit.consensus().index[:10]].any()


def test_items_that_were_given_leave_no_room_for_others():
    fit = PROCESS.fit(pf.simulate.plackett_luce(4, 10, seed=1), seed=1, min_ess=20, chains=2)
    assert "nobody has listed" not in fit.summary()
    with pytest.raises(ValueError, match="knows all its items"):
        fit.unlisted()


def test_groups_beyond_those_that_are_kept_are_counted_and_noted(monkeypatch):
    for module in ("sampler", "posterior"):
        monkeypatch.setattr(f"preflearn.models.scores.mixture.process.{module}.ATOMS", 2)
    data = pf.Rankings([np.roll(np.arange(1, 10), k) for k in (0, 3, 6)], counts=[10] * 3)
    with pytest.raises(pf.NotConverged) as stopped:
        PROCESS.fit(data, seed=1, max_seconds=0)
    assert "2 largest clusters are kept" in stopped.value.fit.summary()
    assert stopped.value.fit.group_counts().idxmax() > stopped.value.fit.n_clusters == 2


def test_an_update_may_bring_new_items():
    lists = pf.Rankings.from_orderings([["A"], ["B", "A"], ["C"]], unranked="below")
    more = pf.Rankings.from_orderings([["D"], ["A", "E"]], unranked="below")
    fit = PROCESS.fit(lists, seed=1, min_ess=20, chains=2).update(more)
    assert len(fit.items) == 5
    assert (fit.unlisted()["mean"] > 0).all()


@pytest.mark.parametrize("release", ["0.1.0", "0.2.0.dev0"])
def test_a_fit_of_the_finite_form_says_so_and_resumes_afresh(release):
    old = pf.load(FOLDER / release / "plackett-luce-nonparametric.fit")
    assert "finite form" in old.title
    assert "cannot go on" in old.summary()
    assert old.group_counts(0).sum() == pytest.approx(1)
    with pytest.raises(ValueError, match="no unlisted items"):
        old.unlisted()
    new = old.resume(min_ess=20)
    assert "gamma process" in new.title
    assert "cannot go on" not in new.summary()

"""What a mixed logit answers, on data whose truth is known."""

import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.data import Dataset
from preflearn.models.scores.logit.individuals import _care_in

QUICK = {"seed": 1, "min_ess": 50}
ITEMS = list("ABCDEF")
PEOPLE = 150


@pytest.fixture(scope="module")
def study():
    """A and B go together, and against C. The old like F more. Tasks from 8 on are held out."""
    random = np.random.default_rng(1)
    age = random.normal(40, 10, PEOPLE)
    own = np.outer(random.normal(size=PEOPLE), [1.5, 1.5, -1.5, 0, 0, 0])
    own += np.array([1, 0, 0, 0, -1, 0])
    own += random.normal(0, 0.5, own.shape) + np.outer(age - 40, [0, 0, 0, 0, 0, 0.12])
    who, task, _ = np.indices((PEOPLE, 10, 3)).reshape(3, -1)
    items = random.random((10 * PEOPLE, 6)).argsort()[:, :3].ravel()
    noisy = (own[who, items] + random.gumbel(size=len(who))).reshape(-1, 3)
    table = pd.DataFrame({"assessor": who, "task": task, "item": np.array(ITEMS)[items]})
    table = table.assign(best=(noisy == noisy.max(axis=1)[:, None]).ravel(), age=age[who])
    train = pf.Choices(table[task < 8], items=ITEMS)
    fit = pf.MixedLogit(assessor_covariates="age").fit(train, **QUICK)
    return fit, own - own.mean(axis=1, keepdims=True), table[task >= 8]


def test_tastes_and_their_relations_are_found(study):
    fit, own, _ = study
    table = fit.utility_table()
    assert table["mean"].to_numpy() == pytest.approx(own.mean(axis=0), abs=0.3)
    assert table["spread"].to_numpy()[:5] == pytest.approx(own.std(axis=0)[:5], abs=0.45)
    correlations = fit.correlations()
    assert correlations.loc["A", "B"] > 0.4 > -0.4 > correlations.loc["A", "C"]
    utilities = fit.utilities()
    assert utilities.sum(axis=1).to_numpy() == pytest.approx(0, abs=1e-4)
    assert np.corrcoef(utilities.to_numpy().ravel(), own.ravel())[0, 1] > 0.8
    low, high = np.quantile(fit.utility_draws(200), [0.05, 0.95], axis=0)
    assert ((low < own) & (own < high)).mean() == pytest.approx(0.9, abs=0.05)


def test_covariates_shift_the_means_and_newcomers(study):
    fit, _, _ = study
    effect = fit.effects().loc["age", "F"]
    assert effect["low"] < 0.1 < effect["high"]
    assert fit.at(age=60).consensus().index[0] == "F"
    assert fit.at(age=60).win_probability("F", "D") > 0.7 > fit.win_probability("F", "D")
    task = {"task": 1, "item": ["D", "F"], "best": [True, False]}
    table = pd.concat(pd.DataFrame(task | {"assessor": -age, "age": age}) for age in (20, 60))
    young, old = fit.choice_probabilities(pf.Choices(table))[1::2]
    assert young < 0.3 < 0.7 < old


def test_choice_probabilities_follow_the_table_and_the_person(study):
    fit, _, held_out = study
    shuffled = held_out.sample(frac=1, random_state=1).reset_index(drop=True)
    own = fit.choice_probabilities(pf.Choices(shuffled))
    totals = own.groupby([shuffled["assessor"], shuffled["task"]]).sum()
    assert totals.to_numpy() == pytest.approx(1)
    strangers = pf.Choices(shuffled.assign(assessor=shuffled["assessor"] + PEOPLE))
    general = fit.choice_probabilities(strangers)
    log_chance = np.log(own[shuffled["best"]]).mean()
    gains = np.log(own / general)[shuffled["best"]]
    assert gains.mean() > 2 * gains.sem()
    measures = pf.evaluate(fit, pf.Choices(shuffled))
    assert measures["choice_log_likelihood"] == pytest.approx(log_chance, abs=0.005)
    likeliest = own.groupby([shuffled["assessor"], shuffled["task"]]).idxmax()
    assert measures["choice_accuracy"] == pytest.approx(shuffled["best"][likeliest].mean())
    assert measures["pair_accuracy"] > measures["choice_accuracy"]


def test_a_prediction_treats_newcomers_as_the_fit_treats_its_own(study):
    fit, _, _ = study
    table = fit.data.parts[0].to_table().query("assessor < 3")
    predicted = fit.predict(pf.Choices(table.assign(assessor=table["assessor"] + 1000)))
    own = fit.utilities().to_numpy()[:3]
    assert predicted.utilities().to_numpy() == pytest.approx(own, abs=0.12)
    favourites = predicted.recommend(1)["item"]
    assert favourites.tolist() == [ITEMS[best] for best in own.argmax(axis=1)]


def test_a_saved_fit_gives_the_same_people_and_goes_on_alike(study, tmp_path):
    fit, _, _ = study
    fit.save(tmp_path / "fit")
    loaded = pf.load(tmp_path / "fit")
    assert np.array_equal(loaded.utility_draws(5), fit.utility_draws(5))
    more = {"min_ess": fit.convergence.smallest_ess + 1}
    resumed = loaded.resume(**more).draws["spreads"]
    assert not np.array_equal(resumed, fit.draws["spreads"])
    assert np.array_equal(resumed, fit.resume(**more).draws["spreads"])


def camps(people, random, care=(1,) * 7):
    """Rankings of 7 items by people who like either the first three or the next three."""
    own = np.outer(random.normal(size=people), [2, 2, 2, -2, -2, -2, 0]) + np.linspace(1, -1, 7)
    own += random.normal(size=own.shape)
    ranks = np.zeros(own.shape)
    for place, factor in enumerate(care, 1):
        noisy = np.where(ranks > 0, -np.inf, factor * own + random.gumbel(size=own.shape))
        ranks[np.arange(people), noisy.argmax(axis=1)] = place
    return pd.DataFrame(ranks)


def test_a_list_is_continued_with_honest_probabilities():
    ranks = camps(300, np.random.default_rng(1))
    fit = pf.MixedLogit(factors=1).fit(pf.Rankings(ranks.where(ranks <= 2), "below"), **QUICK)
    assert "hardly ever met an item twice" in fit.notes[0]
    own = fit.rank_sample(0).ranks
    assert (own[:, ranks.iloc[0] <= 2] == ranks.iloc[0][ranks.iloc[0] <= 2].to_numpy()).all()
    offered = fit.recommend(1)
    hits = ranks.to_numpy()[offered["assessor"], offered["item"]] == 3
    assert hits.mean() > 0.45
    assert offered["probability"].mean() == pytest.approx(hits.mean(), abs=0.07)
    newcomers = pf.Rankings(camps(100, np.random.default_rng(2)))
    shared = pf.PlackettLuce().fit(fit.data, **QUICK)
    assert fit.log_predictive(newcomers).mean() > shared.log_predictive(newcomers).mean() + 1
    assert len(fit.explore(2, seed=1)) == 2


def test_care_that_fades_down_the_list_is_noticed():
    ranks = camps(400, np.random.default_rng(1), care=(1, 0.6, 0.2))
    fit = pf.MixedLogit(factors=1).fit(pf.Rankings(ranks.where(ranks > 0), "below"), **QUICK)
    none, three = _care_in(fit).after(np.array([0, 3]))
    assert none == 1
    assert three < 0.6


@pytest.mark.parametrize(("tasks", "is_fixed"), [(10, True), (20, False)])
def test_spreads_are_learned_only_where_people_meet_items_again(tasks, is_fixed):
    data = Dataset(pf.simulate.best_worst(40, 5, tasks, 4, seed=1))
    assert any("given the sd" in note for note in pf.MixedLogit().posterior(data).notes) == is_fixed


def test_new_levels_and_people_join_in_an_update():
    worths = {"brand": {"A": 1, "B": -1}, "size": {"S": 0, "L": 1}}
    fit = pf.MixedLogit(factors=0).fit(pf.simulate.conjoint(worths, 15, none=0, seed=1), **QUICK)
    more = pf.simulate.conjoint(worths | {"brand": {"C": 3, "A": 0}}, 20, none=0, seed=2)
    means = fit.update(more).utility_table()["mean"]
    assert means.idxmax() == "brand: C"
    assert means.filter(like="brand").sum() == pytest.approx(0, abs=1e-9)
    with pytest.raises(pf.DataError, match="no item 'brand: C'"):
        fit.choice_probabilities(more)
    with pytest.raises(ValueError, match="no items to rank"):
        fit.recommend(1)
    with pytest.raises(pf.DataError, match="Expected Choices"):
        fit.choice_probabilities(more.to_table())


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (pf.Comparisons({"winner": ["A"], "loser": ["B"]}), "who made each comparison"),
        (pf.Rankings([np.arange(1, 1002)]), "the limit is 1,000"),
        (pf.Rankings([[1, 2], [2, 1]], counts=[10**11, 1]), "memory"),
    ],
)
def test_data_that_it_cannot_take_are_refused(data, message):
    with pytest.raises(pf.DataError, match=message):
        pf.MixedLogit().fit(data)


def test_someone_with_very_many_answers_is_pinned_down_by_them():
    own = np.array([2.0, -1, 0.5, -1.5])
    winners, losers = np.nonzero(~np.eye(4, dtype=bool))
    counts = np.round(10_000 / (1 + np.exp(own[losers] - own[winners])))
    many = pd.DataFrame({"assessor": 0, "winner": winners, "loser": losers, "count": counts})
    few = pd.DataFrame({"assessor": [1, 2, 3], "winner": [1, 3, 1], "loser": 0, "count": 1})
    # A weight of zero keeps her out of the population, and says nothing of her own tastes.
    data = pf.Comparisons(pd.concat([many.assign(weight=0), few.assign(weight=1)]), range(4))
    fit = pf.MixedLogit().fit(data, **QUICK)
    assert fit.consensus().index[-1] == 0
    assert fit.utilities().loc[0].to_numpy() == pytest.approx(own, abs=0.02)

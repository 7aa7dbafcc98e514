"""The model for each person's own rankings, which validation chooses."""

import numpy as np
import pytest

import preflearn as pf
from preflearn.evaluation import duel
from preflearn.inference import Settings
from preflearn.workflows.default import validated_choice


def test_two_camps_get_a_mixed_logit_and_their_own_next_item(tmp_path):
    tastes = np.array([[1.0], [-1.0]]).repeat(30, axis=0) * np.repeat([1, -1], 3)
    utilities = tastes + np.random.default_rng(0).gumbel(size=tastes.shape)
    lists = pf.simulate.top_k(pf.Rankings((-utilities).argsort().argsort() + 1), 3)
    fit = pf.fit(lists, individuals=True, seed=1, min_ess=30, chains=2)
    newcomers = pf.Rankings.from_orderings([[0, 1], [4, 5]], range(6), "below")
    assert fit.predict(newcomers).recommend(1)["item"].tolist() == [2, 3]
    fit.save(tmp_path / "fit")
    assert pf.load(tmp_path / "fit").notes[-1].startswith("Chose MixedLogit by validation")


def test_people_who_follow_mallows_get_mallows():
    choice = validated_choice(pf.simulate.mallows(120, 7, alpha=7, seed=1), Settings(seed=1))
    assert choice.model == pf.Mallows()
    assert choice.reason.startswith("Chose Mallows by validation")


def test_few_comparisons_get_the_mixed_logit_untried():
    pairs = pf.simulate.pairs(pf.simulate.mallows(30, 6, seed=1), 5, seed=1)
    choice = validated_choice(pairs, Settings(seed=1))
    assert choice.model == pf.MixedLogit()
    assert "too few" in choice.reason


def test_the_time_limit_covers_the_trials():
    with pytest.raises(pf.NotConverged):
        pf.fit(pf.simulate.mallows(30, 4, seed=1), individuals=True, max_seconds=0)


def test_the_trials_sample_people_and_not_rows(monkeypatch):
    monkeypatch.setattr(duel, "MOST_PEOPLE", 50)
    counted = pf.Rankings([[1, 2], [2, 1], [1, 2]], counts=[10**6, 10**6, 1])
    assert duel._sample(counted, 1).counts.sum() == 50
    table = {"assessor": np.repeat(range(80), 2), "winner": "A", "loser": "B", "count": 3}
    pairs = duel._sample(pf.Comparisons(table), 1)
    assert (pairs.n_assessors, pairs.counts.sum()) == (50, 300)

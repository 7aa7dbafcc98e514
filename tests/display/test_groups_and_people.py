"""Figures and pages of a mixture, and of each assessor's own ranking."""

import numpy as np
import pytest
from matplotlib import pyplot

import preflearn as pf


@pytest.fixture(scope="module")
def mixture():
    whole = pf.simulate.mallows(
        40, list("ABCD"), 8, consensus=[[1, 2, 3, 4], [4, 3, 2, 1]], weights=[2, 1], seed=1
    )
    yield pf.Mallows(clusters=2).fit(pf.simulate.top_k(whole, 2), seed=1)
    pyplot.close("all")


def test_each_cluster_has_its_own_heat_plot(mixture):
    for cluster, ax in enumerate(mixture.plot.heatmap().axes[:2]):
        items = [label.get_text() for label in ax.get_yticklabels()]
        assert items[0] == "AD"[cluster]
        expected = mixture.rank_probabilities(cluster=cluster).loc[items]
        np.testing.assert_allclose(ax.images[0].get_array(), expected)


def test_memberships_are_sorted_by_cluster(mixture):
    shown = mixture.plot.memberships().axes[0].images[0].get_array()
    assert (np.diff(shown.argmax(axis=0)) >= 0).all()
    np.testing.assert_allclose(shown.sum(axis=1), mixture.memberships().sum())


def test_top_k_has_the_consensus_and_then_each_assessor(mixture):
    shown = mixture.plot.top_k(3, [5, 0]).axes[0].images[0].get_array()
    expected = [mixture.top_k(3, who)[mixture.consensus().index] for who in (None, 5, 0)]
    np.testing.assert_allclose(shown.T, expected)


def test_a_newcomer_has_a_heat_plot(mixture):
    new = pf.Rankings.from_orderings({"n": ["C"]}, unranked="below")
    ax = mixture.predict(new).plot.heatmap("n").axes[0]
    assert (ax.get_yticklabels()[0].get_text(), ax.images[0].get_array()[0, 0]) == ("C", 1)


def test_the_summary_and_the_report_have_the_groups(mixture, tmp_path):
    assert f"{mixture.weights[0]:.0%}  A > B > " in mixture.summary()
    people = mixture.people()
    np.testing.assert_array_equal(people.group, mixture.memberships().idxmax(axis=1))
    assert people.likely_next[0].startswith(mixture.recommend(3, [0]).item[0])
    mixture.report(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text(encoding="utf-8")
    assert page.index('id="groups"') < page.index('id="certainty"') < page.index('id="people"')

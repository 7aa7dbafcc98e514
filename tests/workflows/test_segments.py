import numpy as np
import pandas as pd
import pytest

import preflearn as pf


@pytest.fixture(scope="module")
def survey():
    lists = [list("ABC"), list("BAC"), list("CBA"), list("BCA"), list("ABC")]
    covariates = {"Home region": ["north", "north", "south", "south", None], "Home town": "x"}
    return pf.Rankings.from_orderings(lists, counts=[2, 1, 12, 3, 1], covariates=covariates)


@pytest.fixture(scope="module")
def segments(survey):
    return pf.fit_segments(survey, "region", pf.Mallows("kendall", alpha=3 * np.log(2)), seed=1)


def test_each_segment_has_its_own_posterior(segments):
    north = segments.fits["north"].rank_probabilities().loc["A"]
    np.testing.assert_allclose(north, np.array([48, 22, 3]) / 73, atol=4 * 0.5 / np.sqrt(400))
    assert segments.ranks().idxmin().to_dict() == {"north": "A", "south": "C"}
    assert "1 row with no Home region" in segments.summary()


def test_differences_use_every_pair_of_draws(segments):
    for row in segments.differences().itertuples():
        own, other = (
            segments.fits[label].rank_probabilities().loc[row.item].to_numpy()
            for label in (row.segment, row.other)
        )
        joint = np.outer(own, other)
        expected = np.triu(joint, 1).sum(), np.trace(joint), np.tril(joint, -1).sum()
        assert (row.higher, row.same, row.lower) == pytest.approx(expected, abs=1e-9)
        assert row.places == pytest.approx((other - own) @ [1, 2, 3])


def test_segments_keep_their_names_as_headings(survey):
    income = pd.Series(pd.Categorical(["low", "low", "high", "a_b", "a_b"], ["low", "high", "a_b"]))
    assert "Item low high a_b" in " ".join(
        pf.fit_segments(survey, income, seed=1).summary().split()
    )


def test_the_report_has_the_segments(segments, tmp_path):
    segments.report(tmp_path / "page.html")
    assert "by Home region" in (tmp_path / "page.html").read_text(encoding="utf-8")


def test_a_segment_that_does_not_converge_is_never_silent(survey):
    with pytest.raises(pf.NotConverged, match="'north'") as stopped:
        pf.fit_segments(survey, "region", max_seconds=0)
    assert not stopped.value.fit.converged


@pytest.mark.parametrize(
    ("by", "message"),
    [("home", "could be any of"), ("Home regoin", "Did you mean"), ("town", "has 1 value")],
)
def test_a_column_that_gives_no_segments_is_refused(survey, by, message):
    with pytest.raises(pf.DataError, match=message):
        pf.fit_segments(survey, by)


def test_a_segment_that_the_model_cannot_use_is_named():
    table = {"winner": list("ABAB"), "loser": list("BABA"), "time": [1, 2, 1, 1]}
    games = pf.Comparisons(table | {"site": ["big", "big", "big", "tiny"]})
    with pytest.raises(pf.DataError, match=r"segment 'tiny' of 'site', which has 1 row: All the"):
        pf.fit_segments(games, "site", pf.DynamicBradleyTerry(), seed=1, max_seconds=0)

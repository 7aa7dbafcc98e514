import numpy as np
import pandas as pd
import pytest

import preflearn as pf

GRADES = {"A": 10, "B": 30, "C": 60}
CONTRARY = [3, 40, 77]


def peer_rankings(n, seed=0, spread=3.0, extra_items=0):
    """Submission 0 is best. Everyone ranks six, and a few graders rank them backwards."""
    rng = np.random.default_rng(seed)
    quality = np.sort(rng.normal(0, spread, n))[::-1]
    circle = rng.permutation(n)
    bundles = circle[(np.arange(n)[:, None] + [1, 2, 5, 11, 19, 31]) % n]
    seen = quality[bundles] + rng.gumbel(size=bundles.shape)
    seen[CONTRARY] = -quality[bundles[CONTRARY]]
    lists = np.take_along_axis(bundles, np.argsort(-seen, axis=1), axis=1).tolist()
    return pf.Rankings.from_orderings(lists, range(n + extra_items), "unseen")


@pytest.fixture(scope="module")
def grades():
    return pf.grade(peer_rankings(100), GRADES, seed=1)


def test_quotas_are_met_and_most_grades_are_right(grades):
    table = grades.table()
    assert "".join(table.grade) == "A" * 10 + "B" * 30 + "C" * 60
    right = table.grade.sort_index().to_numpy() == np.repeat(list(GRADES), list(GRADES.values()))
    assert right.mean() > 0.8
    checked = table.borderline.sort_index().to_numpy()
    assert right[checked].mean() < right[~checked].mean()


def test_probabilities_are_those_of_the_posterior(grades):
    chances, fit = grades.probabilities().sort_index(), grades.fit
    np.testing.assert_allclose(chances["A"], fit.top_k(10))
    np.testing.assert_allclose(chances["B"], fit.top_k(40) - fit.top_k(10), atol=1e-12)
    np.testing.assert_allclose(chances.sum(axis=1), 1)
    np.testing.assert_allclose(chances.sum(), list(GRADES.values()))


def test_borderline_ones_come_least_sure_first(grades):
    doubtful = grades.borderline()
    assert 0 < len(doubtful) == (grades.table().probability < 0.6).sum()
    assert doubtful.probability.is_monotonic_increasing
    assert (doubtful.alternative != doubtful.grade).all()
    assert len(pf.grade(grades.fit, GRADES, sure=0.9).borderline()) > len(doubtful)


def test_contrary_graders_come_first(grades):
    assert set(grades.graders().index[:3]) == set(CONTRARY)


def test_a_grader_is_not_compared_with_herself():
    lists = {"u": list("ABC"), "v": list("ABC"), "w": list("CBA"), "alone": list("XY")}
    data = pf.Rankings.from_orderings(lists, unranked="unseen")
    graders = pf.grade(data, "P=50,F=50", seed=1).graders()
    assert graders.loc["w"].tolist() == [0, 3]
    assert graders.loc["alone", "pairs"] == 0


def test_a_submission_that_nobody_ranked_has_no_grade_and_takes_no_place():
    result = pf.grade(peer_rankings(100, extra_items=2), GRADES, seed=1)
    table = result.table()
    assert table.grade.iloc[-2:].isna().all()
    assert table.grade.value_counts().to_dict() == GRADES
    np.testing.assert_allclose(result.probabilities().sum(), list(GRADES.values()))
    assert set(result.borderline().index[:2]) == {100, 101}
    assert "Nobody compared 100, 101" in result.summary()


def test_another_model_counts_marks_only_by_their_order():
    marks = pd.DataFrame({"assessor": list("uuuvvv"), "item": list("ABCBCD")})
    kind, harsh = (pf.Ratings(marks.assign(rating=r)) for r in ([9, 8, 7] * 2, [3, 2, 1, 9, 8, 7]))
    one, other = (
        pf.grade(data, "P=0.5,F=0.5", pf.PlackettLuce(), seed=1).table() for data in (kind, harsh)
    )
    pd.testing.assert_frame_equal(one, other)
    assert list(one.index) == list("ABCD")


def test_the_report_leads_with_the_grades(grades, tmp_path):
    grades.report(tmp_path / "grades.html")
    page = (tmp_path / "grades.html").read_text(encoding="utf-8")
    assert "<h1>Grades for 100 submissions" in page
    assert page.index("<h2>Grades") < page.index("<h2>Graders") < page.index("<h2>The data")


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        ("A=5,B=20", "add up to 25"),
        ("A=50,A=50", "'A' is given twice"),
        ("A=five,B=95", "cannot be read"),
        ("A=-5,B=105", "share of grade 'A'"),
        ("A=100", "at least two"),
        (["A", "B"], "dict or text"),
    ],
)
def test_bad_grades_are_refused(grades, bad, message):
    with pytest.raises(ValueError, match=message):
        pf.grade(grades.fit, bad)

import io

import numpy as np
import pytest
from matplotlib import pyplot

import preflearn as pf
from preflearn.data import Dataset
from preflearn.display.respondents import Respondents
from preflearn.errors import quoted


def numbers(*parts):
    data = Dataset(list(parts))
    return list(Respondents(data).numbers(np.arange(len(data.assessors))))


def test_a_number_is_the_first_row_of_that_person_in_her_file():
    ranks = pf.read(io.StringIO("user,item,rank\nu,A,1\nu,B,2\nv,B,1\nv,A,2\n"))
    form = pf.read(io.StringIO("name,A,B\nv,1,2\nblank,,\nw,2,1\n"))
    assert numbers(ranks) == ["Row 1", "Row 3"]
    assert numbers(ranks, form) == ["Batch 1, row 1", "Batch 1, row 3", "Batch 2, row 3"]


@pytest.mark.parametrize(("label", "shown"), [(2, "2"), ("2", "'2'")])
def test_an_item_with_the_label_of_an_assessor_keeps_it(label, shown):
    data = pf.Comparisons({"assessor": [label], "winner": [label], "loser": ["B"]})
    notes = Respondents(Dataset(data)).unnamed([f"Assessor {shown} prefers {shown} > 'B'."])
    assert notes == (f"Assessor [Row 1] prefers {shown} > 'B'.",)


@pytest.mark.parametrize(
    "label", ["O'Neil", "a \"b\" 'c'", "tab\there\\", "é\u200b", "x" * 70, 2.5]
)
def test_a_label_is_found_however_a_note_must_spell_it(label):
    data = pf.Comparisons({"assessor": [label], "winner": ["A"], "loser": ["B"]})
    note = "One person's \"votes, in C:\\dir: assessor {} prefers 'A'."
    found = Respondents(Dataset(data)).unnamed([note.format(quoted(label))])
    assert found == (note.format("[Row 1]"),)


@pytest.fixture(scope="module")
def survey():
    lists = {f"p{i}@x": list("ABC" if i % 2 else "CBA") for i in range(6)}
    return pf.Rankings.from_orderings(lists)


def ticks(figure):
    pyplot.close(figure)
    return " ".join(label.get_text() for label in figure.axes[0].get_xticklabels())


def test_figures_of_a_mixture_show_numbers(survey):
    plot = pf.Mallows(clusters=2).fit(survey, seed=1, min_ess=50).plot
    for draw in (plot.memberships, lambda **options: plot.top_k(1, **options)):
        assert "Row 6" in ticks(draw())
        assert "@x" not in ticks(draw())
        assert "p5@x" in ticks(draw(people=True))


@pytest.mark.parametrize(
    "analyse",
    [
        lambda data: pf.fit_segments(data, "assessor", seed=1, min_ess=50),
        lambda data: pf.fit_segments(data, [0, 1] * 3, seed=1, min_ess=50),
        lambda data: pf.choose_clusters(data, max_clusters=2, seed=1, min_ess=50),
    ],
)
def test_segments_and_choices_of_clusters_name_nobody(survey, analyse, tmp_path):
    result = analyse(survey)
    page, tables = tmp_path / "a.html", tmp_path / "a.json"
    result.report(page)
    result.export(tables)
    assert "@x" not in page.read_text(encoding="utf-8") + tables.read_text()
    result.report(page, people=True)
    assert "p0@x" in page.read_text(encoding="utf-8")

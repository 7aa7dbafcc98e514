import csv
import json

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from python_calamine import CalamineWorkbook
from rich.cells import cell_len

import preflearn as pf
from preflearn.display import text
from preflearn.display.overview import Overview
from preflearn.display.table import Table


def test_the_summary_is_the_repr_and_has_the_answer(fit):
    summary = fit.summary()
    assert repr(fit) == summary
    best = fit.consensus().iloc[0]
    first_row = summary.splitlines()[4].split()
    assert first_row[:3] == ["1", fit.consensus().index[0], f"{best.mean_rank:.2f}"]
    for words in ("Mallows model", "6 items by 12 assessors", "agreement", "Converged"):
        assert words in summary
    assert "\x1b" not in summary
    assert r"[red]\x1b[2J" in summary


def test_long_tables_are_shortened(fit):
    assert "... and 4 more" in fit.summary(rows=2)
    assert "more" not in fit.summary(rows=None)


def test_a_notebook_shows_labels_as_text(fit):
    page = fit._repr_html_()
    assert "<script>" not in page
    assert "&lt;script&gt;x()&lt;/script&gt;" in page
    assert page.count("<tr>") == 1 + 6 + 1 + 2


def test_columns_line_up_with_wide_characters_and_fit_the_width():
    items = pd.Index(["寿司", "a" * 200, "b"], name="item")
    lines = Table("t", pd.DataFrame({"rank": [1, 2, 3], "x": 0.5}, items)).lines(None, 60)
    assert {cell_len(line) for line in lines} == {60}


@given(st.lists(st.text("ab", max_size=60), min_size=1, max_size=8), st.integers(18, 42))
def test_shortened_labels_stay_distinct(middles, width):
    labels = ["x" * 30 + middle + "y" * 30 for middle in middles]
    short = text.shortened(labels, width)
    assert max(map(len, short)) <= width
    assert len(set(short)) == len(set(labels))


def test_a_sampled_probability_is_never_shown_as_certain():
    assert [text.percent(p) for p in (0, 0.004, 0.5, 0.996, 1)] == [
        *("<1%", "<1%", "50%", ">99%", ">99%")
    ]


def test_json_has_the_consensus_with_labels_as_given(fit, tmp_path):
    fit.export(tmp_path / "out.json")
    content = json.loads((tmp_path / "out.json").read_text())
    assert content["consensus"] == fit.consensus().reset_index().to_dict("records")
    assert content["converged"] is True


def test_json_has_no_nan():
    from preflearn.display.export import as_json

    table = Table("t", pd.DataFrame({"x": [np.nan, np.inf], "when": pd.Timestamp(0)}))
    rows = json.loads(as_json(Overview("", "", (table,))))["t"]
    assert rows == [{"x": None, "when": "1970-01-01 00:00:00"}] * 2


def test_csv_runs_no_formula(noisy_fit, tmp_path):
    noisy_fit(["=1+1", "@x", "+A1", "-1.5", " =2", "007"]).export(tmp_path / "out.csv")
    with open(tmp_path / "out.csv", newline="") as stream:
        items = {row["item"] for row in csv.DictReader(stream)}
    assert items == {"'=1+1", "'@x", "'+A1", "-1.5", "' =2", "007"}


@pytest.mark.filterwarnings("ignore::DeprecationWarning")
def test_a_workbook_keeps_labels_as_text(noisy_fit, tmp_path):
    fit = noisy_fit(["=1+1", "{=A1}", "http://example.org", "007", "1e3"])
    fit.export(tmp_path / "out.xlsx")
    book = CalamineWorkbook.from_path(tmp_path / "out.xlsx")
    assert book.sheet_names == ["consensus", "gaps", "parameters", "check", "about"]
    _, *rows = book.get_sheet_by_name("consensus").to_python()
    assert [row[0] for row in rows] == list(fit.consensus().index)
    assert [row[2] for row in rows] == pytest.approx(list(fit.consensus().mean_rank))


def test_an_unknown_format_is_refused(fit, tmp_path):
    with pytest.raises(ValueError, match="xlsx"):
        fit.export(tmp_path / "out.xls")


@pytest.mark.filterwarnings("ignore::FutureWarning")
def test_arviz_gets_labelled_draws(fit):
    pytest.importorskip("arviz")
    posterior = fit.to_arviz().posterior
    assert posterior["consensus"].dims == ("chain", "draw", "item")
    np.testing.assert_array_equal(
        posterior["consensus"].sel(item="007"), fit.draws["consensus"][..., 5]
    )


def test_a_mixture_of_items_whose_labels_cannot_be_sorted_has_a_summary():
    items = [10, "b", 3.5]
    data = pf.Rankings.from_orderings([items, items[::-1]] * 6)
    assert "10 > b > 3.5" in pf.PlackettLuce(clusters=2).fit(data, seed=1, min_ess=30).summary()


def test_grades_named_low_and_high_are_not_an_interval():
    data = pf.simulate.plackett_luce(4, 10, seed=1)
    words = pf.grade(data, {"low": 50, "high": 50}, seed=1, min_ess=30).summary()
    assert "P(low)  P(high)" in words


def test_a_small_share_is_not_shown_as_none():
    shown = [text.share(fraction) for fraction in (0, 1e-7, 0.00042, 0.0096, 0.5)]
    assert shown == ["0%", "<0.001%", "0.04%", "1%", "50%"]

"""Which rows are taken to belong together."""

import pandas as pd
import pytest

import preflearn as pf
from preflearn.data import Dataset
from preflearn.data.units import units_of

PAIRS = {"winner": list("ABCABC"), "loser": list("BCACAB")}
TWO = [1, 1, 1, 2, 2, 2]


def described(errors_by=None, **columns):
    data = Dataset(pf.Comparisons(pd.DataFrame(PAIRS | columns))).with_errors_by(errors_by)
    return [units.describe() for units in units_of(data)]


@pytest.mark.parametrize("heading", ["prompt", "Question ID", "query_id", "qid", "instruction"])
def test_a_subject_is_known_by_its_heading(heading):
    assert described(**{heading: TWO}) == [f"2 values of {heading!r}"]


def test_an_id_is_preferred_to_its_text_unless_no_two_rows_share_it():
    assert described(prompt_id=TWO, prompt=list("xxxyyy")) == ["2 values of 'prompt_id'"]
    assert described(prompt_id=range(6), prompt=list("xxxyyy")) == ["2 values of 'prompt'"]


def test_a_single_judge_or_prompt_and_other_columns_are_no_units():
    assert described(assessor=["me"] * 6, prompt=[1] * 6, region=TWO) == []


def test_numbers_of_fixed_pairs_are_no_units():
    assert described(assessor=TWO, question=[1, 2, 3, 3, 1, 2]) == ["2 assessors"]


def test_a_prompt_may_be_a_list_of_messages():
    prompts = [[{"content": text}] for text in "xxxyyy"]
    assert described(prompt=prompts) == ["2 values of 'prompt'"]


def test_a_row_with_an_empty_cell_is_a_unit_of_its_own():
    assert described("topic", topic=["x", "x", "", "", None, None]) == ["5 values of 'topic'"]


def test_a_named_column_must_exist_and_vary():
    with pytest.raises(pf.DataError, match=r"no column 'promt'.*'prompt'"):
        described("promt", prompt=TWO)
    with pytest.raises(pf.DataError, match="at least two units"):
        described("prompt", prompt=[1] * 6)

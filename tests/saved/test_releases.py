"""The fits that each release saved, which `make.py` wrote."""

import json

import numpy as np
import pandas as pd
import pytest
from saved.make import FOLDER, answers, examples, examples_of_several_fits, rows_of

import preflearn as pf
from preflearn.models.base import Model

FILES = sorted(FOLDER.glob("*/*.fit"))


@pytest.mark.parametrize("path", FILES, ids=lambda path: f"{path.parent.name}/{path.stem}")
def test_a_saved_fit_of_any_release_opens_whole(path, tmp_path):
    result = pf.load(path)
    found = answers(result)
    for name, rows in json.loads(path.with_suffix(".json").read_text()).items():
        recorded = pd.DataFrame(rows)
        pd.testing.assert_frame_equal(
            pd.DataFrame(found[name])[recorded.columns], recorded, atol=1e-6
        )
    result.report(tmp_path / "page.html")
    result.save(tmp_path / "again.fit")
    assert pf.load(tmp_path / "again.fit").summary() == result.summary()
    if result.has_individuals:
        assert set(result.predict(result.data).assessors) == set(result.data.assessors)
    if hasattr(result, "resume"):
        assert result.resume(min_ess=100, max_seconds=60).converged


@pytest.mark.parametrize("path", sorted(FOLDER.glob("*/several/*.fit")), ids=lambda path: path.stem)
def test_saved_grades_and_segments_open_whole(path, tmp_path):
    result = pf.load(path)
    _, table_of = examples_of_several_fits()[path.stem]
    recorded = pd.DataFrame(json.loads(path.with_suffix(".json").read_text()))
    found = pd.DataFrame(rows_of(table_of(result)))
    pd.testing.assert_frame_equal(found[recorded.columns], recorded, atol=1e-6)
    result.report(tmp_path / "page.html")
    assert result.resume(min_ess=100, max_seconds=60).converged


def test_every_model_has_a_saved_fit():
    assert {path.stem for path in FILES} >= examples().keys()
    exported = (getattr(pf, name) for name in pf.__all__)
    models = {each for each in exported if isinstance(each, type) and issubclass(each, Model)}
    # A Recommender's fit is that of the model which it chose.
    assert {type(pf.load(path).model) for path in FILES} == models - {pf.Recommender}


@pytest.mark.parametrize("name", examples())
def test_loading_changes_no_answer_and_no_later_draw(name, tmp_path):
    fresh = examples()[name]()
    fresh.save(tmp_path / "a.fit")
    loaded = pf.load(tmp_path / "a.fit")
    assert type(loaded) is type(fresh)
    assert loaded.summary(None) == fresh.summary(None)
    if not fresh.data.has_teams:
        pd.testing.assert_frame_equal(loaded.people(), fresh.people(), check_exact=True)
    if hasattr(fresh, "resume"):
        one, other = (fit.resume(min_ess=250, max_seconds=60) for fit in (fresh, loaded))
        np.testing.assert_equal(dict(one.draws), dict(other.draws))

"""Which further columns a saved fit stores."""

import json
import zipfile

import numpy as np
import pandas as pd
import pytest
from saved.make import FOLDER

import preflearn as pf


def saved(result, tmp_path, **options):
    result.save(tmp_path / "a.fit", **options)
    return pf.load(tmp_path / "a.fit")


def columns_of(result):
    return [set(part.further_columns) for part in result.data.parts]


def games(**columns):
    lengths = {"winner_length": np.arange(12) % 5, "loser_length": np.arange(12) % 3}
    table = {"winner": list("AABC") * 3, "loser": list("BCAB") * 3, "phone": "555-0100"}
    return pf.Comparisons(pd.DataFrame(table | lengths | columns))


def unfinished(model, data):
    with pytest.raises(pf.NotConverged) as stopped:
        model.fit(data, seed=1, max_seconds=0)
    return stopped.value.fit


@pytest.mark.parametrize(
    ("model", "columns", "stored"),
    [
        (pf.BradleyTerry(), {"time": range(12)}, set()),
        (pf.BradleyTerry(covariates="length"), {}, {"winner_length", "loser_length"}),
        (pf.BradleyTerry(assessor_covariates="age"), {"age": range(12)}, {"age"}),
        (pf.DynamicBradleyTerry(), {"time": [1, 2] * 6, "year": 2026}, {"time"}),
        (pf.DynamicBradleyTerry(), {"year": [2025, 2026] * 6}, {"year"}),
    ],
)
def test_only_the_columns_that_the_model_uses_are_stored(model, columns, stored, tmp_path):
    loaded = saved(unfinished(model, games(**columns)), tmp_path)
    assert columns_of(loaded) == [stored]
    assert loaded.resume(max_seconds=60, min_ess=50).converged


def test_a_loaded_factorization_still_takes_the_later_rating(tmp_path):
    table = {"assessor": list("uuvv"), "item": list("ABAB"), "rating": [5, 1, 4, 2], "time": 5}
    context = {"device": ["tv", "pad"] * 2, "phone": "555-0100"}
    model = pf.MatrixFactorization(factors=1, context="device")
    fit = model.fit(pf.Ratings(pd.DataFrame(table | context)), seed=1)
    loaded = saved(fit, tmp_path)
    assert columns_of(loaded) == [{"device", "time"}]
    later = pf.Ratings(pd.DataFrame(table | context | {"rating": 3, "time": 6}).head(1))
    assert loaded.update(later).popularity.equals(fit.update(later).popularity)


def test_a_kept_column_leaves_out_the_categories_that_it_does_not_use(tmp_path):
    team = pd.Categorical(["red"] * 12, ["red", "withdrawn person"])
    loaded = saved(pf.Borda().fit(games(team=team)), tmp_path, keep="team")
    assert list(loaded.data.parts[0].covariates["team"].cat.categories) == ["red"]
    assert columns_of(saved(loaded, tmp_path)) == [{"team"}]


def test_a_misspelt_keep_writes_nothing(tmp_path):
    with pytest.raises(pf.DataError, match="Did you mean 'phone'"):
        pf.Borda().fit(games()).save(tmp_path / "a.fit", keep=["fone"])
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "use",
    [
        lambda part: pf.fit_segments(part, "region", pf.BradleyTerry()),
        lambda part: pf.BradleyTerry().mle(part, cluster="region"),
        lambda part: pf.holdout(part, "latest"),
        pf.BradleyTerry(covariates="length").fit,
        pf.BradleyTerry(assessor_covariates="region").fit,
        pf.DynamicBradleyTerry().fit,
    ],
)
def test_a_column_that_was_left_out_is_explained(use, tmp_path):
    data = games(region=list("NS") * 6, time=range(12))
    (part,) = saved(pf.Borda().fit(data), tmp_path).data.parts
    with pytest.raises(pf.DataError, match="save with keep"):
        use(part)


@pytest.mark.parametrize("path", sorted(FOLDER.glob("0.1.0/*.fit")), ids=lambda path: path.stem)
def test_saving_again_loses_no_column_of_an_earlier_release(path, tmp_path):
    old = pf.load(path)
    assert columns_of(saved(old, tmp_path)) == columns_of(old)


def test_a_new_batch_does_not_inherit_the_columns_of_an_earlier_release(tmp_path):
    """Release 0.1.0 stored every column, and no list of those that were asked for."""
    unfinished(pf.BradleyTerry(), games()).save(tmp_path / "new.fit", keep="phone")
    with (
        zipfile.ZipFile(tmp_path / "new.fit") as new,
        zipfile.ZipFile(tmp_path / "old.fit", "w") as old,
    ):
        header = json.loads(new.read("fit.json"))
        (part,) = header["data"]["record"]["parts"]
        del part["record"]["kept"], part["record"]["spans"]
        for name in new.namelist():
            old.writestr(name, json.dumps(header) if name == "fit.json" else new.read(name))
    updated = pf.load(tmp_path / "old.fit").update(games(), max_seconds=60, min_ess=50)
    assert columns_of(saved(updated, tmp_path)) == [{"phone"}, set()]

import datetime as dt
import json
import zipfile

import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.data import Dataset
from preflearn.io import archive
from preflearn.io.saved_data import data_state, restored_data

ITEMS = ["007", 7, (1, "a"), dt.date(2020, 1, 2), 2.5]


@pytest.fixture(scope="module")
def data():
    rng = np.random.default_rng(2)
    ranks = (np.arange(5) + rng.normal(0, 2, (9, 5))).argsort(axis=1).argsort(axis=1) + 1
    return pf.Rankings(pd.DataFrame(ranks, list("abcdefghi"), pd.Index(ITEMS, tupleize_cols=False)))


@pytest.fixture(scope="module")
def fit(data):
    return pf.Mallows("kendall", alpha_rate=0.1).fit(data, seed=5, min_ess=100)


@pytest.fixture
def path(fit, tmp_path):
    fit.save(tmp_path / "a.fit")
    return tmp_path / "a.fit"


def assert_same(one, other):
    assert one.summary() == other.summary()
    assert (one.model, one.settings, one.converged) == (
        other.model,
        other.settings,
        other.converged,
    )
    pd.testing.assert_frame_equal(one.diagnostics(), other.diagnostics(), check_exact=True)
    np.testing.assert_equal(dict(one.draws), dict(other.draws))


def rewrite(path, change):
    with zipfile.ZipFile(path) as old:
        members = {name: old.read(name) for name in old.namelist()}
    header = json.loads(members["fit.json"])
    change(header, members)
    with zipfile.ZipFile(path, "w") as new:
        for name, content in (members | {"fit.json": json.dumps(header)}).items():
            new.writestr(name, content)


def test_a_loaded_fit_answers_and_resumes_as_before(fit, path):
    loaded = pf.load(path)
    assert_same(loaded, fit)
    assert [(item, type(item)) for item in loaded.items] == [(item, type(item)) for item in ITEMS]
    assert_same(loaded.resume(min_ess=1500), fit.resume(min_ess=1500))


def test_an_unconverged_fit_stays_so_and_resumes_to_the_same_draws(fit, data, tmp_path):
    with pytest.raises(pf.NotConverged) as stopped:
        fit.model.fit(data, seed=5, min_ess=100, max_seconds=0)
    stopped.value.fit.save(tmp_path / "a.fit")
    loaded = pf.load(tmp_path / "a.fit")
    assert not loaded.converged
    assert_same(loaded, stopped.value.fit)
    assert_same(loaded.resume(max_seconds=600), fit)


def test_chains_of_another_sampler_keep_their_answers_and_start_afresh(fit, data, path):
    rewrite(path, lambda header, _: header["state"]["record"].update(sampler="another 1"))
    loaded = pf.load(path)
    assert_same(loaded, fit)
    assert_same(loaded.resume(min_ess=300), fit.model.fit(data, seed=5, min_ess=300))


def test_every_attribute_of_the_data_is_saved(tmp_path):
    context = {"time": pd.to_datetime(["2020-01-01", "2020-01-02"]), "region": ["N", None]}
    people = {"assessor": ["u", "v"]} | context
    whole = Dataset(
        [
            pf.Rankings.from_orderings([["A", {"B", "C"}], ["D"]], None, "below", counts=[2, 3]),
            pf.Comparisons({"winner": ["A", "B"], "loser": "E", "tie": [True, False]} | people),
            pf.Ratings({"item": ["B", "A"], "rating": [1.5, 2]} | people),
            pf.Clicks({"item": ["F", "A"]} | people).take([1]),
        ]
    )
    state = data_state(whole, lambda part: part.further_columns)
    archive.write_archive(tmp_path / "data", {"data": state})
    back = restored_data(archive.read_archive(tmp_path / "data")["data"])
    pd.testing.assert_index_equal(back.items, whole.items)
    pd.testing.assert_index_equal(back.assessors, whole.assessors)
    for before, after in zip(whole.parts, back.parts, strict=True):
        for name, value in vars(before).items():
            assert repr(getattr(after, name)) == repr(value), name


def test_damage_anywhere_is_refused_or_harmless(fit, path):
    content = path.read_bytes()
    refused = 0
    for position in np.random.default_rng(0).choice(len(content), 60, replace=False):
        path.write_bytes(
            content[:position] + bytes([content[position] ^ 85]) + content[position + 1 :]
        )
        try:
            np.testing.assert_equal(dict(pf.load(path).draws), dict(fit.draws))
        except pf.DataError:
            refused += 1
    assert refused > 30


@pytest.mark.parametrize("share", [0.01, 0.5, 0.999])
def test_a_file_that_was_cut_short_is_refused(path, share):
    path.write_bytes(path.read_bytes()[: int(share * path.stat().st_size)])
    assert archive.is_archive(path)
    with pytest.raises(pf.DataError, match="is damaged"):
        pf.load(path)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda header, _: header.update(version=99, written_by="9.0"), r"newer preflearn \(9.0"),
        (lambda header, _: header.update(model="Future"), "newer preflearn.*'Future'"),
        (lambda header, _: header["options"]["record"].update(new=1), "newer preflearn.*'new'"),
        (lambda header, _: header.pop("data"), "is damaged"),
        (lambda _, members: members.pop("arrays/3.npy"), "is damaged"),
    ],
)
def test_what_this_release_cannot_read_is_refused(path, change, message):
    rewrite(path, change)
    with pytest.raises(pf.DataError, match=message):
        pf.load(path)


def test_a_pickle_is_never_loaded(path, tmp_path):
    np.save(tmp_path / "objects.npy", np.array([{}]), allow_pickle=True)
    pickled = (tmp_path / "objects.npy").read_bytes()
    rewrite(path, lambda _, members: members.update({"arrays/0.npy": pickled}))
    with pytest.raises(pf.DataError, match="allow_pickle"):
        pf.load(path)


@pytest.mark.parametrize("content", [b"", b"A,B\n1,2\n"])
def test_another_kind_of_file_is_refused(tmp_path, content):
    (tmp_path / "x").write_bytes(content)
    with pytest.raises(pf.DataError, match="not a saved fit"):
        pf.load(tmp_path / "x")


def test_a_failed_save_leaves_the_old_file_and_nothing_else(fit, path, monkeypatch):
    def full_disk(*_, **__):
        raise OSError("No space left on device")

    before = path.read_bytes()
    monkeypatch.setattr(np, "save", full_disk)
    with pytest.raises(OSError, match="No space"):
        fit.save(path)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]

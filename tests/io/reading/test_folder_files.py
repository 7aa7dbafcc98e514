"""Each committed file in a folder counts once, and no other does."""

import json

import pandas as pd
import pytest

import preflearn as pf


def part(path, n_rows=1):
    path.parent.mkdir(parents=True, exist_ok=True)
    pd.DataFrame({"winner": ["A"] * n_rows, "loser": "B"}).to_parquet(path)
    return path


def total(path):
    return pf.read(path).counts.sum()


@pytest.fixture
def log(tmp_path):
    return part(tmp_path / "log/day=1/a.parquet").parents[1]


def test_links_are_followed(log, tmp_path):
    (log / "day=2").symlink_to(part(tmp_path / "archive/a.parquet", 10).parent)
    (log / "day=1/b.parquet").symlink_to(part(tmp_path / "blob", 100))
    data = pf.read(log, columns="segment=day")
    assert dict(zip(data.covariates["day"], data.counts, strict=True)) == {"1": 101, "2": 10}


def test_nothing_is_counted_twice(log, tmp_path):
    outside = part(tmp_path / "archive/a.parquet", 10)
    part(tmp_path / "unrelated.parquet", 100)
    (log / "current").symlink_to("day=1")
    (log / "day=1/loop").symlink_to(log)
    (log / "day=1/up").symlink_to(tmp_path)
    (log / "day=1/hard.parquet").hardlink_to(log / "day=1/a.parquet")
    (log / "day=2").symlink_to(outside.parent)
    (log / "day=3").symlink_to(outside.parent)
    data = pf.read(log, columns="segment=day")
    assert dict(zip(data.covariates["day"], data.counts, strict=True)) == {"1": 1, "2": 10}
    assert "Passed over 5 links that would repeat rows" in " ".join(data.notes)


@pytest.mark.parametrize("target", ["unmounted", "day=2"])
def test_a_broken_link_is_refused(log, target):
    (log / "day=2").symlink_to(target)
    with pytest.raises(pf.DataError, match=r"day=2 is a link to .* cannot be found"):
        pf.read(log)


def test_a_partition_whose_name_starts_with_an_underscore(log):
    part(log / "_hour=1/a.parquet", 10)
    assert total(log) == 11


@pytest.mark.parametrize(
    ("marker", "kind"),
    [
        ("_delta_log/00000000000000000000.json", "Delta"),
        (".hoodie/hoodie.properties", "Hudi"),
        ("metadata/v2.metadata.json", "Iceberg"),
        ("metadata/00001-5f2f.gz.metadata.json", "Iceberg"),
    ],
)
def test_a_table_with_a_log_is_refused_from_anywhere(marker, kind, tmp_path):
    table = tmp_path / "lake/table"
    file = part(table / "data/day=1/a.parquet")
    (table / marker).parent.mkdir()
    (table / marker).touch()
    (tmp_path / "link").symlink_to(file.parent)
    part(tmp_path / "mixed/a.parquet").with_name("b.parquet").symlink_to(file)
    for path in (table.parent, table, file.parent, file, tmp_path / "link", tmp_path / "mixed"):
        with pytest.raises(pf.DataError, match=f"table is an? {kind} table"):
            pf.read(path)


@pytest.mark.parametrize("staging", ["_temporary/0/task_1", ".spark-staging-7/day=2"])
def test_staged_files(log, staging):
    staged = part(log / staging / "a.parquet", 10)
    assert total(log) == 1
    assert "Never committed" in " ".join(pf.read(log).notes)
    for path in (staged, staged.parent):
        with pytest.raises(pf.DataError, match="never committed"):
            pf.read(path)


def test_a_stream_has_only_the_files_in_its_log(log):
    part(log / "day=1/b c.parquet", 10)
    part(log / "day=1/failed.parquet", 100)
    (log / "_spark_metadata").mkdir()
    for batch, name in (("9.compact", "a"), ("10", "b%20c"), (".11.tmp", "failed")):
        entry = {"path": f"s3a://bucket/log/day=1/{name}.parquet", "action": "add"}
        (log / "_spark_metadata" / batch).write_text(f"v1\n{json.dumps(entry)}")
    assert total(log) == total(log / "day=1") == 11
    (log / "_spark_metadata/11").write_text('v1\n{"path"')
    with pytest.raises(pf.DataError, match="which files were committed"):
        pf.read(log)


def test_transactions(tmp_path):
    names = {
        "old, with no markers": "part-0-tid-1-a.parquet",
        "committed": "part-0-tid-3-a.parquet",
        "replaced": "part-0-tid-2-a.parquet",
        "from a task that was tried again": "part-0-tid-3-b.parquet",
        "only started": "part-0-tid-4-a.parquet",
    }
    for digit, name in enumerate(names.values()):
        part(tmp_path / name, 2**digit)
    for number in (2, 3, 4):
        (tmp_path / f"_started_{number}").touch()
    (tmp_path / "_committed_2").write_text(json.dumps({"added": [names["replaced"]]}))
    commit = {"added": [names["committed"]], "removed": [names["replaced"]]}
    (tmp_path / "_committed_3").write_text(json.dumps(commit))
    assert total(tmp_path) == 1 + 2

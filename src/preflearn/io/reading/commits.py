"""Which Parquet files belong to the data, according to the records that their writers keep."""

import json
import os
import re
from pathlib import Path, PurePosixPath
from urllib.parse import unquote

from preflearn.errors import DataError

# The log that marks each kind of table. These keep replaced files beside the current ones.
_TABLE_LOGS = {
    "a Delta": "_delta_log",
    "a Hudi": ".hoodie",
    "an Iceberg": "metadata/[0-9v]*.metadata.json*",
    "a Paimon": "snapshot/snapshot-[0-9]*",
}
# Where Spark, Hadoop and Hive hold a job's files until it commits.
_STAGING = re.compile(r"_temporary|\.spark-staging-.*|\.hive-staging.*|__magic(_job-.*)?")
_STREAM_LOG = "_spark_metadata"
_STREAM_BATCH = re.compile(r"\d+(\.compact)?")
# Databricks puts the number of the transaction in each file's name.
_TRANSACTION = re.compile(r"-tid-(\d+)-")


def is_staging(folder: Path) -> bool:
    return _STAGING.fullmatch(folder.name) is not None


def check_committed(file: Path) -> None:
    """Refuse a single Parquet file whose rows may have been deleted, or never committed."""
    if not Commits().includes(file):
        raise DataError(
            f"{file} is from a job that never committed it, or has been replaced since. To read "
            "it all the same, copy it elsewhere."
        )


class Commits:
    """The records in and above the folders of some files, each of which is read once."""

    def __init__(self) -> None:
        self._folders: dict[Path, _Records] = {}

    def includes(self, file: Path) -> bool:
        """Whether a file was committed and still stands. One in a table with a log is refused."""
        # A link may lead into a table, or out of one.
        paths = {Path(os.path.abspath(file)), file.resolve()}
        return all(self._records(path.parent).include(path.name) for path in paths)

    def check_folder(self, folder: Path) -> None:
        """Refuse a folder at or below the root of a table with a log."""
        self._records(Path(os.path.abspath(folder)))

    def _records(self, folder: Path) -> "_Records":
        if folder not in self._folders:
            above = None if folder.parent == folder else self._records(folder.parent)
            self._folders[folder] = _Records(folder, above)
        return self._folders[folder]


class _Records:
    """What is recorded of the files directly in one folder.

    Attributes:
        staged: Whether the folder is in a job's staging area.
        streamed: The names that Spark's structured streaming has committed, if it writes here.
    """

    def __init__(self, folder: Path, above: "_Records | None") -> None:
        _refuse_table(folder)
        self.folder = folder
        self.staged: bool = is_staging(folder) or (above is not None and above.staged)
        self.streamed: set[str] | None = None if above is None else above.streamed
        if os.path.isdir(folder / _STREAM_LOG):
            self.streamed = _streamed_names(folder / _STREAM_LOG)
        self._transactions: _Transactions | None = None

    def include(self, name: str) -> bool:
        if self.staged or (self.streamed is not None and name not in self.streamed):
            return False
        if self._transactions is None:
            self._transactions = _Transactions(self.folder)
        return self._transactions.include(name)


class _Transactions:
    """The markers _started_N and _committed_N that Databricks leaves beside its files."""

    def __init__(self, folder: Path) -> None:
        self._marked = {path.name.removeprefix("_started_") for path in folder.glob("_started_*")}
        self._added: set[str] = set()
        self._removed: set[str] = set()
        for marker in folder.glob("_committed_*"):
            self._marked.add(marker.name.removeprefix("_committed_"))
            try:
                commit = json.loads(marker.read_bytes())
                self._added.update(commit["added"])
                self._removed.update(commit.get("removed", []))
            except (ValueError, KeyError, TypeError):
                raise _damaged(marker) from None

    def include(self, name: str) -> bool:
        if name in self._removed:
            return False
        transaction = _TRANSACTION.search(name)
        # Old markers are cleared away, and the files that are left are the committed ones.
        return transaction is None or transaction[1] not in self._marked or name in self._added


def _refuse_table(folder: Path) -> None:
    for kind, log in _TABLE_LOGS.items():
        if _has(folder, log):
            raise DataError(
                f"{folder} is {kind} table, whose files include deleted rows. Export it as plain "
                "Parquet files, outside that folder."
            )


def _has(folder: Path, pattern: str) -> bool:
    try:
        return any(folder.glob(pattern))
    except PermissionError:
        return False


def _streamed_names(log: Path) -> set[str]:
    """Each batch's file has a version, then a line of JSON for each file added or deleted.

    The paths there are those at the time of writing, so only the names count. They are unique.
    """
    names: dict[str, set[str]] = {"add": set(), "delete": set()}
    for batch in log.iterdir():
        if not _STREAM_BATCH.fullmatch(batch.name):
            continue
        _, _, lines = batch.read_bytes().partition(b"\n")
        try:
            for entry in map(json.loads, lines.splitlines()):
                names[entry["action"]].add(PurePosixPath(unquote(entry["path"])).name)
        except (ValueError, KeyError, TypeError):
            raise _damaged(batch) from None
    return names["add"] - names["delete"]


def _damaged(record: Path) -> DataError:
    return DataError(
        f"{record} should say which files were committed, but cannot be read. Let the job finish, "
        "or export the data as plain Parquet files."
    )

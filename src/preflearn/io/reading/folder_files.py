"""The Parquet files in a folder and below it, each of them once."""

import re
from collections import deque
from pathlib import Path
from typing import NamedTuple

from preflearn.errors import DataError, counted, listed
from preflearn.io.reading.commits import Commits, is_staging

_PARQUET_NAME = re.compile(r"\.(parquet|parq|pq)(\.(gzip|gz|snappy|zstd|zst|lz4|brotli))?$", re.I)
# Hive and Athena give their files no suffix, and Spark may give them a number.
_PLAIN_SUFFIX = re.compile(r"(\.c\d+)?")


class FolderFiles(NamedTuple):
    """The files to read, and notes on what was passed over."""

    files: list[Path]
    notes: list[str]


def files_in(folder: Path) -> FolderFiles:
    """The committed Parquet files, in order of their paths."""
    commits = Commits()
    walk = _Walk(folder, commits)
    files = []
    others = []
    uncommitted = walk.staging
    for path in sorted(walk.files):
        if not _is_parquet(path):
            others.append(path)
        elif commits.includes(path):
            files.append(path)
        else:
            uncommitted.append(path)
    if not files and uncommitted:
        raise DataError(f"{folder} has only files that a job never committed, or has replaced.")
    if not files:
        raise DataError(f"{folder} is a folder with no Parquet files. Name one file of data.")

    def within(paths: list[Path]) -> str:
        return listed([str(path.relative_to(folder)) for path in paths])

    notes = []
    if others:
        notes.append(f"Not Parquet, and not read: {listed([path.name for path in others])}.")
    if uncommitted:
        notes.append(f"Never committed or since replaced, and not read: {within(uncommitted)}.")
    if walk.repeats:
        links = counted(len(walk.repeats), "link")
        notes.append(f"Passed over {links} that would repeat rows: {within(walk.repeats)}.")
    return FolderFiles(files, notes)


class _Walk:
    """Everything below a folder, through links too.

    Links are followed last, so that a file keeps its own path, whose folders may be columns.

    Attributes:
        repeats: Links to what was found before, or to a folder that they are inside.
        staging: Folders in which a job has left unfinished files.
    """

    def __init__(self, root: Path, commits: Commits) -> None:
        self.files: list[Path] = []
        self.repeats: list[Path] = []
        self.staging: list[Path] = []
        self._commits = commits
        self._root = root.resolve()
        self._seen: set[Path | tuple[int, int]] = set()
        self._links: deque[Path] = deque()
        self._visit(root)
        while self._links:
            self._follow(self._links.popleft())

    def _follow(self, link: Path) -> None:
        if not link.exists():
            raise DataError(f"{link} is a link to {link.readlink()}, which cannot be found.")
        target = link.resolve()
        if self._root.is_relative_to(target) or link.parent.resolve().is_relative_to(target):
            self.repeats.append(link)
        else:
            self._visit(link)

    def _visit(self, path: Path) -> None:
        identity = _identity(path)
        if identity in self._seen:
            self.repeats.append(path)
            return
        self._seen.add(identity)
        if not path.is_dir():
            self.files.append(path)
            return
        self._commits.check_folder(path)
        for entry in sorted(path.iterdir()):
            if is_staging(entry):
                if any(each.is_file() for each in entry.rglob("*")):
                    self.staging.append(entry)
            elif _is_hidden(entry):
                continue
            elif entry.is_symlink():
                self._links.append(entry)
            else:
                self._visit(entry)


def _identity(path: Path) -> Path | tuple[int, int]:
    """What all the names of one file share. Some file systems have no inode numbers."""
    status = path.stat()
    is_hard_linked = status.st_nlink > 1 and status.st_ino != 0 and path.is_file()
    return (status.st_dev, status.st_ino) if is_hard_linked else path.resolve()


def _is_hidden(path: Path) -> bool:
    """Writers mark their checksums and drafts with these signs. _day=12 is a partition, though."""
    is_partition = "=" in path.name and path.is_dir()
    return path.name.startswith(".") or (path.name.startswith("_") and not is_partition)


def _is_parquet(path: Path) -> bool:
    if _PARQUET_NAME.search(path.name):
        return True
    if not path.is_file():
        return False
    with path.open("rb") as file:
        if file.read(4) != b"PAR1":
            return False
    if not _PLAIN_SUFFIX.fullmatch(path.suffix):
        raise DataError(
            f"{path} is Parquet, but by its name may be a copy or unfinished. End its name with "
            ".parquet, or move it out of the folder."
        )
    return True

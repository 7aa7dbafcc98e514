"""Writing a file so that a failure never leaves half of it, or harms the one that it replaces."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, TypeAlias

FilePath: TypeAlias = str | os.PathLike[str]


def check_writable(path: FilePath) -> None:
    """Refuse a place where no file can be written, before any work is done for it."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder. Give a file's name.")
    if not path.parent.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {path.parent}.")
    if not os.access(path if path.exists() else path.parent, os.W_OK):
        raise PermissionError(f"Cannot write {path}: permission denied.")


@contextmanager
def replacing(path: FilePath) -> Iterator[IO[bytes]]:
    """A new file that takes the place of `path` once it is complete."""
    check_writable(path)
    path = Path(path).expanduser()
    if path.exists() and not path.is_file():
        # A pipe or a device is written to, never replaced.
        with path.open("wb") as stream:
            yield stream
        return
    path = path.resolve()
    draft = path.with_name(f".preflearn-{secrets.token_hex(6)}.part")
    try:
        with draft.open("xb") as stream:
            if path.exists():
                shutil.copymode(path, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(path)
    finally:
        draft.unlink(missing_ok=True)

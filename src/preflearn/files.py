"""Writing a file so that a failure never leaves half of it, or harms the one that it replaces."""

import os
import secrets
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO, TypeAlias

FilePath: TypeAlias = str | os.PathLike[str]


def real_path(path: FilePath) -> Path:
    """Where a path leads, through `~` and any links."""
    return Path(os.path.realpath(Path(path).expanduser()))


def is_device(path: FilePath) -> bool:
    """Whether this is a pipe or a device, which is written to and never replaced."""
    path = Path(path).expanduser()
    return path.exists() and not path.is_file() and not path.is_dir()


def check_writable(path: FilePath) -> None:
    """Refuse a place where no file can be written, before any work is done for it."""
    path = Path(path).expanduser()
    if path.is_dir():
        raise IsADirectoryError(f"Cannot write {path}: it is a folder. Give a file's name.")
    if path.exists() and not os.access(path, os.W_OK):
        raise PermissionError(f"Cannot write {path}: permission denied.")
    if is_device(path):
        return
    # The new file is made beside the old one, so even a writable file needs a writable folder.
    folder = real_path(path).parent if path.is_symlink() else path.parent
    if not folder.is_dir():
        raise FileNotFoundError(f"Cannot write {path}: there is no folder {folder}.")
    if not os.access(folder, os.W_OK | os.X_OK):
        raise PermissionError(f"Cannot write {path}: permission denied in the folder {folder}.")


@contextmanager
def replacing(path: FilePath) -> Iterator[IO[bytes]]:
    """A new file that takes the place of `path` once it is complete."""
    check_writable(path)
    try:
        with Path(path).expanduser().open("wb") if is_device(path) else _draft(path) as stream:
            yield stream
    except OSError as error:
        if error.errno is None:
            raise
        # A full disk names no file, and other errors name the draft.
        raise OSError(error.errno, error.strerror, os.fspath(path)) from error


@contextmanager
def _draft(path: FilePath) -> Iterator[IO[bytes]]:
    target = real_path(path)
    draft = target.with_name(f".preflearn-{secrets.token_hex(6)}.part")
    try:
        with draft.open("xb") as stream:
            if target.exists():
                shutil.copymode(target, draft)
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        draft.replace(target)
    finally:
        draft.unlink(missing_ok=True)


@contextmanager
def locked(path: FilePath, before_waiting: Callable[[], None]) -> Iterator[None]:
    """Hold the right to replace a file, by whichever link it is reached."""
    from filelock import FileLock, Timeout

    target = real_path(path)
    # Room is left for the ending, in the 255 bytes that a name may have.
    marker = target.with_name(f".{target.name[:60]}.lock")
    lock = FileLock(marker)
    try:
        lock.acquire(blocking=False)
    except Timeout:
        before_waiting()
        lock.acquire()
    try:
        yield
    finally:
        # It goes while it is held: filelock never takes a lock on a file that has been removed.
        with suppress(OSError):
            marker.unlink()
        lock.release()

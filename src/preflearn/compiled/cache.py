"""The cache that keeps compiled kernels between runs. No fault in it stops a fit."""

import hashlib
import os
import stat
import sys
import tempfile
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs

from preflearn.compiled.internals import load_kernel

_GROUP_AND_OTHERS = 0o77


def enable_cache(dispatcher: Any, module_name: str) -> None:
    """Keep a kernel's machine code. With nowhere to write, every process compiles it."""
    root = cache_root()
    if root is None or not _is_writable(folder := root / _fingerprint(module_name)):
        return
    usual = numba.config.CACHE_DIR
    numba.config.CACHE_DIR = str(folder)
    try:
        # Numba raises the first if it finds no place for the cache after all.
        with suppress(RuntimeError, AttributeError):
            dispatcher.enable_caching()
            dispatcher._cache = _Healing(dispatcher._cache)
    finally:
        numba.config.CACHE_DIR = usual


class _Healing:
    """Numba's cache of one kernel, for which a file that is damaged or cannot be written is a miss.

    All else is passed on, so a Numba that names these methods otherwise loses only the healing.
    """

    def __init__(self, numba_cache: Any) -> None:
        self._numba_cache = numba_cache

    def __getattr__(self, name: str) -> Any:
        return getattr(self._numba_cache, name)

    def load_overload(self, *arguments: Any) -> Any:
        try:
            return load_kernel(self._numba_cache, *arguments)
        except Exception:  # Unpickling a damaged file can raise anything.
            self._forget()
            return None

    def save_overload(self, *arguments: Any) -> None:
        try:
            self._numba_cache.save_overload(*arguments)
        except Exception:
            # The index is written first, and must not lead to some older file.
            self._forget()

    def _forget(self) -> None:
        with suppress(OSError):
            self._numba_cache.flush()


@cache
def cache_root() -> Path | None:
    """The user's cache folder or, if that cannot be written, a private temporary one."""
    named = os.environ.get("PREFLEARN_CACHE") or platformdirs.user_cache_dir("preflearn")
    usual = Path(os.path.expanduser(named))
    if _is_writable(usual):
        return usual
    # Windows has no user ids.
    with suppress(OSError, AttributeError):
        spare = Path(tempfile.gettempdir(), f"preflearn-{os.getuid()}")
        spare.mkdir(mode=0o700, exist_ok=True)
        # A cache holds code, so nobody else may have had a hand in it.
        found = spare.lstat()
        private = found.st_uid == os.getuid() and not found.st_mode & _GROUP_AND_OTHERS
        if private and stat.S_ISDIR(found.st_mode):
            return spare
    return None


@cache
def _is_writable(folder: Path) -> bool:
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError:
        return False
    return True


@cache
def _fingerprint(module_name: str) -> str:
    """A hash of a module and of everything of ours that it imports.

    Numba itself looks only at a kernel's own file, and would miss a change in one that it calls.
    """
    module = sys.modules[module_name]
    digest = hashlib.sha256(Path(module.__file__ or "").read_bytes())
    for name, value in sorted(vars(module).items()):
        home = getattr(value, "__module__", None) or getattr(value, "__name__", "")
        if isinstance(value, int | float):
            digest.update(f"{name}={value}".encode())
        elif home.startswith("preflearn.") and home != module_name:
            digest.update(_fingerprint(home).encode())
    return digest.hexdigest()[:16]

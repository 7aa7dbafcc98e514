"""The decorators that compile kernels, and the cache that keeps them between runs."""

import hashlib
import os
import stat
import sys
import tempfile
import time
from collections.abc import Callable
from contextlib import suppress
from functools import cache
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import platformdirs
from numba.core import codegen, compiler, event

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered so that loops vectorize. Infinities and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}


def kernel(function: F) -> F:
    """Compile a function on first use, without the GIL, and cache it for later runs."""
    dispatcher = numba.njit(
        function, fastmath=_FAST_MATH, _nrt=True, pipeline_class=_Compiler, **_OPTIONS
    )
    if not numba.config.DISABLE_JIT and (root := _cache_root()) is not None:
        _enable_cache(dispatcher, root / _fingerprint(function.__module__))
    return cast(F, dispatcher)


def helper(function: F) -> F:
    """Compile a function that kernels call, and that allocates nothing.

    It has no Python wrapper, which shortens compiling, and counts no references, which would
    cost an atomic operation per array on every call. Called from Python it is plain Python.
    """
    compiled = numba.extending.register_jitable(fastmath=_FAST_MATH, _nrt=False, **_OPTIONS)
    return cast(F, compiled(function))


def compile_seconds() -> float:
    """How long this process has spent compiling or loading kernels."""
    return _CLOCK.seconds()


class _Library(codegen.JITCodeLibrary):  # type: ignore[misc]
    """Machine code that calls only its own copies of the functions that it uses.

    Numba binds such a call to whichever copy the process loaded first. Copies are optimized apart
    and round differently, so one seed would give other draws on a first run, or on a worker.
    """

    def _optimize_final_module(self) -> None:
        super()._optimize_final_module()
        for function in self._final_module.functions:
            if function.name.startswith("_ZN") and function.linkage.name == "linkonce_odr":
                function.linkage = "internal"


class _Compiler(compiler.Compiler):  # type: ignore[misc]
    def compile_extra(self, function: Any) -> Any:
        self.state.library = _Library(self.state.targetctx.codegen(), function.__qualname__)
        self.state.library.enable_object_caching()
        return super().compile_extra(function)


@cache
def _cache_root() -> Path | None:
    """The user's cache folder or, if that cannot be written, a private temporary one."""
    usual = Path(os.environ.get("PREFLEARN_CACHE") or platformdirs.user_cache_dir("preflearn"))
    if _is_writable(usual := Path(os.path.expanduser(usual))):
        return usual
    with suppress(OSError, AttributeError):
        spare = Path(tempfile.gettempdir(), f"preflearn-{os.getuid()}")
        spare.mkdir(mode=0o700, exist_ok=True)
        # A cache holds code, so nobody else may have had a hand in it.
        found = spare.lstat()
        if stat.S_ISDIR(found.st_mode) and found.st_uid == os.getuid() and not found.st_mode & 0o77:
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


def _enable_cache(dispatcher: Any, folder: Path) -> None:
    shared, numba.config.CACHE_DIR = numba.config.CACHE_DIR, str(folder)
    # With nowhere to write, the kernel still runs; it is compiled in every process.
    if _is_writable(folder):
        dispatcher.enable_caching()
    numba.config.CACHE_DIR = shared


class _Clock(event.Listener):  # type: ignore[misc]
    """Adds up the time for which some thread holds or awaits Numba's compiler lock."""

    def __init__(self) -> None:
        self._holders: list[None] = []
        self._since = self._total = 0.0

    def on_start(self, _: Any) -> None:
        if not self._holders:
            self._since = time.perf_counter()
        self._holders.append(None)

    def on_end(self, _: Any) -> None:
        if len(self._holders) == 1:
            self._total = self.seconds()
        if self._holders:
            self._holders.pop()

    def seconds(self) -> float:
        return self._total + (time.perf_counter() - self._since if self._holders else 0.0)


class _Notice(event.Listener):  # type: ignore[misc]
    """Explains the wait, once, when one of our kernels is not in the cache."""

    given = False

    def on_start(self, compiling: Any) -> None:
        ours = compiling.data["dispatcher"].py_func.__module__.startswith("preflearn.")
        if ours and not self.given:
            self.given = True
            when = "first use only" if _cache_root() else "set PREFLEARN_CACHE to keep the result"
            print(f"preflearn: compiling for this machine ({when})...", file=sys.stderr)

    def on_end(self, _: Any) -> None:
        pass


_CLOCK = _Clock()
event.register("numba:compiler_lock", _CLOCK)
event.register("numba:compile", _Notice())

"""The decorators that compile hot loops."""

from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba

from preflearn.compiled.cache import enable_cache
from preflearn.compiled.internals import helper_options, kernel_options

F = TypeVar("F", bound=Callable[..., Any])

# Sums may be reordered so that loops vectorize. Infinities and NaN keep their meaning.
_FAST_MATH = {"reassoc", "contract", "nsz", "arcp"}
_OPTIONS = {"fastmath": _FAST_MATH, "nogil": True, "error_model": "numpy"}


def kernel(function: F) -> F:
    """Compile a function on first use, without the GIL, and cache it for later runs."""
    dispatcher = numba.njit(function, **_OPTIONS, **kernel_options())
    if not numba.config.DISABLE_JIT:
        enable_cache(dispatcher, function.__module__)
    return cast(F, dispatcher)


def helper(function: F) -> F:
    """Compile a function that kernels call, and that allocates nothing.

    It has no Python wrapper, which shortens compiling, and counts no references, which would
    cost an atomic operation per array on every call. Called from Python it is plain Python.
    """
    compiled = numba.extending.register_jitable(**_OPTIONS, **helper_options())
    return cast(F, compiled(function))


def allocating(function: F) -> F:
    """A helper that makes arrays, and so counts references. It compiles sooner than a kernel."""
    compiled = numba.extending.register_jitable(**_OPTIONS, **helper_options(allocates=True))
    return cast(F, compiled(function))


def inlined(function: F) -> F:
    """A helper whose code is put into its caller's, however long it is.

    A call copies every array of a named tuple, which can cost more than one row's arithmetic.
    """
    compiled = numba.extending.register_jitable(**_OPTIONS, **helper_options(), forceinline=True)
    return cast(F, compiled(function))

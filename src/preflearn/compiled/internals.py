"""The options that lean on Numba's internals. Kernels are right without any of them.

They are used only where they are known to work, so that a new Numba can never stop preflearn.
"""

from functools import cache
from typing import Any

import numba

# The first release with which `_own_copies` has not been tried.
_UNTRIED = (0, 69)


@cache
def kernel_options() -> dict[str, Any]:
    options = _accepted(no_cfunc_wrapper=True, _nrt=True)
    if numba.version_info.short < _UNTRIED:
        options["pipeline_class"] = _own_copies()
    return options


@cache
def helper_options() -> dict[str, Any]:
    """Without `_nrt` a function counts no references."""
    return _accepted(no_cfunc_wrapper=True, _nrt=False)


def _accepted(**options: bool) -> dict[str, Any]:
    """Those of some undocumented options that this Numba has."""
    try:
        from numba.core.cpu import CPUTargetOptions
    except ImportError:
        return {}
    return {name: value for name, value in options.items() if hasattr(CPUTargetOptions, name)}


def _own_copies() -> type:
    """A compiler whose machine code calls only its own copies of the functions that it uses.

    Numba binds such a call to whichever copy the process loaded first. Copies are optimized apart
    and round differently, so one seed would give other draws on a first run, or on a worker.
    """
    from numba.core import codegen, compiler

    class Library(codegen.JITCodeLibrary):  # type: ignore[misc]
        def _optimize_final_module(self) -> None:
            super()._optimize_final_module()
            for function in self._final_module.functions:
                if function.name.startswith("_ZN") and function.linkage.name == "linkonce_odr":
                    function.linkage = "internal"

    class Compiler(compiler.Compiler):  # type: ignore[misc]
        def compile_extra(self, function: Any) -> Any:
            self.state.library = Library(self.state.targetctx.codegen(), function.__qualname__)
            self.state.library.enable_object_caching()
            return super().compile_extra(function)

    return Compiler

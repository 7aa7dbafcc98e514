"""What leans on Numba's internals. Kernels are right without any of it.

It is used only where it is known to work, so that a new Numba can never stop preflearn.
"""

from functools import cache
from typing import Any

import numba

# The first release with which `_compiler` and `load_kernel` have not been tried.
_UNTRIED = (0, 69)
# How Numba's names begin: for any function, its wrapper for Python, and its environment.
_FUNCTION = "_ZN"
_WRAPPER = "_ZN7cpython"
_ENVIRONMENT = "_ZN08NumbaEnv"


@cache
def kernel_options() -> dict[str, Any]:
    options = _accepted(no_cfunc_wrapper=True, _nrt=True)
    if _is_tried():
        options["pipeline_class"] = _compiler()
    return options


@cache
def helper_options(allocates: bool = False) -> dict[str, Any]:
    """Without `_nrt` a function counts no references."""
    return _accepted(no_cfunc_wrapper=True, _nrt=allocates)


def load_kernel(numba_cache: Any, signature: Any, context: Any) -> Any:
    """A kernel from its cache, or None.

    Numba would first import all that it can compile, which takes longer than a small fit.
    """
    if not _is_tried():
        return numba_cache.load_overload(signature, context)
    from numba.core.runtime import rtsys

    rtsys.initialize(context)
    return numba_cache._load_overload(signature, context)


def _is_tried() -> bool:
    return bool(numba.version_info.short < _UNTRIED)


def _accepted(**options: bool) -> dict[str, Any]:
    """Those of some undocumented options that this Numba has."""
    try:
        from numba.core.cpu import CPUTargetOptions
    except ImportError:
        return {}
    return {name: value for name, value in options.items() if hasattr(CPUTargetOptions, name)}


def _compiler() -> type:
    """A compiler that puts a kernel, and each function that it calls, in a library of ours."""
    from numba.core import compiler

    library = _library()

    class Compiler(compiler.Compiler):  # type: ignore[misc]
        def compile_extra(self, function: Any) -> Any:
            # Numba's lock is held, so nothing else is compiled meanwhile.
            codegen = self.state.targetctx.codegen()
            usual, codegen._library_class = codegen._library_class, library
            try:
                return super().compile_extra(function)
            finally:
                codegen._library_class = usual

    return Compiler


def _library() -> type:
    """A library that makes machine code only for what Python can call.

    Numba would optimize and assemble each function alone, and again within each of its callers.
    """
    from llvmlite import binding
    from numba.core import codegen

    class Library(codegen.JITCodeLibrary):  # type: ignore[misc]
        _final_module: Any

        def _optimize_final_module(self) -> None:
            functions = self._final_module.functions
            if any(function.name.startswith(_WRAPPER) for function in functions):
                super()._optimize_final_module()
                self._hide_copies()
            else:
                self._leave_to_callers()

        def _hide_copies(self) -> None:
            """Make the kernel call only its own copies of the functions that it uses.

            Numba binds such a call to whichever copy the process loaded first. Copies are optimized
            apart and round differently, so one seed would give other draws on a first run.
            """
            for function in self._final_module.functions:
                if function.name.startswith(_FUNCTION) and function.linkage.name == "linkonce_odr":
                    function.linkage = "internal"

        def _leave_to_callers(self) -> None:
            """Keep the code for linking. Only the variables that Numba sets are assembled."""
            self._shared_module = shared = self._final_module
            for function in shared.functions:
                if not function.is_declaration and function.linkage.name == "external":
                    function.linkage = "linkonce_odr"
            variables = [
                str(variable)
                for variable in shared.global_variables
                if variable.name.startswith(_ENVIRONMENT)
            ]
            heading = str(self._codegen._create_empty_module(self.name))
            self._final_module = binding.parse_assembly("\n".join([heading, *variables]))

    return Library

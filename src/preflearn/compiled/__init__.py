"""What every Numba kernel builds on: the decorators, random numbers and vector arithmetic."""

from preflearn.compiled.clock import compile_seconds
from preflearn.compiled.kernels import allocating, helper, inlined, kernel

__all__ = ["allocating", "compile_seconds", "helper", "inlined", "kernel"]

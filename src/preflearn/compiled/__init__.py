"""What every Numba kernel builds on: the decorators, random numbers and vector arithmetic."""

from preflearn.compiled.kernels import compile_seconds, helper, kernel

__all__ = ["compile_seconds", "helper", "kernel"]

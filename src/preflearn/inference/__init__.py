"""The one chain runner: seeds, threads, the stopping rule and progress."""

from preflearn.inference.convergence import Convergence, Quantity
from preflearn.inference.runner import Run, Settings, run_chains, seed_or_random, thread_count
from preflearn.inference.sampler import Draws, Sampler, State

__all__ = [
    "Convergence",
    "Draws",
    "Quantity",
    "Run",
    "Sampler",
    "Settings",
    "State",
    "run_chains",
    "seed_or_random",
    "thread_count",
]

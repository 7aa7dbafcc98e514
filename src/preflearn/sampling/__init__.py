"""The one chain runner: seeds, threads, the stopping rule and progress."""

from preflearn.sampling.convergence import Convergence, Quantity
from preflearn.sampling.runner import Run, Settings, run_chains, seed_or_random, thread_count
from preflearn.sampling.sampler import Draws, Sampler, State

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

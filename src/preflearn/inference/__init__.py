"""What fits any model: the chain runner, the Hamiltonian sampler, the optimizer and mode search."""

from preflearn.inference.convergence import Convergence, Quantity
from preflearn.inference.run import Run
from preflearn.inference.runner import run_chains
from preflearn.inference.sampler import Draws, Sampler, Target
from preflearn.inference.settings import Settings, seed_or_random, thread_count

__all__ = [
    "Convergence",
    "Draws",
    "Quantity",
    "Run",
    "Sampler",
    "Settings",
    "Target",
    "run_chains",
    "seed_or_random",
    "thread_count",
]

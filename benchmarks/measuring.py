"""What the benchmark scripts share: clocks, tables and data."""

import subprocess
import sys
import time
from pathlib import Path

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
PREFLEARN = [sys.executable, "-m", "preflearn"]
# A child's peak memory starts at its parent's, so a small process stands in between.
_WATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
subprocess.run(sys.argv[1:], stdout=subprocess.DEVNULL, check=True)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss / 1024)
"""


def row(*cells):
    shown = (f"{cell:.3g}" if isinstance(cell, float) else str(cell) for cell in cells)
    print(f"| {' | '.join(shown)} |", flush=True)


def heading(*names):
    print()
    row(*names)
    row(*["---"] * len(names))


def best_of(work, repeats=3):
    """The shortest of some runs, and the last result."""
    times = []
    for _ in range(repeats):
        start = time.perf_counter()
        result = work()
        times.append(time.perf_counter() - start)
    return min(times), result


def timed(call, *arguments, **options):
    """The seconds that one call takes, without compiling, and its result, converged or not."""
    from preflearn import NotConverged
    from preflearn.compiled import compile_seconds

    start = time.perf_counter() - compile_seconds()
    try:
        result = call(*arguments, **options)
    except NotConverged as error:
        result = error.fit
    return time.perf_counter() - compile_seconds() - start, result


def shown(seconds, fit=None):
    """A time for a table, marked if the fit did not converge."""
    text = f"{seconds:.0f} s" if seconds >= 10 else f"{seconds:.2g} s"
    return text if getattr(fit, "converged", True) else f"{text}, not converged"


def process(command, folder=None):
    """The seconds and peak megabytes of a command, which must succeed."""
    done = subprocess.run([sys.executable, "-c", _WATCH, *command], cwd=folder, capture_output=True)
    if done.returncode:
        sys.exit(f"Failed: {' '.join(map(str, command))}")
    return tuple(map(float, done.stdout.split()))


def section_5(assessors=2000):
    """The simulation in section 5 of Liu et al., with the items shuffled."""
    import numpy as np

    from preflearn import simulate

    rng, up = np.random.default_rng(5), np.arange(1, 101)
    centres = np.array([up[::-1], up, np.roll(up[::-1], 50)])[:, rng.permutation(100)]
    full = simulate.mallows(assessors, 100, 3, consensus=centres, weights=[1, 2, 1], seed=5)
    return simulate.top_k(full, rng.poisson(20, assessors).clip(1, 97))


def run_parts(parts):
    """Run the parts that the command line names, or all of them."""
    for name, part in parts.items():
        if name in sys.argv or len(sys.argv) == 1:
            part()

"""What the benchmark scripts share: options, clocks and data.

A script's `TABLES` names functions that yield the lines of a table.
"""

import argparse
import compileall
import multiprocessing
import os
import resource
import secrets
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path
from typing import NamedTuple
from unittest.mock import patch

import manual
import numpy as np

import preflearn as pf
from preflearn.cli.status import DONE, NOT_CONVERGED
from preflearn.compiled import compile_seconds

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"
PREFLEARN = [sys.executable, "-m", "preflearn"]
QUICK = "--quick" in sys.argv
SEED = secrets.randbelow(10**6)
SEED_LINE = f"The seed was {SEED}.\n"
_MAXRSS_BYTES = 1 if sys.platform == "darwin" else 1024
_WITHOUT_AVX512 = {
    "NUMBA_CPU_NAME": "znver3",
    "NUMBA_CPU_FEATURES": "+avx2,+fma,+bmi,+bmi2,+popcnt",
    "NPY_DISABLE_CPU_FEATURES": "X86_V4 AVX512_ICL AVX512_SPR",
    "OPENBLAS_CORETYPE": "Haswell",
}


def parse(tables):
    described = sys.modules["__main__"].__doc__.splitlines()[0]
    parser = argparse.ArgumentParser(description=described, allow_abbrev=False)
    manual.add_options(parser, tables)
    parser.add_argument("--quick", action="store_true", help="tiny sizes, to see that it all runs")
    options = parser.parse_args()
    if options.quick and options.page:
        parser.error("The figures of --quick mean nothing, so they cannot go on a page.")
    # Installing writes bytecode, as it has for the libraries, whatever the environment says.
    compileall.compile_dir(Path(pf.__file__).parent, quiet=1)
    return options


def main(tables):
    manual.finish(manual.publish(tables, parse(tables), whole=False))


def sized(full, quick):
    return quick if QUICK else full


def real(name):
    if not (DATA / name).exists():
        raise manual.Skipped(f"there is no {DATA / name}.")
    return DATA / name


def peer(name):
    """A peer's name and version."""
    try:
        return f"{name} {version(name)}"
    except PackageNotFoundError:
        raise manual.Skipped(f"{name} is not installed.") from None


def r_peer(name):
    """An R package's name and version."""
    ask = f'cat("{name}", format(packageVersion("{name}")), "on R", format(getRversion()))'
    try:
        return subprocess.check_output(["Rscript", "-e", ask], text=True, stderr=subprocess.DEVNULL)
    except (OSError, subprocess.CalledProcessError):
        raise manual.Skipped(f"{name} is not installed.") from None


def run_r(script, table):
    """The numbers that a script writes to each file `NAME.bin`. It finds `table` in data.csv."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        table.to_csv(folder / "data.csv", index=False)
        (folder / "peer.R").write_text(script)
        subprocess.run(["Rscript", "peer.R"], cwd=folder, capture_output=True, check=True)
        return {file.stem: np.fromfile(file) for file in folder.glob("*.bin")}


def timed(call, /, *arguments, **options):
    """The seconds that one call takes, without compiling, and its result, converged or not."""
    start = time.perf_counter() - compile_seconds()
    try:
        result = call(*arguments, **options)
    except pf.NotConverged as error:
        result = error.fit
    return time.perf_counter() - compile_seconds() - start, result


def best_of(call, /, *arguments, **options):
    """As `timed`, for the shortest of five calls, or of as many as start within two seconds."""
    times = []
    while len(times) < sized(5, 1) and sum(times) < 2:
        seconds, result = timed(call, *arguments, **options)
        times.append(seconds)
    return min(times), result


def figure(number):
    """Two significant digits, or all those before the point."""
    if number >= 10:
        return f"{number:,.0f}"
    return np.format_float_positional(number, 2, fractional=False, trim="-")


def shown(seconds, fit=None):
    """A time for a table, marked if the fit did not converge."""
    return f"{figure(seconds)} s" + ", not converged" * (not getattr(fit, "converged", True))


def versus(slower, faster):
    return shown(slower), shown(faster), f"{figure(slower / faster)}×"


def _with_peak(call, *arguments):
    result = call(*arguments)
    return result, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * _MAXRSS_BYTES / 1e6


def apart(call, *arguments):
    """What a call returns in a new process, and that process's peak megabytes.

    A child's peak starts at its parent's size, so it comes from a small fork server.
    """
    with ProcessPoolExecutor(1, multiprocessing.get_context("forkserver")) as pool:
        return pool.submit(_with_peak, call, *arguments).result()


@contextmanager
def processors():
    """Ways to make a call, by the name of the vector instructions that it may use.

    On a machine with AVX-512 the second runs in a process that does without.
    """
    here = {manual.widest_vectors(): lambda call, *arguments: call(*arguments)}
    if "AVX-512" not in here or QUICK:
        yield here
        return
    spawn = multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as cache, ProcessPoolExecutor(1, spawn) as pool:
        with patch.dict(os.environ, _WITHOUT_AVX512, PREFLEARN_CACHE=cache):
            pool.submit(os.getpid).result()  # The process starts with its first call.
        yield here | {"AVX2": lambda call, *arguments: pool.submit(call, *arguments).result()}


# A child's peak starts at its parent's size, so a small process stands before a command.
_WATCH = """
import resource, subprocess, sys, time
start = time.perf_counter()
status = subprocess.call(sys.argv[1:], stdout=subprocess.DEVNULL)
print(time.perf_counter() - start, resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss, status)
"""


class Command(NamedTuple):
    seconds: float
    megabytes: float
    converged: bool
    compiled: bool

    def cells(self):
        return shown(self.seconds, self), f"{self.megabytes:,.0f} MB"


def process(command, folder, cache=None):
    """Run a command once, with the usual cache of kernels or with another folder for it."""
    env = os.environ | ({"PREFLEARN_CACHE": cache} if cache else {})
    watched = [sys.executable, "-c", _WATCH, *command]
    done = subprocess.run(watched, capture_output=True, text=True, cwd=folder, env=env)
    seconds, peak, status = map(float, done.stdout.split())
    if status not in (DONE, NOT_CONVERGED):
        raise RuntimeError(f"{' '.join(map(str, command))} failed:\n{done.stderr}")
    return Command(seconds, peak * _MAXRSS_BYTES / 1e6, status == DONE, "compiling" in done.stderr)


def warm_process(command, folder, runs=1):
    """The best of some runs. One that had to compile does not count."""
    first = process(command, folder)
    later = range(sized(runs, 1) - (not first.compiled))
    return min([first, *(process(command, folder) for _ in later)])


def section_5(assessors=2000):
    """The simulation in section 5 of Liu et al., with the items shuffled."""
    assessors = sized(assessors, assessors // 50)
    rng, up = np.random.default_rng(SEED), np.arange(1, 101)
    centres = np.array([up[::-1], up, np.roll(up[::-1], 50)])[:, rng.permutation(100)]
    full = pf.simulate.mallows(assessors, 100, 3, consensus=centres, weights=[1, 2, 1], seed=SEED)
    return pf.simulate.top_k(full, rng.poisson(20, assessors).clip(1, 97))


def spread(n_items, sd=1.0):
    return np.random.default_rng(1).normal(0, sd, n_items)

"""How the benchmarks, the calibration and the reproduction put their tables into the manual.

A page has a pair of comments for each table, `<!-- table NAME -->` and `<!-- end -->`, and what
stands between them is replaced.
"""

import multiprocessing
import os
import platform
import re
import sys
import time
import traceback
from concurrent.futures import ProcessPoolExecutor
from contextlib import suppress
from importlib.metadata import version
from pathlib import Path

import psutil
from llvmlite.binding import get_host_cpu_features

LIBRARIES = ("NumPy", "SciPy", "Numba", "pandas")
VECTOR_FEATURES = {"avx512f": "AVX-512", "avx2": "AVX2", "sve": "SVE", "neon": "Neon"}


class Skipped(Exception):
    """A table needs a peer or a data set that is not here."""


def line(*cells):
    return f"| {' | '.join(map(str, cells))} |"


def heading(*names, labels=1):
    """The first `labels` columns hold words, and the others numbers."""
    return line(*names) + "\n" + line(*["---"] * labels, *["--:"] * (len(names) - labels))


def widest_vectors():
    present = get_host_cpu_features()
    return next((name for flag, name in VECTOR_FEATURES.items() if present.get(flag)), "no AVX2")


def machine():
    import preflearn

    processor = platform.processor() or platform.machine()
    with suppress(OSError, TypeError):
        processor = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())[1]
    memory = psutil.virtual_memory().total / 2**30
    libraries = ", ".join(f"{name} {version(name)}" for name in LIBRARIES)
    return (
        f"Measured on {os.cpu_count()} cores of {processor} with {widest_vectors()} and "
        f"{memory:.0f} GB, under {platform.system()}, with Python {platform.python_version()}, "
        f"{libraries} and preflearn {preflearn.__version__}."
    )


def add_options(parser, names):
    parser.add_argument("--page", type=Path, help="a page of the manual to write the tables into")
    parser.add_argument("--only", nargs="+", choices=list(names), help="make only these tables")


def _place(text, name):
    """Where a table stands in a page."""
    found = re.search(rf"<!-- table {name} -->((?:(?!<!--).)*)<!-- end -->", text, re.DOTALL)
    if found is None:
        sys.exit(f"The page has no <!-- table {name} --> followed by <!-- end -->.")
    return slice(*found.span(1))


def write(page, name, table):
    """A table from another machine than the one that the page names says so itself."""
    text = page.read_text("utf-8")
    if name != "machine" and machine() not in text[_place(text, "machine")]:
        table += f"\n\n{machine()}"
    place, draft = _place(text, name), page.with_name(f".{page.name}.{os.getpid()}")
    draft.write_text(f"{text[: place.start]}\n\n{table}\n\n{text[place.stop :]}", "utf-8")
    draft.replace(page)


def prepare(page, names, *, whole):
    """Refuse a wrong page before any work. Only a whole run speaks for the page's machine."""
    if page is None:
        return
    if not page.is_file():
        sys.exit(f"There is no page {page}.")
    for name in ("machine", *names):
        _place(page.read_text("utf-8"), name)
    if whole:
        write(page, "machine", machine())


def publish(tables, options, *, whole=True):
    """Make each table, from a function that yields its lines, and write it once it is done.

    One that fails or is skipped stays on the page as it was. Returns the names that failed.
    """
    names, failed = options.only or list(tables), []
    prepare(options.page, names, whole=whole and not options.only)
    for name in names:
        print(f"\n## {name}\n", flush=True)
        start, lines = time.perf_counter(), []
        try:
            for each in tables[name]():
                print(each, flush=True)
                lines.append(each)
            if options.page:
                write(options.page, name, "\n".join(lines))
        except Skipped as reason:
            print(f"Skipped: {reason}")
        except Exception:
            traceback.print_exc()
            failed.append(name)
        print(f"\n{name} took {time.perf_counter() - start:.0f} s", flush=True)
    return failed


def finish(failed):
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)


def pool(warm_up=None):
    """A process for each core, to spread repeats over. Each keeps BLAS to one thread."""
    os.environ.update(OPENBLAS_NUM_THREADS="1", OMP_NUM_THREADS="1", MKL_NUM_THREADS="1")
    return ProcessPoolExecutor(None, multiprocessing.get_context("spawn"), warm_up)

"""Run every benchmark, each table in a process of its own.

python benchmarks/run.py [--page docs/benchmarks.md] [--only TABLE ...] [--quick]
"""

import subprocess
import sys
import time
from importlib import import_module

import manual
from measuring import parse

SCRIPTS = [
    *("every_model", "commands", "mallows", "groups", "scores", "logit", "factorization"),
    *("reading", "logs", "updates", "change", "questions", "partition", "grading"),
    *("recommending", "leaderboards", "studies"),
]
HOMES = {table: script for script in map(import_module, SCRIPTS) for table in script.TABLES}


def main():
    options, seconds, failed = parse(HOMES), {}, []
    names = options.only or list(HOMES)
    manual.prepare(options.page, names, whole=not options.only)
    flags = ["--page", options.page] if options.page else ["--quick"] * options.quick
    print(manual.machine(), flush=True)
    for name in names:
        start = time.perf_counter()
        if subprocess.call([sys.executable, HOMES[name].__file__, "--only", name, *flags]):
            failed.append(name)
        seconds[name] = time.perf_counter() - start
    print("\n" + manual.heading("Table", "Seconds"))
    for name, took in (seconds | {"In all": sum(seconds.values())}).items():
        print(manual.line(name, f"{took:.0f}"))
    manual.finish(failed)


if __name__ == "__main__":
    main()

"""The time and peak memory of each command, and the wait on a first run."""

import sys
import tempfile
from itertools import islice

import every_model
from manual import heading, line
from measuring import DATA, PREFLEARN, main, process, shown, sized, warm_process

IMPORTS = "import numba, pandas, scipy.optimize"
MILLION, LEAGUE, COURSE = sized((10**6, 100_000, 10_000), (100, 300, 30))
FILES = {
    "small.csv": "--assessors 12 --items 20 --alpha 10",
    "large.csv": f"--assessors {MILLION} --items 20",
    "top.csv": "--assessors 1000 --items 10 --top-k 4",
    "pairs.csv": "--assessors 60 --items 15 --pairs 25",
    "battles.csv": f"bradley-terry --assessors {LEAGUE} --items {sized(200, 10)}",
    "week.csv": f"bradley-terry --assessors {LEAGUE // 100} --items {sized(200, 10)}",
    "clicks.csv": f"clicks --assessors {LEAGUE // 2} --items {sized(5000, 50)}",
    "class.csv": "plackett-luce --assessors 40 --items 40 --subset 6 --spread 5",
    "course.csv": f"plackett-luce --assessors {COURSE} --items {COURSE} --subset 6 --spread 5",
}
GRADES = "--grades A=5,B=20,C=50,D=25"
COMMANDS = [
    "--help",
    "fit small.csv --out small.fit",
    "fit large.csv --out large.fit",
    "report small.fit",
    "report large.fit",
    "resume large.fit --min-ess 800 --out more.fit",
    "recommend pairs.csv",
    "recommend clicks.csv --top 10 --out lists.csv",
    f"grade class.csv {GRADES}",
    f"grade course.csv {GRADES}",
    "compare week.csv",
    "fit battles.csv --out league.fit",
    "update league.fit week.csv --out more.fit",
    "suggest league.fit --top 5",
    f"simulate {FILES['large.csv']}",
]
FIRST_RUNS = ["fit small.csv", "fit top.csv --unranked below", "fit pairs.csv"]
FIRST_RUNS += ["fit small.csv --out small.fit --report small.html", f"grade class.csv {GRADES}"]
BEACHES = DATA / "pairwise" / "beach_preferences.csv"


def simulate_for(commands, folder):
    for name, options in FILES.items():
        if any(name in command.split() for command in commands):
            process([*PREFLEARN, "simulate", *options.split(), "--seed=1", "--out", name], folder)


def commands():
    yield heading("Command", "Time", "Peak memory")
    with tempfile.TemporaryDirectory() as folder:
        simulate_for(COMMANDS, folder)
        imports = warm_process([sys.executable, "-c", IMPORTS], folder, runs=3)
        yield line(f"Python's `{IMPORTS}`", *imports.cells())
        for command in COMMANDS:
            runs = 3 if command.startswith("fit small") else 1
            yield line(
                f"`{command}`", *warm_process(PREFLEARN + command.split(), folder, runs).cells()
            )


def first_runs():
    yield heading("Command", "First run", "Times the imports", "Second run")
    with tempfile.TemporaryDirectory() as folder:
        simulate_for(FIRST_RUNS, folder)
        imports = warm_process([sys.executable, "-c", IMPORTS], folder, runs=5).seconds
        for name, command in islice(first_commands(folder), sized(None, 1)):
            with tempfile.TemporaryDirectory() as cache:
                first, second = (process(command, folder, cache) for _ in range(2))
            ratio = f"{first.seconds / imports:.1f}×"
            yield line(name, shown(first.seconds, first), ratio, shown(second.seconds, second))


def first_commands(folder):
    """The defaults, and then each named model on its small data, with what the table calls them."""
    for command in FIRST_RUNS:
        yield f"`{command}`", PREFLEARN + command.split()
    if BEACHES.exists():
        yield "`recommend` on the beaches", [*PREFLEARN, "recommend", BEACHES]
    for flags, kind, simulator, small, _ in every_model.JOBS:
        command, _ = every_model.prepared(flags, simulator(*small), folder)
        yield f"`--model {flags}`, {kind.lower()}", command


TABLES = {"commands": commands, "first-runs": first_runs}

if __name__ == "__main__":
    main(TABLES)

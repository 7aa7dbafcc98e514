"""The time and peak memory of each command, warm, on a small and a large simulated file.

Usage: python benchmarks/commands.py [WORD], where WORD picks the commands that have it.
"""

import subprocess
import sys
import tempfile

from measuring import PREFLEARN, process

IMPORTS = [sys.executable, "-c", "import numba, pandas, scipy.optimize"]
FILES = {
    "small.csv": "--assessors 12 --items 20 --alpha 10",
    "large.csv": "--assessors 1000000 --items 20",
    "pairs.csv": "--assessors 60 --items 15 --pairs 25",
    "battles.csv": "bradley-terry --assessors 100000 --items 200",
    "clicks.csv": "clicks --assessors 50000 --items 5000",
    "class.csv": "plackett-luce --assessors 40 --items 40 --subset 6 --spread 5",
    "course.csv": "plackett-luce --assessors 10000 --items 10000 --subset 6 --spread 5",
}
GRADES = "--grades A=5,B=20,C=50,D=25"
COMMANDS = [
    "--version",
    "--help",
    "demo",
    "fit small.csv --out small.fit",
    "fit large.csv --out large.fit",
    "fit battles.csv",
    "report small.fit",
    "report large.fit",
    "resume small.fit --min-ess 800 --out more.fit",
    "resume large.fit --min-ess 800 --out more.fit",
    "recommend pairs.csv",
    "recommend clicks.csv --top 10 --out lists.csv",
    f"grade class.csv {GRADES}",
    f"grade course.csv {GRADES}",
    "compare pairs.csv",
    "compare battles.csv",
    f"simulate {FILES['small.csv']}",
    f"simulate {FILES['large.csv']}",
]


def measure(command: list[str], folder: str) -> tuple[float, float]:
    """Seconds and megabytes, at the best of a few runs. The first fills the kernel cache."""
    runs: list[tuple[float, float]] = []
    while len(runs) < 2 or (len(runs) < 5 and runs[-1][0] < 2):
        runs.append(process(command, folder))
    return min(runs)


def main() -> None:
    word = sys.argv[1] if len(sys.argv) > 1 else ""
    commands = [command for command in COMMANDS if word in command]
    with tempfile.TemporaryDirectory() as folder:
        for name, options in FILES.items():
            if any(name.split(".")[0] + "." in command for command in commands):
                simulate = [*PREFLEARN, "simulate", *options.split(), "--seed", "1", "--out", name]
                subprocess.run(simulate, cwd=folder, check=True)
        baseline, _ = measure(IMPORTS, folder)
        print(f"Importing numba, pandas and scipy.optimize takes {baseline:.2f} s.\n")
        print("| Command | Seconds | Times the imports | Peak MB |\n|---|--:|--:|--:|")
        for command in commands:
            seconds, size = measure([*PREFLEARN, *command.split()], folder)
            print(
                f"| `{command}` | {seconds:.2f} | {seconds / baseline:.1f} | {size:.0f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()

"""Run every benchmark in turn, and print the tables of docs/benchmarks.md.

python benchmarks/run.py
"""

import os
import platform
import subprocess
import sys
from pathlib import Path

SCRIPTS = [
    *("every_model", "mallows", "scores", "factorization", "groups"),
    *("change", "questions", "reading", "logs", "commands", "partition"),
]

if __name__ == "__main__":
    print(f"{platform.platform()}, {os.cpu_count()} cores, Python {platform.python_version()}")
    failed = []
    for name in SCRIPTS:
        print(f"\n## {name}", flush=True)
        if subprocess.call([sys.executable, Path(__file__).with_name(f"{name}.py")]):
            failed.append(name)
    sys.exit(f"Failed: {', '.join(failed)}" if failed else 0)

"""Run the experiments of both papers, and write their figures and the table of findings.

python examples/reproduce.py FOLDER [--out build/reproduction] [--scale 1] [--only NAME ...]
"""

import argparse
import sys
import time
from importlib import import_module
from pathlib import Path

from study import Study

EXPERIMENTS = (
    "liu_complete",
    "liu_top_k",
    "liu_pairs",
    "liu_priors",
    "liu_clicks",
    "liu_clusters",
    "crispino",
)
FILES = ("potato_visual.csv", "potato_true_ranking.csv")


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help=f"holds {' and '.join(FILES)}")
    parser.add_argument("--out", type=Path, default=Path("build/reproduction"))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of repeats")
    parser.add_argument("--only", nargs="+", choices=EXPERIMENTS, default=EXPERIMENTS)
    options = parser.parse_args()
    for name in FILES:
        if not (options.folder / name).is_file():
            parser.error(f"{options.folder} has no {name}.")
    study = Study(options.folder, options.out, options.scale)
    for name in options.only:
        start = time.process_time()
        import_module(name).run(study)
        (study.out / "findings.md").write_text(study.table(), encoding="utf-8")
        print(f"{name}: {time.process_time() - start:.0f} s of CPU", file=sys.stderr)
    print(study.table())


if __name__ == "__main__":
    main()

"""Run the experiments of both papers, and write their figures and tables of findings.

python examples/reproduce.py FOLDER [--page docs/reproduction.md] [--only NAME ...]
"""

import argparse
import shutil
import sys
from functools import partial
from importlib import import_module
from pathlib import Path

from study import Study

sys.path.append(str(Path(__file__).resolve().parents[1] / "benchmarks"))
import manual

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
# The figures that stand on the page.
PICTURES = {"liu_complete": "liu-01-02.png", "crispino": "crispino-01-bernoulli.png"}


def findings(name, options):
    with manual.pool() as pool:
        study = Study(options.folder, options.out, options.scale, pool.map)
        import_module(name).run(study)
    (study.out / f"{name}.md").write_text(study.table() + "\n", encoding="utf-8")
    if options.page and name in PICTURES:
        shutil.copyfile(study.out / PICTURES[name], options.page.with_name(PICTURES[name]))
    yield study.table()


def main():
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("folder", type=Path, help=f"holds {' and '.join(FILES)}")
    parser.add_argument("--out", type=Path, default=Path("build/reproduction"))
    parser.add_argument("--scale", type=float, default=1, help="multiplies the number of repeats")
    manual.add_options(parser, EXPERIMENTS)
    options = parser.parse_args()
    for name in FILES:
        if not (options.folder / name).is_file():
            parser.error(f"{options.folder} has no {name}.")
    tables = {name: partial(findings, name, options) for name in EXPERIMENTS}
    manual.finish(manual.publish(tables, options))


if __name__ == "__main__":
    main()

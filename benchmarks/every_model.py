"""Every model through Python and through the shell, on small and large data from a fresh seed.

python benchmarks/every_model.py [models] [updates]
"""

import secrets
import tempfile
from pathlib import Path

import numpy as np
from measuring import PREFLEARN, heading, process, row, run_parts, section_5, shown, timed

import preflearn as pf
from preflearn import simulate as draw

SEED = secrets.randbelow(10**6)


def groups(people, items):
    centres = [np.arange(1, items + 1), np.arange(items, 0, -1)]
    return draw.mallows(people, items, consensus=centres, seed=SEED)


def seeded(simulator, **options):
    return lambda *sizes: simulator(*sizes, seed=SEED, **options)


def by_people(simulator):
    return lambda people, items: simulator(items, people, seed=SEED)


def top_lists(people, items):
    return draw.top_k(draw.mallows(people, items, seed=SEED), 4)


def rankings(people, items):
    return draw.mallows(people, items, seed=SEED)


# The model, its flags, a simulator of (assessors, items), and a small and a large size.
JOBS = [
    (pf.Mallows(), "mallows", rankings, (12, 20), (1_000_000, 20)),
    (pf.Mallows(), "mallows --unranked below", top_lists, (12, 20), (30_000, 10)),
    (pf.Mallows(clusters=2), "mallows --clusters 2", groups, (100, 6), (5000, 10)),
    (pf.BradleyTerry(), "bradley-terry", by_people(draw.bradley_terry), (200, 10), (10**6, 500)),
    (pf.PlackettLuce(), "plackett-luce", by_people(draw.plackett_luce), (12, 20), (10**6, 10)),
    (pf.PlackettLuce(clusters=2), "plackett-luce --clusters 2", groups, (100, 6), (5000, 10)),
    (pf.Thurstone(), "thurstone", by_people(draw.thurstone), (30, 5), (1000, 10)),
    (
        pf.MallowsBradleyTerry(),
        "mallows-bradley-terry",
        by_people(draw.mallows_bradley_terry),
        (30, 5),
        (20_000, 12),
    ),
    (
        pf.HierarchicalBradleyTerry(),
        "hierarchical-bradley-terry",
        by_people(draw.hierarchical_bradley_terry),
        (20, 8),
        (300, 20),
    ),
    (pf.Borda(), "borda", rankings, (12, 20), (1_000_000, 20)),
    (pf.Kemeny(), "kemeny", rankings, (12, 20), (100, 60)),
    (
        pf.MatrixFactorization(),
        "matrix-factorization",
        seeded(draw.ratings),
        (100, 50),
        (10_000, 2000),
    ),
]


def models():
    print(f"\nSeed {SEED}. The shell's time and memory include starting and reading the file.")
    heading("`--model`", "Assessors × items", "Python", "Shell", "Peak MB")
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder) / "data.csv"
        for model, flags, simulator, *sizes in JOBS:
            for people, items in sizes:
                data = simulator(people, items)
                table = data.to_table()
                if isinstance(data, pf.Rankings):
                    table = table.astype("Int32").add_prefix("item ")
                table.to_csv(file, index=False)
                # A model's first use loads libraries, and its first command may compile.
                runs = range(2 if (people, items) == sizes[0] else 1)
                seconds, fit = [timed(model.fit, data) for _ in runs][-1]
                name = "recommend" if isinstance(data, pf.Ratings) else "fit"
                command = [*PREFLEARN, name, file, "--model", *flags.split()]
                shell = min(process(command) for _ in runs)
                size = f"{people:,} × {items:,}"
                row(flags, size, shown(seconds, fit), shown(shell[0]), f"{shell[1]:,.0f}")


def updates():
    """`update` with the last 1% of the rows, against fitting all of them."""
    jobs = {
        "Mallows, top 4 of 10": (pf.Mallows(), top_lists(30_000, 10)),
        "Mallows, 3 clusters, top 4 of 10": (
            pf.Mallows(clusters=3),
            draw.top_k(groups(5000, 10), 4),
        ),
        "Mallows, section 5 of Liu et al.": (pf.Mallows(clusters=3), section_5()),
        "Plackett-Luce, 3 clusters": (pf.PlackettLuce(clusters=3), section_5()),
    }
    heading("Model", "Fit", "Update", "Ratio")
    for name, (model, data) in jobs.items():
        new = np.arange(len(data)) >= 0.99 * len(data)
        _, earlier = timed(model.fit, data.take(~new))
        whole, later = timed(model.fit, data), timed(earlier.update, data.take(new))
        row(name, shown(*whole), shown(*later), f"{whole[0] / later[0]:.1f}×")


if __name__ == "__main__":
    run_parts({"models": models, "updates": updates})

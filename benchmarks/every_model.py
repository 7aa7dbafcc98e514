"""Every model through Python and through the shell, on small and large data from a fresh seed."""

import inspect
import tempfile
from pathlib import Path

import numpy as np
from manual import heading, line
from measuring import PREFLEARN, SEED, SEED_LINE, best_of, main, shown, sized, timed, warm_process

import preflearn as pf
from preflearn import simulate as draw
from preflearn.cli.modelling import MODELS, Modelling

PERIODS = 20
# An unlucky seed must not hold up the run.
MAX_SECONDS = sized(20, 2)


def rankings(people, items):
    return draw.mallows(people, items, seed=SEED)


def top_lists(people, items):
    return draw.top_k(rankings(people, items), 4)


def pairs(people, items):
    return draw.pairs(rankings(people, items), items, seed=SEED)


def slips(people, items):
    return draw.pairs(rankings(people, items), 2 * items, theta=0.1, seed=SEED)


def groups(people, items):
    centres = [np.arange(1, items + 1), np.arange(items, 0, -1)]
    return draw.mallows(people, items, consensus=centres, seed=SEED)


def one_sorter(answers, items):
    one = draw.mallows(1, items, seed=SEED)
    return draw.pairs(one, answers, theta=0.05, seed=SEED)


def seasons(games, items):
    return draw.dynamic_bradley_terry(items, PERIODS, games // PERIODS, step=0.1, seed=SEED)[0]


def waves(people, items):
    return draw.dynamic_mallows(people // PERIODS, items, PERIODS, alpha=4, seed=SEED)[0]


def peer_marks(people, _):
    return draw.peer_marks(people, seed=SEED)


def scored(name):
    return lambda people, items: getattr(draw, name)(items, people, seed=SEED)


def seeded(name):
    return lambda people, items: getattr(draw, name)(people, items, seed=SEED)


# The flags, the kind of data, a simulator of (assessors, items), and a small and a large size.
JOBS = [
    ("majorities", "Rankings", rankings, (12, 20), (10**6, 20)),
    ("averages", "Ratings", seeded("ratings"), (100, 50), (10_000, 2000)),
    ("marks", "Peer marks", peer_marks, (30, 30), (10_000, 10_000)),
    ("mallows", "Rankings", rankings, (12, 20), (10**6, 20)),
    ("mallows", "Top 4", top_lists, (12, 20), (30_000, 10)),
    ("mallows", "Pairs", pairs, (20, 10), (500, 15)),
    ("mallows --mistakes bernoulli", "Noisy pairs", slips, (20, 10), (200, 15)),
    ("mallows --mistakes logistic", "Noisy pairs", slips, (20, 10), (200, 15)),
    ("mallows --clusters 2", "Rankings", groups, (100, 6), (5000, 10)),
    ("bradley-terry", "Comparisons", scored("bradley_terry"), (200, 10), (10**6, 500)),
    ("plackett-luce", "Rankings", scored("plackett_luce"), (12, 20), (10**6, 10)),
    ("plackett-luce --clusters 2", "Rankings", groups, (100, 6), (5000, 10)),
    ("plackett-luce --clusters nonparametric", "Rankings", groups, (100, 6), (300, 10)),
    ("thurstone", "Rankings", scored("thurstone"), (30, 5), (1000, 10)),
    ("mallows-bradley-terry", "Rankings", scored("mallows_bradley_terry"), (30, 5), (20_000, 12)),
    (
        "hierarchical-bradley-terry",
        "Pairs",
        scored("hierarchical_bradley_terry"),
        (20, 8),
        (300, 20),
    ),
    ("mixed-logit", "Best-worst", scored("best_worst"), (20, 8), (300, 20)),
    ("dynamic-bradley-terry", "Comparisons", seasons, (400, 6), (20_000, 40)),
    ("dynamic-plackett-luce", "Rankings", waves, (100, 6), (4000, 10)),
    ("dynamic-mallows", "Rankings", waves, (100, 6), (4000, 10)),
    ("latent-class-logit", "Best-worst", scored("best_worst"), (40, 8), (1000, 20)),
    ("noisy-sort", "Comparisons", one_sorter, (30, 10), (2000, 200)),
    ("borda", "Rankings", rankings, (12, 20), (10**6, 20)),
    ("kemeny", "Rankings", rankings, (12, 20), (100, 60)),
    ("recommender", "Clicks", seeded("clicks"), (100, 50), (10_000, 2000)),
    ("item-to-item", "Clicks", seeded("clicks"), (100, 50), (10_000, 2000)),
    ("matrix-factorization", "Ratings", seeded("ratings"), (100, 50), (10_000, 2000)),
    ("matrix-factorization", "Clicks", seeded("clicks"), (100, 50), (10_000, 2000)),
]


def model_of(flags):
    name, *rest = flags.split()
    given = {flag[2:]: value for flag, value in zip(rest[::2], rest[1::2], strict=True)}
    return getattr(pf, MODELS[name])(**Modelling(**given).options())


def save(data, file):
    table = data.to_table()
    if isinstance(data, pf.Rankings):
        table = table[list(data.items)].astype("Int32").add_prefix("item ")
        if data.time is not None:
            table["time"] = np.asarray(data.time)
    table.to_csv(file, index=False)


def prepared(flags, data, folder):
    """The command that fits these data, whose file it writes, and the time limit for Python."""
    model, file = model_of(flags), Path(folder, "data.csv")
    save(data, file)
    has_lists = isinstance(model, pf.MatrixFactorization | pf.ItemToItem | pf.Recommender)
    verb = "recommend" if has_lists else "fit"
    command, limit = [*PREFLEARN, verb, file, "--model", *flags.split()], {}
    if isinstance(data, pf.Rankings) and data.unranked:
        command += ["--unranked", data.unranked]
    if "max_seconds" in inspect.signature(model.fit).parameters:
        command, limit = [*command, f"--max-seconds={MAX_SECONDS}"], {"max_seconds": MAX_SECONDS}
    return command, limit


def measure(flags, data, clock, folder):
    command, limit = prepared(flags, data, folder)
    in_python = clock(model_of(flags).fit, data, **limit)
    return shown(*in_python), *warm_process(command, folder).cells()


def models():
    yield SEED_LINE
    yield heading("`--model`", "Data", "Size", "Python", "Shell", "Peak memory", labels=2)
    with tempfile.TemporaryDirectory() as folder:
        for flags, kind, simulator, small, large in JOBS:
            # The small fit loads the libraries, so the large one needs only one run.
            for size, clock in sized([(small, best_of), (large, timed)], [(small, timed)]):
                cells = measure(flags, simulator(*size), clock, folder)
                yield line(f"`{flags}`", kind, "{:,} × {:,}".format(*size), *cells)


TABLES = {"models": models}

if __name__ == "__main__":
    main(TABLES)

"""`preflearn.read` beside `pandas.read_csv` and coding the labels, on the same simulated files."""

import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
from manual import heading, line
from measuring import main, sized

import preflearn as pf

ROWS, REPEATS = sized((1_000_000, 3), (20_000, 1))
WIDTHS = sized((300, 2000, 20_000), (300,))
LABELS = {"id", "winner", "loser", "model_a", "model_b", "assessor", "userId", "movieId"}
LABELS |= {"grader", "submission", "first", "second", "third", "fourth", "fifth"}


def files(n: int) -> Iterator[tuple[str, pd.DataFrame, dict]]:
    """Each file's name, its table, and the options that reading it needs."""
    rng = np.random.default_rng(0)
    ranks = pd.DataFrame(rng.random((n, 10)).argsort(axis=1) + 1, columns=list("ABCDEFGHIJ"))
    yield "Ranks of 10 items", ranks, {}
    top = ranks.astype("Int8").where(ranks.le(rng.integers(1, 11, n), axis=0))
    yield "Ranks, top-k", top, {"unranked": "below"}
    yield "Ranks with an id", ranks.rename_axis("id").reset_index(), {}
    for items in WIDTHS:
        rows = max(10 * n // items, 2)
        wide = pd.DataFrame(rng.random((rows, items)).argsort(axis=1) + 1).add_prefix("item ")
        yield f"Ranks, wide: {rows:,} rows of {items:,} items", wide, {}
    fruit = ["apple", "banana", "cherry", "date", "fig", "grape", "kiwi", "lemon", "mango", "peach"]
    for name, items in (("5 letters", list("ABCDE")), ("10 words", fruit)):
        orders = np.array(items, dtype=object)[rng.random((n, len(items))).argsort(axis=1)]
        lists = pd.DataFrame({"ranking": map(">".join, orders)})
        yield f"Lists such as A>B>C, of {name}", lists, {}
    places = pd.DataFrame(orders[:, :5], columns=["first", "second", "third", "fourth", "fifth"])
    yield "Items by place", places, {"unranked": "below"}

    models = np.array([f"model-{number}-chat" for number in range(200)])
    a = rng.integers(200, size=n)
    b = (a + rng.integers(1, 200, n)) % 200
    yield "Comparisons: winner, loser", pd.DataFrame({"winner": models[a], "loser": models[b]}), {}
    outcome = rng.choice(["model_a", "model_b", "tie", "tie (bothbad)"], n)
    battles = {"model_a": models[a], "model_b": models[b], "winner": outcome}
    yield "Comparisons: sides and outcome", pd.DataFrame(battles), {}
    tasks = [f"{number:032x}" for number in rng.integers(2**62, size=n).tolist()]
    yield "Comparisons: the same, with a text id", pd.DataFrame(battles | {"task": tasks}), {}
    judged = {"assessor": rng.integers(20_000, size=n), "winner": a, "loser": b}
    yield "Comparisons: numbered, by assessor", pd.DataFrame(judged), {}

    users, movies = np.divmod(np.sort(rng.choice(10_000 * 10_000, n, replace=False)), 10_000)
    ratings = {"userId": users, "movieId": movies, "rating": rng.integers(1, 11, n) / 2}
    ratings["timestamp"] = rng.integers(10**9, 2 * 10**9, n)
    yield "Ratings", pd.DataFrame(ratings), {}

    grader, place = np.divmod(np.arange(n), 5)
    graded = {"grader": grader, "submission": (grader + place**2) % (n // 5), "rank": place + 1}
    yield "Long rows of ranks", pd.DataFrame(graded), {"unranked": "unseen"}


def coded_by_pandas(path):
    """The least that any model needs: numbers parsed, lists split, and labels as integers."""
    table = pd.read_csv(path)
    for name in LABELS.intersection(table):
        pd.factorize(table[name])
    if "ranking" in table:
        lists = table["ranking"].astype(pd.ArrowDtype(pa.string())).str.split(">")
        pd.factorize(lists.list.flatten())


def cpu_seconds(call, *arguments, **options):
    """On all threads together, so that the number of cores does not count."""
    start = time.process_time()
    call(*arguments, **options)
    return time.process_time() - start


def reading():
    yield heading("File", "pandas, ms", "`pf.read`, ms", "Ratio", "Ratio at a quarter of the rows")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "data.csv")

        def both(table, options):
            table.to_csv(path, index=False)
            times = [
                (cpu_seconds(coded_by_pandas, path), cpu_seconds(pf.read, path, **options))
                for _ in range(REPEATS)
            ]
            return 1000 * np.min(times, axis=0)

        for name, table, options in files(ROWS):
            theirs, ours = both(table, options)
            theirs_fewer, ours_fewer = both(table[: len(table) // 4], options)
            ratios = (f"{ours / theirs:.2f}", f"{ours_fewer / theirs_fewer:.2f}")
            yield line(name, f"{theirs:,.0f}", f"{ours:,.0f}", *ratios)


TABLES = {"reading": reading}

if __name__ == "__main__":
    main(TABLES)

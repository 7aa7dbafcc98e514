import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.data.overlap import first_repeated


def votes(n_rows, n_items, seed, n_judges=0, **columns):
    random = np.random.default_rng(seed)
    chances = 0.7 ** np.arange(n_items)
    pairs = [random.choice(n_items, 2, False, chances / chances.sum()) for _ in range(n_rows)]
    table = pd.DataFrame(pairs, columns=["winner", "loser"]).assign(**columns)
    return table.assign(assessor=random.integers(n_judges, size=n_rows)) if n_judges else table


def repeats(new, old):
    return first_repeated(pf.Comparisons(new), [pf.Comparisons(old)]) == 0


@pytest.mark.parametrize(("n_rows", "n_items", "n_judges"), [(30, 3, 0), (12, 8, 0), (8, 4, 20)])
def test_copies_and_cumulative_exports_are_repeats(n_rows, n_items, n_judges):
    for seed in range(10):
        old = votes(n_rows, n_items, seed, n_judges)
        more = votes(n_rows, n_items, seed + 100, n_judges)
        assert repeats(old.sample(frac=1, random_state=seed).astype(str), old)
        assert repeats(pd.concat([old, more]), old)
        assert repeats(pd.concat([more, old]), old)
        assert repeats(more, pd.concat([old, more]))


def test_a_handful_of_rows_is_found_at_the_head_of_a_longer_file():
    both = pd.DataFrame({"winner": list("ABCAD"), "loser": list("BCABB")})
    assert repeats(both, both[:4])


def test_a_rolling_window_and_a_corrected_copy_are_repeats():
    table = votes(90, 6, 1, n_judges=40)
    assert repeats(table[30:], table[:60])
    assert repeats(table.drop(index=45).sort_values("winner"), table)


def test_times_find_a_batch_in_a_reordered_export():
    old = votes(40, 3, 1, time="2026-03-01 10:00:30")
    both = pd.concat([old, votes(40, 3, 2, time="2026-03-08 10:00")]).sort_values("winner")
    assert repeats(both.assign(time=both["time"].str[:16]), old)


@pytest.mark.parametrize("n_judges", [0, 3, 50])
@pytest.mark.parametrize("is_sorted", [False, True])
def test_honest_batches_are_hardly_ever_repeats(n_judges, is_sorted):
    sizes = [(3, 60), (10, 10), (20, 200), (200, 20), (100, 130), (60, 1)]
    refused = 0
    for seed, (n_items, (n_old, n_new)) in enumerate(
        (n_items, size) for n_items in (3, 4, 10) for size in sizes * 3
    ):
        old = votes(n_old, n_items, seed, n_judges)
        new = votes(n_new, n_items, seed + 1000, n_judges)
        if is_sorted:
            old, new = (table.sort_values(list(table)) for table in (old, new))
        refused += repeats(new, old)
    assert refused == 0


@pytest.mark.parametrize(
    ("column", "before", "after"),
    [("time", "2026-03-01", "2026-03-08"), ("week", 1, 2), ("assessor", "ann", "bo")],
)
def test_the_same_answers_at_another_time_or_from_others_are_new(column, before, after):
    assert not repeats(votes(9, 4, 1, **{column: after}), votes(9, 4, 1, **{column: before}))


def test_counts_are_part_of_a_row():
    table = pd.DataFrame({"winner": list("ABCDEFGH"), "loser": "Z", "count": 2})
    assert not repeats(table.assign(count=range(3, 11)), table)
    assert repeats(pd.concat([table, table]).drop(columns="count"), table)


def test_a_panel_that_mostly_keeps_its_mind_is_new():
    lists = {f"p{i}": list("ABC" if i % 3 else "BAC") for i in range(30)}
    later = lists | {f"p{i}": list("CBA") for i in range(0, 30, 4)}
    old, new = map(pf.Rankings.from_orderings, (lists, later))
    assert first_repeated(new, [old]) is None
    assert first_repeated(pf.Rankings(old.to_table().iloc[::-1, ::-1]), [new, old]) == 1


def test_ratings_and_the_lists_of_a_factorization_are_recognised():
    table = {"assessor": list("uuv"), "item": list("ABA"), "rating": [5, 3, 4]}
    assert first_repeated(pf.Ratings(table), [pf.Ratings(table)]) == 0
    assert first_repeated(pf.Ratings(table | {"rating": [1, 2, 2]}), [pf.Ratings(table)]) is None
    lists = pf.Rankings.from_orderings({"u": ["A", "B"], "v": ["C"]}, unranked="below")
    assert first_repeated(lists, pf.MatrixFactorization(1).fit(lists, seed=1).data.parts) == 0

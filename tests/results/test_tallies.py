import numpy as np
import pandas as pd

import preflearn as pf
from preflearn.results.tallies import pooled_tallies, tallies


def test_tallies_count_what_was_said():
    ranked = pf.Rankings.from_orderings([["A", "B"], [{"A", "C"}]], None, "below", counts=[3, 1])
    np.testing.assert_allclose(tallies(ranked), [[4, 4, 1.125], [3, 0, 2], [1, 1, 1.5]])
    games = pd.DataFrame(
        {"winner": ["A", "A"], "loser": "B", "tie": [False, True], "count": [2, 5]}
    )
    np.testing.assert_array_equal(tallies(pf.Comparisons(games)), [[2, 0, 5], [0, 2, 5]])


def test_batches_share_one_table_of_tallies(tmp_path):
    rows = [[1, 2, 3], [2, 1, 3], [3, 1, 2]]
    batches = [pf.Rankings(rows[:2]), pf.Rankings(rows[2:])]
    assert pooled_tallies(batches).equals(tallies(pf.Rankings(rows)))
    pf.Borda().fit(batches).report(tmp_path / "a.html")
    assert (tmp_path / "a.html").read_text().count("Times ranked") == 1

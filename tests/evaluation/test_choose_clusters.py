import _thread
import json
import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest

import preflearn as pf
from preflearn.cli import main
from preflearn.evaluation import cluster_choice, clusters
from preflearn.inference import Settings, run_chains

CENTRES = [[1, 2, 3, 4, 5, 6], [6, 5, 4, 3, 2, 1], [3, 2, 1, 6, 5, 4]]
QUICK = {"seed": 1, "min_ess": 100, "chains": 2}


@pytest.fixture(scope="module")
def three():
    data = pf.simulate.mallows(300, 6, 6, consensus=CENTRES, weights=[1, 2, 1], seed=1)
    return pf.simulate.top_k(data, 4)


@pytest.fixture(scope="module")
def choice(three):
    return pf.choose_clusters(three, max_clusters=4, **QUICK)


def test_three_groups_are_found(choice):
    assert choice.clusters == choice.best.n_clusters == 3
    assert list(choice.fits) == [1, 2, 3, 4]
    assert choice.table["converged"].all()
    assert choice.table["within_distance"].iloc[:3].is_monotonic_decreasing
    assert choice.table.loc[2, "difference"] < -4 * choice.table.loc[2, "se"]
    assert "3 clusters recommended" in repr(choice)


def test_one_group_of_complete_rankings_is_left_whole():
    found = pf.choose_clusters(pf.simulate.mallows(200, 5, 3, seed=2), max_clusters=3, **QUICK)
    assert found.clusters == 1
    assert (found.table["se"] < 4).all()


def test_a_cluster_on_an_outlier_earns_nothing():
    logs = np.zeros((400, 1))
    logs[0] = 10
    fit = SimpleNamespace(converged=True, posterior=None)
    fit.pointwise_log_likelihood = lambda: (logs, np.ones(1))
    assert clusters._pointwise_scores(fit)[0] == pytest.approx(np.log(400 / 399), abs=1e-6)


@pytest.mark.parametrize("workers", [None, 2])
def test_threads_change_nothing(three, choice, workers):
    with ThreadPoolExecutor(2) as pool:
        again = pf.choose_clusters(
            three, max_clusters=3, threads=1, executor=workers and pool, **QUICK
        )
    pd.testing.assert_series_equal(
        again.table["score"], choice.table["score"].iloc[:3], check_exact=True
    )


def test_the_best_is_an_ordinary_fit(three, choice, tmp_path):
    alone = pf.Mallows(clusters=3).fit(three, **QUICK)
    assert np.array_equal(alone.draws["weights"], choice.best.draws["weights"])
    assert choice.best.resume(min_ess=150).converged
    choice.report(tmp_path / "report.html")
    assert "3 clusters recommended" in (tmp_path / "report.html").read_text()
    assert len(choice.plot().axes[0].get_xticks()) == 4


@pytest.mark.parametrize(
    ("scores", "duplicates", "empty", "expected"),
    [
        ([0, 500, 800, 930, 970, 1000], [], 0, 4),
        ([0, 950, 1000, 1001, 999, 998], [], 0, 3),
        ([0, 3, 2, 1, 0, -1], [], 0, 1),
        ([0, 500, 600, 1000, 1000, 1000], [4, 5, 6], 0, 3),
        ([0, 100, 200, 300, 400, 1000], [], 0, 6),
        ([0, 700, 987, 995, 990, 1000], [], 0, 4),
        ([0, 700, 987, 995, 990, 1000], [], [0, 0, 0, 1, 2, 3], 3),
        ([0, 700, 950, 995, 990, 1000], [], [0, 0, 0, 1, 2, 3], 4),
    ],
)
def test_the_rule(scores, duplicates, empty, expected):
    table = pd.DataFrame({"score": scores, "se": 5.0, "empty": empty}, range(1, 7))
    table["difference"], table["gain"] = table["score"] - max(scores), table["score"] / max(scores)
    table["duplicates"] = table.index.isin(duplicates).astype(int)
    assert cluster_choice._recommendation(table, 6)[0] == expected


@pytest.mark.usefixtures("clock")
def test_counts_that_run_out_of_time_are_marked(three):
    found = pf.choose_clusters(three, max_clusters=3, max_seconds=0, seed=1)
    assert not found.table["converged"].any()
    assert "Time ran out for 2, 3 clusters" in repr(found)


@pytest.fixture
def fitted(clock, monkeypatch):
    """The counts that get a turn. Each takes a minute on the test's clock."""
    counts = []

    def costly(posterior, run, **options):
        counts.append(posterior.model.clusters)
        run = run_chains(posterior, run, **options)
        clock.now += 60
        return run

    monkeypatch.setattr(clusters, "run_chains", costly)
    return counts


def test_max_seconds_is_for_all_the_counts_together(three, fitted):
    found = pf.choose_clusters(three, threads=1, **QUICK | {"max_clusters": 5, "max_seconds": 150})
    assert fitted == [1, 2, 3]
    assert "Time ran out for 3, 4, 5 clusters" in repr(found)


def test_without_a_score_for_one_cluster_no_count_is_recommended(three, fitted):
    found = pf.choose_clusters(three, max_clusters=3, max_seconds=5, threads=1, seed=1)
    assert fitted == [1]
    assert "time ran out before any count" in found.verdict
    assert not found.overview().facts["converged"]
    assert "Time ran out for 1, 2, 3 clusters" in found.summary()


def test_counts_stop_at_the_number_of_assessors():
    data = pf.Rankings.from_orderings([list("ABC"), list("CBA")])
    assert list(pf.choose_clusters(data, **QUICK).fits) == [1, 2]


def test_an_interruption_keeps_the_finished_counts(three, monkeypatch):
    first_try = clusters._Counts.first_try

    def interrupting(counts, count):
        if count == 3:
            threading.Timer(0.05, _thread.interrupt_main).start()
            counts = replace(counts, settings=Settings(1, min_ess=1e5))
        return first_try(counts, count)

    monkeypatch.setattr(clusters._Counts, "first_try", interrupting)
    with pytest.raises(pf.NotConverged) as stopped:
        pf.choose_clusters(three, threads=1, **QUICK)
    assert list(stopped.value.fit.fits) == [1, 2]
    assert stopped.value.fit.overview().facts["converged"] is False


@pytest.mark.parametrize(
    ("options", "message"),
    [({"model": pf.Borda()}, "Clusters need"), ({"max_clusters": 0}, "max_clusters")],
)
def test_bad_options_are_refused(three, options, message):
    with pytest.raises(ValueError, match=message):
        pf.choose_clusters(three, **options)


def test_the_command_line_prints_the_groups(three, tmp_path, capsys):
    three.to_table().add_prefix("item ").to_csv(tmp_path / "lists.csv", index=False)
    flags = "--unranked below --clusters auto --seed 1 --min-ess 50 --chains 2 --json"
    assert main(["fit", str(tmp_path / "lists.csv"), *flags.split()]) == 0
    printed = json.loads(capsys.readouterr().out)
    assert printed["recommended_clusters"] == len(printed["clusters"]) == 3

"""Chains, folds and cluster counts in other processes: a pool, and a Dask cluster on loopback."""

import json
import multiprocessing
import os
import pickle
import signal
import time
from concurrent.futures import Executor, Future, ProcessPoolExecutor

import numpy as np
import pandas as pd
import pytest
from distributed import Client, LocalCluster

import preflearn as pf
from preflearn.cli import main
from preflearn.inference import dispatch, executors

QUICK = {"seed": 1, "chains": 2, "min_ess": 50}


def rankings(n_items=5):
    return pf.simulate.mallows(40, n_items, 4, seed=1)


def two_groups():
    return pf.simulate.mallows(60, 4, 6, consensus=[[1, 2, 3, 4], [4, 3, 2, 1]], seed=1)


def pairs():
    return pf.simulate.hierarchical_bradley_terry(5, 20, 8, seed=1)


def dated_pairs():
    table = pairs().to_table()
    return pf.Comparisons(table.assign(time=table.index % 3))


CASES = {
    "dynamic mallows": (
        pf.DynamicMallows(),
        lambda: pf.Rankings(rankings().to_table(), time=np.arange(40) % 3),
    ),
    "dynamic bradley-terry": (pf.DynamicBradleyTerry(), dated_pairs),
    "mallows": (pf.Mallows(), rankings),
    "mallows, top-k": (pf.Mallows(), lambda: pf.simulate.top_k(rankings(), 2)),
    "mallows, mistakes": (pf.Mallows(mistakes="bernoulli"), pairs),
    "mallows, mixture": (pf.Mallows(clusters=2), two_groups),
    "bradley-terry": (pf.BradleyTerry(), pairs),
    "plackett-luce": (pf.PlackettLuce(), rankings),
    "plackett-luce, mixture": (pf.PlackettLuce(2), two_groups),
    "plackett-luce, nonparametric": (pf.PlackettLuce("nonparametric"), two_groups),
    "thurstone": (pf.Thurstone(), rankings),
    "mallows-bradley-terry": (pf.MallowsBradleyTerry(), rankings),
    "hierarchical": (pf.HierarchicalBradleyTerry(), pairs),
    "noisy sort": (pf.NoisySort(), pairs),
}


@pytest.fixture(scope="module")
def client(tmp_path_factory):
    with (
        LocalCluster(
            n_workers=2,
            threads_per_worker=1,
            host="127.0.0.1",
            protocol="tcp://",
            # The scheduler serves its health checks even without a dashboard.
            dashboard_address="127.0.0.1:0",
            scheduler_kwargs={"dashboard": False},
            local_directory=str(tmp_path_factory.mktemp("dask")),
        ) as cluster,
        Client(cluster, set_as_default=False) as client,
    ):
        yield client
        while executors._clients:
            executors._clients.popitem()[1].close()


def new_pool():
    return ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))


@pytest.fixture(scope="module")
def pool():
    with new_pool() as pool:
        yield pool


class Watched(Executor):
    """Passes tasks on, records their sizes, and calls `before` with each task's number."""

    def __init__(self, executor, before=lambda number: None):
        self.executor, self.before, self.sizes = executor, before, []

    def submit(self, *task):
        self.before(len(self.sizes))
        self.sizes.append(len(pickle.dumps(task)))
        return self.executor.submit(*task)


class Inline(Executor):
    def submit(self, function, *arguments):
        future = Future()
        future.set_result(function(*arguments))
        return future


def assert_same_draws(fit, other):
    assert fit.draws.keys() == other.draws.keys()
    for name in fit.draws:
        np.testing.assert_array_equal(fit.draws[name], other.draws[name])


@pytest.mark.parametrize("case", CASES)
def test_every_model_gives_the_draws_that_it_does_on_threads(case, client, pool):
    model, data = CASES[case][0], CASES[case][1]()
    here = model.fit(data, **QUICK)
    for executor in (client.get_executor(), pool):
        assert_same_draws(model.fit(data, executor=executor, **QUICK), here)


def test_folds_and_cluster_counts_spread(client):
    data, options = two_groups(), {"seed": 1, "min_ess": 50}
    for call in (
        lambda **where: pf.compare(data, [pf.Mallows()], folds=2, **options, **where).table,
        lambda **where: pf.choose_clusters(data, max_clusters=2, **options, **where).table,
    ):
        pd.testing.assert_frame_equal(call(executor=client), call())


@pytest.fixture
def short_tasks(monkeypatch):
    """A chain's warm-up and its draws then never share a task, however small the data."""
    monkeypatch.setattr(dispatch, "_SLICES_PER_REMOTE_TASK", 1)


@pytest.mark.usefixtures("short_tasks")
def test_a_killed_dask_worker_loses_nothing(client):
    data, killed = rankings(), []

    def kill_a_busy_worker(number):
        # The chains have come back from their first tasks, and others are out.
        if number == 6:
            processes = client.run(os.getpid)
            busy = [address for address, tasks in client.processing().items() if tasks]
            killed.append(processes[(busy or list(processes))[0]])
            os.kill(killed[0], signal.SIGKILL)

    options = {"seed": 1, "min_ess": 3000}
    executor = Watched(client.get_executor(), kill_a_busy_worker)
    fit = pf.Mallows().fit(data, executor=executor, **options)
    assert killed
    assert_same_draws(fit, pf.Mallows().fit(data, **options))
    client.wait_for_workers(2, timeout=60)
    assert killed[0] not in client.run(os.getpid).values()


@pytest.mark.usefixtures("short_tasks")
def test_a_broken_pool_keeps_the_work():
    data = rankings()
    with new_pool() as pool:
        process = pool.submit(os.getpid).result()
        executor = Watched(pool, lambda number: number == 2 and os.kill(process, signal.SIGKILL))
        with pytest.raises(pf.NotConverged, match=r"workers failed \(BrokenProcessPool") as error:
            pf.Mallows().fit(data, executor=executor, **QUICK)
    assert any(chain.state for chain in error.value.fit.run.chains)
    assert_same_draws(error.value.fit.resume(), pf.Mallows().fit(data, **QUICK))


class Deserted(Executor):
    """Stands for a Dask cluster whose only worker dies after some tasks."""

    def __init__(self, tasks):
        self.tasks, self._client = tasks, self

    def nthreads(self):
        return {"worker": 1} if self.tasks > 0 else {}

    def submit(self, *task):
        self.tasks -= 1
        return Inline().submit(*task) if self.tasks > 0 else Future()


@pytest.mark.usefixtures("short_tasks")
@pytest.mark.parametrize(
    ("tasks", "max_seconds", "cause"),
    [(3, 600, "lost its last worker"), (0, 0.5, "has no workers")],
)
def test_a_cluster_without_workers_is_named_as_the_cause(monkeypatch, tasks, max_seconds, cause):
    monkeypatch.setattr(executors, "_SILENT_SECONDS", 0)
    monkeypatch.setattr(executors, "_RESTART_SECONDS", 0)
    here = pf.Mallows().fit(rankings(), **QUICK)
    with pytest.raises(pf.NotConverged, match=cause) as error:
        pf.Mallows().fit(rankings(), executor=Deserted(tasks), max_seconds=max_seconds, **QUICK)
    assert_same_draws(error.value.fit.resume(max_seconds=600), here)


def test_a_fit_outlives_its_executor():
    data = rankings()
    with new_pool() as pool:
        fit = pf.Mallows().fit(data, executor=pool, **QUICK)
    assert_same_draws(pickle.loads(pickle.dumps(fit)), fit)
    assert_same_draws(fit.resume(min_ess=500), pf.Mallows().fit(data, **QUICK).resume(min_ess=500))


@pytest.mark.usefixtures("short_tasks")
def test_large_data_travel_once_a_chain_and_again_to_a_worker_that_lacks_them():
    data, options = pf.simulate.mallows(20_000, 8, 1, seed=1), QUICK
    # The Cayley distance has no table, so its sampler holds the rankings themselves.
    model = pf.Mallows("cayley")
    here = model.fit(data, **options)
    for forget, least, most in ((None, 2, 2), (3, 3, 4)):
        executor = Watched(
            Inline(), lambda n, forget=forget: n == forget and executors._held.clear()
        )
        assert_same_draws(model.fit(data, executor=executor, **options), here)
        large = sum(size > data.entries.nbytes for size in executor.sizes)
        assert least <= large <= most
        assert large < len(executor.sizes)


def test_a_worker_s_compiling_is_not_counted(monkeypatch):
    compiled = [0.0]
    original = executors._shared

    def slowly(*arguments):
        if not compiled[0]:
            time.sleep(1.5)
            compiled[0] = 1.5
        return original(*arguments)

    pf.Mallows().fit(rankings(), **QUICK)
    monkeypatch.setattr(executors, "_shared", slowly)
    monkeypatch.setattr("preflearn.compiled.compile_seconds", lambda: compiled[0])
    assert pf.Mallows().fit(rankings(), executor=Inline(), max_seconds=1.4, **QUICK).converged


def test_a_task_s_own_error_comes_back_as_it_is(pool):
    courier = executors.Courier(pool, [[1, 2], [1]])
    with pytest.raises(pf.DataError, match="Row 2 has another length"):
        courier.result(courier.submit(pf.Rankings))


def test_the_shell_takes_a_scheduler(client, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "log").mkdir()
    for seed in (1, 2):
        pf.simulate.bradley_terry(4, 200, seed=seed).to_table().to_parquet(f"log/{seed}.parquet")

    def tasks():
        return client.run_on_scheduler(lambda dask_scheduler: dask_scheduler.n_tasks)

    for line in (
        "fit log --seed 1 --out a.fit",
        "fit log --mle",
        "resume a.fit --min-ess 3000 --out b.fit",
        "update a.fit log --again --out b.fit",
        "compare log --seed 1 --folds 2 --model bradley-terry",
    ):
        results = []
        for where in ("", f"--scheduler {client.scheduler.address}"):
            before = tasks()
            assert main(f"{line} --json {where}".split()) == 0
            assert (tasks() > before) == bool(where)
            results.append(json.loads(capsys.readouterr().out))
        assert results[0] == results[1]


def test_what_is_no_executor_is_refused():
    with pytest.raises(ValueError, match="executor must be"):
        pf.Mallows().fit(rankings(), executor=4)
    with pytest.raises(ValueError, match="address is like"):
        pf.Mallows().fit(rankings(), executor="cluster")

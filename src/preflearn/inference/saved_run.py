"""A run inside a saved fit.

The settings, the aligned draws and their diagnostics give every answer, and are read by all later
releases. The chains are the sampler's own business: they serve only while its version stays.
"""

from typing import Any

import numpy as np

from preflearn.arrays import Array
from preflearn.inference.chain import Chain
from preflearn.inference.convergence import Convergence
from preflearn.inference.run import Run
from preflearn.inference.sampler import Draws
from preflearn.inference.settings import Settings
from preflearn.inference.states import as_plain

_SETTINGS = ("seed", "chains", "min_ess", "max_seconds", "threads")


def run_state(run: Run) -> dict[str, Any]:
    return {
        "settings": {name: getattr(run.settings, name) for name in _SETTINGS},
        "draws": run.draws,
        "convergence": None if run.convergence is None else run.convergence.saved_state(),
        "provisional": run.provisional,
        "stopped": run.stopped,
        "sampler": run.state_version,
        "thin": run.thin,
        "length": run.length,
        "chains": [_chain_state(run, number) for number in range(len(run.chains))],
    }


def restored_run(state: dict[str, Any]) -> Run:
    draws = state["draws"]
    convergence = state["convergence"]
    return Run(
        Settings(**state["settings"]),
        [_restored_chain(saved, draws, number) for number, saved in enumerate(state["chains"])],
        state["thin"],
        state["length"],
        state_version=state["sampler"],
        loaded=True,
        draws=draws,
        convergence=None if convergence is None else Convergence(**convergence),
        provisional=state["provisional"],
        stopped=state["stopped"],
    )


def _chain_state(run: Run, number: int) -> dict[str, Any]:
    """Of a chain's own draws, only what the aligned draws do not begin with is saved."""
    chain = run.chains[number]
    rest: dict[str, tuple[int, Array]] = {}
    for name, own in (chain.draws() if len(chain) else {}).items():
        aligned = run.draws[name][number] if name in run.draws else own[:0]
        same = aligned.dtype == own.dtype and np.array_equal(aligned, own[: len(aligned)])
        shared = len(aligned) if same else 0
        rest[name] = shared, own[shared:]
    return {
        "stream": chain.stream,
        "state": as_plain(chain.state),
        "warm": chain.warm,
        "skipped": chain.skipped,
        "draws": rest,
    }


def _restored_chain(saved: dict[str, Any], aligned: Draws, number: int) -> Chain:
    own: Draws = {}
    for name, (shared, rest) in saved["draws"].items():
        start = aligned[name][number] if shared else rest[:0]
        own[name] = np.concatenate([start, rest]) if len(rest) else start
    blocks = [own] if own else []
    return Chain(saved["stream"], saved["state"], saved["warm"], blocks, saved["skipped"])

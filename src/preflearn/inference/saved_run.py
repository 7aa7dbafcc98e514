"""A run inside a saved fit.

The settings and the aligned draws give every answer, and are read by all later releases. The
chains are the sampler's own business: they are used only while they still suit it.
"""

from typing import Any

import numpy as np

from preflearn.arrays import Array
from preflearn.inference.chain import Chain
from preflearn.inference.runner import Run, Settings
from preflearn.inference.sampler import Draws, Sampler, State

_SETTINGS = ("seed", "chains", "min_ess", "max_seconds", "threads")


def run_state(run: Run) -> dict[str, Any]:
    return {
        "settings": {name: getattr(run.settings, name) for name in _SETTINGS},
        "draws": run.draws,
        "stopped": run.stopped,
        "thin": run.thin,
        "length": run.length,
        "chains": [_chain_state(run, number) for number in range(len(run.chains))],
    }


def _chain_state(run: Run, number: int) -> dict[str, Any]:
    """Of a chain's own draws, only what the aligned draws do not begin with is saved."""
    chain = run.chains[number]
    rest: dict[str, tuple[int, Array]] = {}
    for name, own in (chain.draws() if len(chain) else {}).items():
        aligned = run.draws[name][number] if name in run.draws else own[:0]
        same = aligned.dtype == own.dtype and np.array_equal(aligned, own[: len(aligned)])
        shared = len(aligned) if same else 0
        rest[name] = shared, own[shared:]
    fields = {name: getattr(chain, name) for name in ("stream", "state", "warm", "skipped")}
    return fields | {"draws": rest}


def restored_run(state: dict[str, Any], sampler: Sampler) -> Run:
    draws = state["draws"]
    chains = []
    for number, saved in enumerate(state["chains"]):
        own: Draws = {}
        for name, (shared, rest) in saved["draws"].items():
            start = draws[name][number] if shared else rest[:0]
            own[name] = np.concatenate([start, rest]) if len(rest) else start
        blocks = [own] if own else []
        chains.append(
            Chain(saved["stream"], saved["state"], saved["warm"], blocks, saved["skipped"])
        )
    run = Run(Settings(**state["settings"]), chains, state["thin"], state["length"], loaded=True)
    run.draws, run.stopped = draws, state["stopped"]
    run.judge(sampler)
    return run


def resumable(run: Run, sampler: Sampler, settings: Settings) -> Run:
    """A run that goes on from this one, or starts afresh if the sampler has changed since."""
    started = [chain for chain in run.chains if chain.state is not None]
    if run.loaded and started:
        fresh = _layout(sampler.start(started[0].stream.copy()))
        if any(not fresh.items() <= _layout(chain.state or {}).items() for chain in started):
            return Run.new(settings)
    return run.continued(settings)


def _layout(state: State) -> dict[str, Any]:
    return {name: (array.shape, array.dtype) for name, array in state.items()}

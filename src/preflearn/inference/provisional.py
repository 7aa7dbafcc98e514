"""Draws for chains that were stopped before they had any, so that an unconverged fit can answer."""

from itertools import cycle, islice
from typing import Any

import numpy as np

from preflearn.deadline import Deadline
from preflearn.inference.chain import Chain
from preflearn.inference.sampler import Draws, Sampler
from preflearn.inference.states import copied

FEWEST_DRAWS = 8
_SECONDS = 0.15


def provisional_draws(sampler: Sampler[Any], chains: list[Chain]) -> Draws:
    """`FEWEST_DRAWS` for each chain, from copies. Where steps are slow, some draws are repeats."""
    # The time is up already, so these get a moment of their own.
    with Deadline(_SECONDS, nested=False).applied() as deadline:
        states: list[Any] = []
        found: list[list[Draws]] = []
        # Chains that are further along come first, in case there is no time for the rest.
        for chain in sorted(chains, key=lambda each: (not each.warm, each.state is None)):
            if found and deadline.passed:
                break
            states.append(_place_to_draw(sampler, chain))
            found.append([sampler.advance(states[-1], 1, 1)])
        for state, draws in list(zip(states, found, strict=True)) * (FEWEST_DRAWS - 1):
            if deadline.passed:
                break
            draws.append(sampler.advance(state, 1, 1))
    filled = [_repeated(draws, FEWEST_DRAWS) for draws in _repeated(found, len(chains))]
    return {
        name: np.array([[draw[name][0] for draw in draws] for draws in filled])
        for name in found[0][0]
    }


def _place_to_draw(sampler: Sampler[Any], chain: Chain) -> Any:
    if chain.state is None:
        return sampler.cut_short(sampler.start(chain.stream.copy()))
    return sampler.cut_short(copied(chain.state))


def _repeated(values: list[Any], length: int) -> list[Any]:
    return list(islice(cycle(values), length))

"""One chain, advanced in slices whose sizes never depend on the clock."""

from dataclasses import dataclass, field, replace

import numpy as np

from preflearn.arrays import Array
from preflearn.inference.sampler import Draws, Sampler, State

SLICE_SECONDS = 0.1


@dataclass
class Chain:
    """A sampler's state and the draws that it has given.

    Attributes:
        stream: The random stream that the chain starts from.
        state: None until the chain has started.
        blocks: Draws after warm-up, in order.
        skipped: Steps already taken toward the next draw; negative to delay it.
    """

    stream: Array
    state: State | None = None
    warm: bool = False
    blocks: list[Draws] = field(default_factory=list)
    skipped: int = 0

    def __len__(self) -> int:
        return sum(len(next(iter(block.values()))) for block in self.blocks)

    def copy(self) -> "Chain":
        """A chain that can go on without changing this one."""
        state = self.state and {name: array.copy() for name, array in self.state.items()}
        return replace(self, state=state, blocks=list(self.blocks))

    def draws(self) -> Draws:
        """The draws so far, joined."""
        if len(self.blocks) > 1:
            names = self.blocks[0]
            self.blocks = [{n: np.concatenate([block[n] for block in self.blocks]) for n in names}]
        return self.blocks[0]

    def keep(self, first: int, stride: int) -> None:
        """Drop the draws before `first`, and thin the rest back from the newest."""
        first += (len(self) - 1 - first) % stride
        self.blocks = [{name: array[first::stride].copy() for name, array in self.draws().items()}]


def work(sampler: Sampler, chain: Chain, thin: int, wanted: int, slices: int) -> Chain:
    """Do up to `slices` slices toward `wanted` more draws, on a chain that holds none."""
    for _ in range(slices):
        if chain.state is None:
            chain.state = sampler.start(chain.stream.copy())
        most = max(1, int(SLICE_SECONDS / sampler.seconds_per_step(chain.state)))
        if not chain.warm:
            chain.warm = sampler.warm_up(chain.state)
        elif (missing := wanted - len(chain)) <= 0:
            break
        elif thin - chain.skipped > most:
            sampler.advance(chain.state, 1, most)
            chain.skipped += most
        else:
            count = 1 if chain.skipped else min(missing, most // thin)
            chain.blocks.append(sampler.advance(chain.state, count, thin - chain.skipped))
            chain.skipped = 0
    return chain

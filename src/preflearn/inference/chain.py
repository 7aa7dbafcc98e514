"""One chain, advanced in slices whose sizes never depend on the clock."""

from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np

from preflearn.arrays import Array
from preflearn.deadline import Deadline
from preflearn.inference.sampler import Draws, Sampler
from preflearn.inference.states import copied

SLICE_SECONDS = 0.1


@dataclass
class Chain:
    """A sampler's state and the draws that it has given.

    Work is done on copies, so a chain in a run can be saved at any moment, and work that was cut
    short can be dropped.

    Attributes:
        stream: The random stream that the chain starts from.
        state: None until the chain has started.
        blocks: Draws after warm-up, in order.
        skipped: Steps already taken toward the next draw; negative to delay it.
    """

    stream: Array
    state: Any = None
    warm: bool = False
    blocks: list[Draws] = field(default_factory=list)
    skipped: int = 0

    def __len__(self) -> int:
        return sum(len(next(iter(block.values()))) for block in self.blocks)

    def copy(self) -> "Chain":
        """A chain that can go on without changing this one."""
        return replace(self, state=copied(self.state), blocks=list(self.blocks))

    def draws(self) -> Draws:
        """The draws so far, joined."""
        if len(self.blocks) > 1:
            names = self.blocks[0]
            joined = {name: np.concatenate([each[name] for each in self.blocks]) for name in names}
            self.blocks = [joined]
        return self.blocks[0]

    def keep(self, first: int, stride: int) -> None:
        """Drop the draws before `first`, and thin the rest back from the newest."""
        first += (len(self) - 1 - first) % stride
        self.blocks = [{name: array[first::stride].copy() for name, array in self.draws().items()}]


class Task(NamedTuple):
    """Up to `slices` slices toward `wanted` more draws, on a chain whose own were left behind."""

    chain: Chain
    thin: int
    wanted: int
    slices: int
    deadline: Deadline


def work(sampler: Sampler[Any], task: Task) -> Chain:
    """The chain after the task, with only its new draws. An executor may run a task twice."""
    chain = task.chain.copy()
    with task.deadline.applied():
        for _ in range(task.slices):
            finished = chain.warm and len(chain) >= task.wanted
            if finished or task.deadline.passed:
                break
            _do_slice(sampler, chain, task)
    # After an overrun the sampler may have cut a step short, and the draws would differ by it.
    return task.chain if task.deadline.overrun else chain


def _do_slice(sampler: Sampler[Any], chain: Chain, task: Task) -> None:
    if chain.state is None:
        chain.state = sampler.start(chain.stream.copy())
    most_steps = max(1, int(SLICE_SECONDS / sampler.seconds_per_step(chain.state)))
    steps_to_draw = task.thin - chain.skipped
    if not chain.warm:
        chain.warm = sampler.warm_up(chain.state)
    elif steps_to_draw > most_steps:
        sampler.advance(chain.state, 1, most_steps)
        chain.skipped += most_steps
    else:
        missing = task.wanted - len(chain)
        count = 1 if chain.skipped else min(missing, most_steps // task.thin)
        chain.blocks.append(sampler.advance(chain.state, count, steps_to_draw))
        chain.skipped = 0

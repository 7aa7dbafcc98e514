"""Demons (Creutz, 1983): a way to accept swaps in own rankings that needs few random numbers.

A person's demon is a store of distance, drawn by the law that distance has at the present rate. It
pays for her next few swaps, takes in what they save, and refuses what it cannot pay. That keeps the
posterior as Metropolis does.
"""

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.compiled.random import fill_noise

_FULL = np.iinfo(np.int16).max
# With a mean this far above `_FULL`, all demons are as likely. A larger one would overflow.
_LARGEST_MEAN = 2.0**22


@helper
def draw_demons(stream: Array, rate: float, noise: Array, demons: Array) -> None:
    fill_noise(stream, noise, len(demons), False)
    mean = np.float32(min(1 / rate, _LARGEST_MEAN))
    for j in range(len(demons)):
        # The remainder of a geometric number has the same law, cut off at `_FULL`.
        demons[j] = np.int32(noise[j] * mean) & _FULL


@helper
def can_pay(demon: np.int16, cost: np.int16) -> bool:
    """A demon that would pass `_FULL` wraps round below 0, so it refuses that swap too."""
    return bool(np.int16(demon - cost) >= 0)


@helper
def stored(demons: Array) -> int:
    """What they have in all. Its fall is what the rankings' distance has gained."""
    total = 0
    for j in range(len(demons)):
        total += demons[j]
    return total

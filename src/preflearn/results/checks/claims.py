"""What a model says about people's answers, in the form in which a check can test it."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np

from preflearn.arrays import Array


class Crowd(ABC):
    """New people, as a fitted model imagines them.

    Attributes:
        can_rank: Whether the model says how they rank, and not only how they compare two items.
        halves_ties: Whether its chance of a win includes half the chance of a tie.
    """

    can_rank: bool = True
    halves_ties: bool = False

    @abstractmethod
    def tastes(self, random: np.random.Generator, people: int) -> Array:
        """People by items: what each person's answers rest on. Higher is better."""

    def merits(self, random: np.random.Generator, people: int) -> Array:
        """People by items: values by which each person ranks on one occasion."""
        return self.tastes(random, people)

    @abstractmethod
    def win_chances(self, gaps: Array, first: Array) -> Array:
        """The chance that an item wins a comparison, given its lead in the person's tastes.

        `first` is 1 where it is at home or shown first, -1 where its rival is, and otherwise 0.
        """


class Claims(NamedTuple):
    """What there is to check besides the order.

    Attributes:
        crowd: None if the result does not say how people answer.
        has_model: False for an order that assumes nothing about the people.
        all_wins: For an order made from majorities, the table that it was made from: the weight
            with which each item (rows) was preferred to each other.
        obstacle: Why the order cannot be held against all the answers together, if so.
    """

    crowd: Crowd | None = None
    has_model: bool = True
    all_wins: Array | None = None
    obstacle: str = ""

"""A class in which students mark each other's work."""

from typing import Literal, get_args

import numpy as np
import pandas as pd

from preflearn.data import Ratings
from preflearn.errors import check_choice, check_positive, check_whole
from preflearn.limits import MAX_ITEMS
from preflearn.models.scores.marks.scale import Scale
from preflearn.simulate.arguments import seeded

Habit = Literal["full", "same", "random"]
# A lazy grader's one mark is at least this far up the scale.
_LOWEST_SAME = 0.6


def peer_marks(
    students: int,
    each: int = 4,
    *,
    mean: float = 70,
    sd: float = 12,
    bias: float = 6,
    noise: float = 6,
    noise_spread: float = 0,
    lazy: float = 0,
    habit: Habit = "full",
    too_high: float = 0,
    scale: tuple[float, float] = (0, 100),
    seed: int | None = None,
) -> Ratings:
    """Whole marks by each student for `each` others. The covariate `deserved` has the truth.

    Args:
        mean, sd: Of the marks that the submissions deserve.
        bias, noise: The sd of the graders' biases, and the median sd of their errors.
        noise_spread: The sd of the log of a grader's noise.
        lazy, habit: The share who do not look, and whether they give "full" marks, the "same"
            mark to all, or marks at "random".
        too_high: What the average grader adds.

    Example:
        >>> peer_marks(30, 3, seed=1)
        <90 ratings of 30 items by 30 assessors>
    """
    check_whole("students", students, least=2, most=MAX_ITEMS)
    check_whole("each", each, most=students - 1)
    check_choice("habit", habit, get_args(Habit))
    spreads = {"sd": sd, "bias": bias, "noise": noise, "noise_spread": noise_spread, "lazy": lazy}
    for name, value in spreads.items():
        check_positive(name, value, or_zero=True)
    ends = Scale.given(scale)
    random = seeded(seed)
    deserved = np.clip(random.normal(mean, sd, students), *ends)
    graders = np.repeat(np.arange(students), each)
    steps = 1 + random.choice(students - 1, each, replace=False)
    submissions = (graders + np.tile(steps, students)) % students

    biases = random.normal(too_high, bias, students)
    noises = noise * random.lognormal(0, noise_spread, students)
    careful = random.normal(deserved[submissions] + biases[graders], noises[graders])
    by_habit = {
        "full": np.full(len(graders), ends.top),
        "same": ends.bottom + ends.length * random.uniform(_LOWEST_SAME, 1, students)[graders],
        "random": random.uniform(*ends, len(graders)),
    }
    is_lazy = random.random(students) < lazy
    marks = np.where(is_lazy[graders], by_habit[habit], careful)
    names = pd.Index([f"student {number + 1}" for number in range(students)])
    columns = {
        "assessor": names[graders],
        "item": names[submissions],
        "rating": np.clip(marks.round(), *ends),
        "deserved": deserved[submissions],
    }
    return Ratings(columns, names)

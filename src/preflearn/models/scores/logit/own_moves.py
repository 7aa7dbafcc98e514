"""Moving each person's utilities, given the population.

It is a Hamiltonian move that each person accepts or not by herself, so its steps need not shrink as
people are added. The prior, narrowed by the panel's typical information, is a normal distribution
whose flow is an exact rotation; only the rest of the likelihood kicks (Shahbaba et al., 2014).
"""

import math
from dataclasses import dataclass

import numpy as np

from preflearn.arrays import Array
from preflearn.deadline import give_up_if_late, out_of_time
from preflearn.inference.hmc import StepTuning, jittered_course, new_tuning, tuned
from preflearn.models.scores.logit.panels import Panel, Standing
from preflearn.models.scores.logit.prior import Population

# In radians. A quarter turn would give an independent draw of a normal posterior.
_DURATION = 1.8
_FIRST_ANGLE = 0.5
_LONGEST_ANGLE = 1.2
_MOST_LEAPS = 16
_TUNING_MOVES = 20
# Steps towards the mode, for each posterior sd that one unit of utility may hold.
_CLIMBS_PER_SD = 3
_MOST_CLIMBS = 1000
# The weight of the latest step in a running average of the warm-up.
FORGETTING = 0.1


@dataclass
class OwnTuning:
    """For one panel: the angle of a leap, and what a typical member's answers tell of each item."""

    angle: StepTuning
    information: Array

    def learn(self, panel: Panel, standing: Standing, acceptance: float) -> None:
        self.angle = tuned(self.angle, acceptance)
        information = np.minimum(_information(standing), panel.most_information)
        self.information += FORGETTING * (information - self.information)


def first_standing(
    random: np.random.Generator, panel: Panel, population: Population
) -> tuple[Standing, OwnTuning]:
    """A start near each person's mode, which moves would be slow to find after many answers.

    Each step maximizes a quadratic that lies below her log posterior.
    """
    bound = panel.most_information
    covariance = population.covariance.narrowed(bound).in_single_precision()
    centres = population.centres(panel.covariates)
    offset = np.zeros_like(centres)
    for _ in range(min(int(_CLIMBS_PER_SD * bound.max() ** 0.5), _MOST_CLIMBS)):
        if out_of_time():
            break
        gradient = panel.standing(centres + offset, exact=False).gradient
        offset = covariance.times(gradient + bound[:, None] * offset)
    standing = panel.standing(centres + offset + covariance.draw(random, len(panel)))
    # The noise is too narrow, and the gradients too small, by as much as the bound is too large.
    information = np.minimum(np.sqrt(_information(standing) * bound), bound)
    return standing, OwnTuning(new_tuning(_FIRST_ANGLE, longest=_LONGEST_ANGLE), information)


def _information(standing: Standing) -> Array:
    """At a draw from the posterior, a gradient's square is on average the curvature."""
    return np.asarray((standing.gradient**2).mean(axis=1), dtype=np.float32)


class OwnMove:
    """The move of one panel under one draw of the population."""

    def __init__(self, panel: Panel, population: Population, tuning: OwnTuning) -> None:
        self._panel = panel
        self._tuning = tuning
        self._centres = population.centres(panel.covariates)
        self._information = tuning.information[:, None].copy()
        self._metric = population.covariance.narrowed(tuning.information).in_single_precision()

    def __call__(self, random: np.random.Generator, start: Standing, *, tune: bool) -> Standing:
        angles = self._tuning.angle
        step = angles.trial if tune else angles.settled
        angle, leaps = jittered_course(step, _DURATION, _MOST_LEAPS, *random.random(2).tolist())
        cosine = math.cos(angle)
        sine = math.sin(angle)
        # With this for a half step, a constant force is followed exactly.
        half_kick = math.tan(angle / 2)

        offset = start.own - self._centres
        velocity = self._metric.draw(random, len(self._panel))
        gain = -self._potential(start, offset)
        gain -= self._kick(start, offset, velocity, half_kick)
        for left in reversed(range(leaps)):
            turned = cosine * offset + sine * velocity
            velocity *= cosine
            velocity -= sine * offset
            offset = turned
            end = self._panel.standing(self._centres + offset, exact=not left)
            gain -= self._kick(end, offset, velocity, half_kick * (2 if left else 1))
            if out_of_time():
                return start
        gain += self._potential(end, offset)

        accepted = gain > -random.standard_exponential(len(gain))
        after = Standing(
            *(np.where(accepted, new, old) for new, old in zip(end, start, strict=True))
        )
        if tune:
            self._tuning.learn(self._panel, after, float(np.exp(np.minimum(gain, 0)).mean()))
        return after

    def _potential(self, standing: Standing, offset: Array) -> Array:
        """Each person's log-likelihood, without the normal part that the rotation follows."""
        return np.asarray(standing.values + self._information[:, 0] @ (offset * offset) / 2)

    def _kick(self, standing: Standing, offset: Array, velocity: Array, size: float) -> Array:
        """Change the velocity in place, and return the kinetic energy that each person gains."""
        force = self._information * offset
        force += standing.gradient
        half_push = self._metric.times(force)
        half_push *= size / 2
        velocity += half_push
        energy: Array = size * np.einsum("kp,kp->p", force, velocity)
        velocity += half_push
        return energy


def drawn_utilities(
    random: np.random.Generator, panel: Panel, populations: list[Population], n_draws: int
) -> Array:
    """Standard utilities (draw, item, person). A chain is run through the populations in turn."""
    standing, tuning = first_standing(random, panel, populations[0])
    for _ in range(_TUNING_MOVES):
        standing = OwnMove(panel, populations[0], tuning)(random, standing, tune=True)
        give_up_if_late()
    draws = np.empty((n_draws, *standing.own.shape), dtype=np.float32)
    moves_each = math.ceil(n_draws / len(populations))
    for first, population in zip(range(0, n_draws, moves_each), populations, strict=False):
        move = OwnMove(panel, population, tuning)
        # The first move only catches up with the new population.
        standing = move(random, standing, tune=False)
        for draw in range(first, min(first + moves_each, n_draws)):
            standing = move(random, standing, tune=False)
            draws[draw] = standing.own
        give_up_if_late()
    return draws

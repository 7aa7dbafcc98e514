"""A Dirichlet-process mixture, which has a posterior on the number of groups."""

from typing import Any

import numpy as np

from preflearn.arrays import Array
from preflearn.data import Dataset
from preflearn.inference import Draws, Quantity, State
from preflearn.inference.cluster_labels import overall_ranks, relabel
from preflearn.models.scores.mixture.density import normalized, split
from preflearn.models.scores.mixture.landscape import LuceLandscape
from preflearn.models.scores.mixture.moves import STEPS_TUNED, SWEEP_CHANCE
from preflearn.models.scores.mixture.posterior import MixturePosterior
from preflearn.models.scores.predictors.base import score_draws

ATOMS = 24
_BURN_IN = 500


def group_share(people: float) -> float:
    """The least share that makes a group. The process is always trying out smaller clusters."""
    return float(np.clip(25 / people, 0.01, 0.05))


def count_groups(members: Array, least_share: float | None = None) -> Array:
    """How many clusters (the last axis) hold somebody, and at least this share of everybody."""
    people = members.sum(axis=-1).max()
    least = people * (group_share(people) if least_share is None else least_share)
    return np.asarray((members >= max(least - 1e-9, 1)).sum(axis=-1))


class NonparametricPosterior(MixturePosterior):
    """The process's finite form: `ATOMS` clusters with Dirichlet(α / `ATOMS`) weights.

    Every chain starts with all of them in use and shares nothing with the others, so one that is
    stuck with a group too many does not pass as converged.
    """

    def __init__(self, model: Any, data: Dataset) -> None:
        kind = "Dirichlet-process mixture"
        super().__init__(model, data, kind, ATOMS, model.weight_prior / ATOMS)
        self.landscape = LuceLandscape(self.target, self.seconds, 0)
        self.step_seconds = self.sweep_seconds

    def start(self, stream: Array) -> State:
        point, tuning = self.landscape.fresh(stream), np.zeros(4)
        tuning[SWEEP_CHANCE] = 1
        return {"stream": stream, "point": point, "root": np.zeros((1, 1)), "tuning": tuning}

    def warm_up(self, state: State) -> bool:
        steps = int(np.clip(0.1 / self.step_seconds, 1, _BURN_IN))
        self.run(state, 1, steps)
        state["tuning"][STEPS_TUNED] += steps
        return bool(state["tuning"][STEPS_TUNED] >= _BURN_IN)

    def advance(self, state: State, draws: int, thin: int) -> Draws:
        kept = self.run(state, draws, thin)
        scores, log_weights = split(kept.points, ATOMS)
        return {
            "atom_scores": (scores - scores.mean(axis=-1, keepdims=True)).astype(np.float32),
            "atom_weights": normalized(log_weights),
            "atom_members": kept.members,
            "groups": count_groups(kept.members).astype(np.float64),
            "log_likelihood": kept.values,
        }

    def align(self, draws: Draws) -> Draws:
        """Add the main groups: each draw's largest atoms, as many as is most probable."""
        count = np.bincount(draws["groups"].ravel().astype(np.int64)).argmax()
        main = np.argsort(-draws["atom_weights"], axis=2)[..., :count]
        weights = np.take_along_axis(draws["atom_weights"], main, 2)
        scores = np.take_along_axis(draws["atom_scores"], main[..., None], 2).astype(np.float64)
        groups = score_draws(scores) | {"weights": weights / weights.sum(axis=2, keepdims=True)}
        return relabel(draws | groups, tuple(groups))

    def quantities(self, draws: Draws) -> list[Quantity]:
        return [
            Quantity("log_likelihood", draws["log_likelihood"]),
            Quantity("groups", draws["groups"], "rank"),
            overall_ranks(draws, self.data.items),
        ]

    def parameters(self, draws: Draws) -> dict[str, Array]:
        return {"groups": draws["groups"]} | super().parameters(draws)

    def remarks(self, draws: Draws) -> tuple[str, ...]:
        count, share = draws["weights"].shape[2], group_share(self.electorate.n_people)
        chance = (draws["groups"] == count).mean()
        outside = np.sort(draws["atom_weights"], axis=2)[..., :-count].sum(axis=2).mean()
        notes = [
            f"The likeliest number of groups with at least {share:.1%} of the assessors is "
            f"{count} (probability {chance:.0%}). Weights and memberships are among these, and "
            f"leave out the {outside:.1%} in smaller clusters."
        ]
        if count_groups(draws["atom_members"], 0).mean() > ATOMS * 2 / 3:
            notes.append(f"Most of the {ATOMS} possible clusters are in use: there may be more.")
        return tuple(notes)

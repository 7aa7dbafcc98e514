"""A Dirichlet-process mixture, which has a posterior on the number of groups."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from preflearn.arrays import Array
from preflearn.data.whole_people import WHOLE_PEOPLE_NOTE, are_whole
from preflearn.inference import Draws, Quantity, Sampler
from preflearn.inference.cluster_labels import overall_ranks, relabel
from preflearn.inference.mixtures import normalized
from preflearn.models.scores.mixture.ballots import gather
from preflearn.models.scores.mixture.landscape import ScoreLandscape
from preflearn.models.scores.mixture.luce.mixture import LuceByProfile
from preflearn.models.scores.mixture.luce.moves import LuceMoves
from preflearn.models.scores.mixture.moves import Walker
from preflearn.models.scores.mixture.posterior import MixturePosterior
from preflearn.models.scores.predictors.base import score_draws

ATOMS = 24
_BURN_IN_STEPS = 500
_SLICE_SECONDS = 0.1
# A group has this many people, unless that is a share of them outside these limits.
_GROUP_PEOPLE = 25
_GROUP_SHARES = (0.01, 0.05)
_CROWDED_ATOMS = ATOMS * 2 / 3


def group_share(people: float) -> float:
    """The least share that makes a group. The process is always trying out smaller clusters."""
    return float(np.clip(_GROUP_PEOPLE / people, *_GROUP_SHARES))


def count_groups(members: Array, least_share: float | None = None) -> Array:
    """How many clusters (the last axis) hold somebody, and at least this share of everybody."""
    people = members.sum(axis=-1).max()
    least = people * (group_share(people) if least_share is None else least_share)
    return np.asarray((members >= max(least - 1e-9, 1)).sum(axis=-1))


@dataclass
class ProcessState:
    stream: Array
    walker: Walker


class ProcessSampler(Sampler[ProcessState]):
    """Every chain starts with all the atoms in use, and shares nothing with the others.

    So one that is stuck with a group too many does not pass as converged.
    """

    state_type = ProcessState
    state_version = "dirichlet process 1"

    def __init__(self, moves: LuceMoves) -> None:
        self.moves = moves
        self.landscape = ScoreLandscape(moves.mixture, seconds=0)
        self.step_seconds = moves.sweep_seconds
        self.state_bytes = moves.state_bytes
        self.draw_bytes = 10 * moves.mixture.size

    def start(self, stream: Array) -> ProcessState:
        return ProcessState(stream, self.moves.walker_at(self.landscape.fresh(stream)))

    def warm_up(self, state: ProcessState) -> bool:
        left = _BURN_IN_STEPS - state.walker.steps_burnt
        steps = int(np.clip(_SLICE_SECONDS / self.step_seconds, 1, left))
        self.moves.walk(state.stream, state.walker, 1, steps)
        state.walker.steps_burnt += steps
        return steps == left

    def advance(self, state: ProcessState, draws: int, thin: int) -> Draws:
        trace = self.moves.walk(state.stream, state.walker, draws, thin)
        parts = self.moves.mixture.prior.split(trace.points)
        parts.centre()
        return {
            "atom_scores": parts.scores.astype(np.float32),
            "atom_weights": normalized(parts.log_weights),
            "atom_members": trace.members,
            "groups": count_groups(trace.members).astype(np.float64),
            "log_likelihood": trace.log_likelihoods,
        }


class NonparametricPosterior(MixturePosterior):
    """The process's finite form: `ATOMS` clusters with Dirichlet(α / `ATOMS`) weights."""

    @property
    def kind(self) -> str:
        return "Dirichlet-process mixture"

    @property
    def clusters(self) -> int:
        return ATOMS

    @property
    def weight_shape(self) -> float:
        return self.model.weight_prior / ATOMS

    @cached_property
    def by_profile(self) -> LuceByProfile:
        """Only Gibbs sweeps suit the process, and they need whole people."""
        electorate = gather(self.data, merge=True)
        if not are_whole(electorate.ballots.people):
            electorate = electorate.with_whole_people()
        return LuceByProfile(electorate)

    def new_sampler(self) -> ProcessSampler:
        if not are_whole(self.data.weighted_people):
            self.add_note(WHOLE_PEOPLE_NOTE)
        moves = self.new_moves()
        assert isinstance(moves, LuceMoves)
        return ProcessSampler(moves)

    def align(self, draws: Draws) -> Draws:
        """Add the main groups: each draw's largest atoms, as many as is most probable."""
        count = max(1, int(np.bincount(draws["groups"].ravel().astype(np.int64)).argmax()))
        main = np.argsort(-draws["atom_weights"], axis=2)[..., :count]
        weights = np.take_along_axis(draws["atom_weights"], main, axis=2)
        scores = np.take_along_axis(draws["atom_scores"], main[..., None], axis=2)
        groups = score_draws(scores.astype(np.float64))
        groups["weights"] = weights / weights.sum(axis=2, keepdims=True)
        return relabel(draws | groups, by_cluster=list(groups))

    def quantities(self, draws: Draws) -> list[Quantity]:
        return [
            Quantity("log_likelihood", draws["log_likelihood"]),
            Quantity("groups", draws["groups"], "rank"),
            overall_ranks(draws, self.data.items),
        ]

    def remarks(self, draws: Draws) -> tuple[str, ...]:
        count = draws["weights"].shape[2]
        share = group_share(draws["atom_members"][0, 0].sum())
        chance = (draws["groups"] == count).mean()
        outside = np.sort(draws["atom_weights"], axis=2)[..., :-count].sum(axis=2).mean()
        notes = [
            f"The likeliest number of groups with at least {share:.1%} of the assessors is "
            f"{count} (probability {chance:.0%}). Weights and memberships are among these, and "
            f"leave out the {outside:.1%} in smaller clusters."
        ]
        if count_groups(draws["atom_members"], 0).mean() > _CROWDED_ATOMS:
            notes.append(f"Most of the {ATOMS} possible clusters are in use: there may be more.")
        return tuple(notes)

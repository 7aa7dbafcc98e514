"""The sentences at the top of a report. They name a winner only if that is clear."""

from collections.abc import Hashable, Sequence
from typing import NamedTuple

import numpy as np
import pandas as pd

from preflearn.data import Comparisons, Dataset, Rankings
from preflearn.display import text
from preflearn.display.escapes import plain
from preflearn.display.names import Names
from preflearn.errors import counted
from preflearn.results.checks.outcome import CYCLE, MAJORITY
from preflearn.results.estimate import Estimate
from preflearn.results.fit import Fit

# As sure as it takes for a 95% interval to leave the other outcome out.
SURE = 0.975
NAMED_IN_A_SENTENCE = 3
_CHANCE_WORTH_GIVING = 0.2
# With so many answers that set the best two against each other, a model is held to them.
_ENOUGH_TO_TELL = 20
_NO_WINNER = "There is no clear winner."


class Headline(NamedTuple):
    headline: str
    detail: str


def headline_of(
    result: Fit | Estimate, consensus: pd.DataFrame, gaps: pd.DataFrame | None, called: Names
) -> Headline:
    if result.n_clusters > 1:
        return _of_groups(result, called)
    ranks = consensus["rank"]
    best = called.of(ranks.index[ranks == ranks.min()])
    if len(best) > 1:
        sharing = text.joined(best) if len(best) <= NAMED_IN_A_SENTENCE else f"{len(best):,} items"
        return Headline(f"{sharing} share first place.", "")
    leader = as_subject(best[0])
    if defeat := _defeat(result, consensus.index[0], called):
        return Headline(
            _NO_WINNER, text.sentences(f"{leader} is top of the list, but head to head {defeat}")
        )
    lead = _Lead.of(gaps, called)
    following = called.of(consensus.index[1:NAMED_IN_A_SENTENCE])
    followed = f", followed by {text.joined(following)}" if len(following) else ""
    if isinstance(result, Fit):
        chance = result.top_k(1).reindex(consensus.index).iloc[0]
        if chance < SURE:
            doubt = "More answers could change that"
            if chance >= _CHANCE_WORTH_GIVING:
                doubt += f": the chance that it would stay on top is {text.percent(chance)}"
            return Headline(
                _NO_WINNER, text.sentences(f"{leader} is top of the list{followed}", doubt)
            )
    if lead and not lead.is_clear and _is_held_to(result, lead):
        detail = f"{lead}, but that could be chance."
        return Headline(_NO_WINNER, detail)
    if lead and lead.is_clear:
        return Headline(f"{leader} comes first.", text.sentences(str(lead)))
    detail = f"It is followed by {text.joined(following)}" if len(following) else ""
    if isinstance(result, Estimate):
        doubt = "This is a single best answer, which does not say how clear the lead is"
        return Headline(f"{leader} is top of the list.", text.sentences(detail, doubt))
    return Headline(f"{leader} comes first.", text.sentences(detail))


def basis_of(data: Dataset) -> str:
    """What the answer rests on, in everyday words."""
    amounts = [
        counted(round(sum(part.counts.sum() for part in parts)), kind.__name__.lower()[:-1])
        for kind, parts in data.by_kind().items()
    ]
    basis = f"Based on {text.joined(amounts)} of {counted(len(data.items), 'item')}"
    if not any(part.anonymous for part in data.parts):
        basis += f", from {_people(int(data.people.sum()))}"
    if data.has_weights:
        worth = _people(round(data.effective_people))
        basis += f". The answers are weighted, and are as precise as those of about {worth}"
    return basis + "."


class _Lead(NamedTuple):
    """The first item against the second."""

    leader: Hashable
    runner_up: Hashable
    share: float
    is_clear: bool
    answers: float

    @classmethod
    def of(cls, gaps: pd.DataFrame | None, called: Names) -> "_Lead | None":
        if gaps is None or gaps.empty or not gaps["answers"].iloc[0]:
            return None
        names = called(gaps.index[0]), called(gaps["next_item"].iloc[0])
        share, low, answers = gaps[["preferred", "preferred_low", "answers"]].iloc[0]
        return cls(*names, share, low > 0.5, answers)

    def __str__(self) -> str:
        share = text.majority(self.share)
        return (
            f"Of those who chose between the top two, {share} prefer {plain(self.leader)} to "
            f"{plain(self.runner_up)}"
        )


def _is_held_to(result: Fit | Estimate, lead: _Lead) -> bool:
    """Whether the best two's own contest must bear out the order.

    A model can be too sure, and an estimate does not know. On a leaderboard, though, most of the
    evidence is from other rivals.
    """
    if any(isinstance(part, Comparisons) for part in result.data.parts):
        return False
    if isinstance(result, Estimate):
        return all(isinstance(part, Rankings) for part in result.data.parts)
    return result.check().has_model and lead.answers >= _ENOUGH_TO_TELL


def _defeat(result: Fit | Estimate, leader: Hashable, called: Names) -> str:
    """A clear majority against the leader, if there is one."""
    for finding in result.check().findings:
        is_a_contest = finding.clear and finding.kind in (CYCLE, MAJORITY)
        if is_a_contest and result.items[finding.other] == leader:
            rival = plain(called(result.items[finding.item]))
            return f"{text.majority(finding.observed)} prefer {rival}"
    return ""


def _of_groups(result: Fit | Estimate, called: Names) -> Headline:
    clusters = range(result.n_clusters)
    leaders = [result.consensus(cluster=cluster).index[0] for cluster in clusters]
    groups = f"the {result.n_clusters} groups"
    if len(set(leaders)) == 1 and _is_sure_in_each(result, clusters):
        headline = f"{as_subject(called(leaders[0]))} comes first in each of {groups}."
        return Headline(headline, "Each group's own order is further down.")
    told = [
        f"A group with {text.share(weight)} of the people has {plain(called(leader))} on top"
        for leader, weight in zip(leaders[:NAMED_IN_A_SENTENCE], result.weights, strict=False)
    ]
    return Headline(f"There is no clear winner across {groups}.", text.sentences(*told))


def _is_sure_in_each(result: Fit | Estimate, clusters: Sequence[int]) -> bool:
    if not isinstance(result, Fit):
        return False
    return all(np.max(result.top_k(1, cluster=cluster)) >= SURE for cluster in clusters)


def as_subject(item: object) -> str:
    """A sentence cannot begin with a bare number."""
    return plain(item) if any(map(str.isalpha, str(item))) else f"Item {plain(item)}"


def _people(number: int) -> str:
    return "1 person" if number == 1 else f"{number:,} people"

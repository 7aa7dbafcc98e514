"""What a check found, as a table and in a user's words."""

from collections.abc import Callable, Hashable
from dataclasses import dataclass, replace
from typing import Any, NamedTuple, Self, TypeAlias

import numpy as np
import pandas as pd

from preflearn.display.escapes import plain
from preflearn.display.overview import Overview
from preflearn.display.table import Section, Table
from preflearn.display.text import joined, share

Namer: TypeAlias = Callable[[Hashable], Hashable]

CYCLE = "cycle"
MAJORITY = "majority overruled"
DIVISIVE = "divisive"
PAIR = "head to head"
NO_ITEM = -1
_MOST_NAMED = 3
_LONGEST_CYCLE_TOLD = 5


class Finding(NamedTuple):
    """One row of the table. Items are positions.

    Attributes:
        kind: One of the constants above, or a third of the answers, as in "top third".
        observed, expected: The share who prefer `item` to `other` or, without an `other`, who put
            it in that third. A divisive item has a row for the top third and one for the bottom.
    """

    kind: str
    item: int
    other: int
    observed: float
    expected: float
    z: float
    clear: bool = True


@dataclass(frozen=True, repr=False)
class Check:
    """Whether a result suits its data.

    Attributes:
        looked_for: The kinds of finding that these data and this model could show.
        limits: What was left out, in phrases.
        obstacle: Why nothing was checked, if so.
    """

    items: pd.Index
    findings: tuple[Finding, ...] = ()
    looked_for: tuple[str, ...] = ()
    limits: tuple[str, ...] = ()
    has_model: bool = True
    obstacle: str = ""

    @property
    def passed(self) -> bool:
        """Whether nothing clear was found. See also `checked`."""
        return not any(finding.clear for finding in self.findings)

    @property
    def checked(self) -> bool:
        return not self.obstacle

    @property
    def verdict(self) -> str:
        """The outcome in one or two sentences."""
        return self.worded(lambda item: item)

    @property
    def table(self) -> pd.DataFrame:
        """What the result misses most. Only what is `clear` is beyond chance."""
        return self.named_table(lambda item: item)

    def __repr__(self) -> str:
        lines = self._shown(self.table).lines(None, 100) if self.findings else []
        return "\n".join([self.verdict, *lines])

    def named_table(self, name: Namer) -> pd.DataFrame:
        """`table`, with other names for the items."""
        table = pd.DataFrame(self.findings, columns=Finding._fields)
        for column in ("item", "other"):
            labels = [None if code == NO_ITEM else name(self.items[code]) for code in table[column]]
            table[column] = pd.Series(labels, dtype=object)
        types = {"observed": float, "expected": float, "z": float, "clear": bool}
        return table.astype(types).rename(columns={"kind": "finding"})

    def worded(self, name: Namer) -> str:
        """`verdict`, with other names for the items."""
        if self.obstacle:
            return f"Not checked against the answers, since {self.obstacle}."
        limits = f" Not checked: {'; '.join(self.limits)}." if self.limits else ""
        if self.passed:
            return f"The check found no {self._sought()}.{limits}"
        wording = _Wording(self.findings, lambda code: plain(name(self.items[code])))
        lead = "The model misses something" if self.has_model else "One order hides something"
        return f"{lead}: {'; '.join(wording.clauses())}.{limits}"

    def added_to(self, overview: Overview) -> Overview:
        facts = overview.facts | {"check_passed": self.passed, "check_verdict": self.verdict}
        tables = (*overview.tables, replace(self._shown(self.table), shown=False))
        return replace(overview, tables=tables, check=self.verdict, facts=facts)

    def saved_state(self) -> dict[str, Any]:
        return {
            "findings": [finding._asdict() for finding in self.findings],
            "looked_for": self.looked_for,
            "limits": self.limits,
            "has_model": self.has_model,
            "obstacle": self.obstacle,
        }

    @classmethod
    def from_saved_state(cls, items: pd.Index, state: dict[str, Any]) -> Self:
        findings = tuple(Finding(**each) for each in state["findings"])
        return replace(cls(items, **state), findings=findings)

    def _sought(self) -> str:
        phrases = {
            MAJORITY: "clear majority against this order",
            DIVISIVE: "item that divides people",
            PAIR: "clear departure from the model",
        }
        *others, last = (phrases[kind] for kind in self.looked_for)
        return f"{', no '.join(others)} and no {last}" if others else last

    @staticmethod
    def _shown(table: pd.DataFrame) -> Table:
        return Table("check", table, shares=["observed", "expected"], section=Section.MODEL)


class _Wording:
    """A clause for each kind of clear finding."""

    def __init__(self, findings: tuple[Finding, ...], name: Callable[[int], str]) -> None:
        self._clear = [finding for finding in findings if finding.clear]
        self._name = name

    def clauses(self) -> list[str]:
        told = [self._majority(), self._cycle(), self._divisive()]
        # The model's other misses mostly follow from those, and are in the table.
        return [clause for clause in told if clause] or [self._departure(self._clear[0])]

    def _of(self, kind: str) -> list[Finding]:
        return [finding for finding in self._clear if finding.kind.startswith(kind)]

    def _majority(self) -> str:
        if not (found := self._of(MAJORITY)):
            return ""
        first = found[0]
        item = self._name(first.item)
        other = self._name(first.other)
        clause = f"a majority ({_majority(first)}) prefers {item} to {other}, against this order"
        return clause + (", which overrules other majorities too" if len(found) > 1 else "")

    def _cycle(self) -> str:
        if not (steps := self._of(CYCLE)):
            return ""
        told = [
            f"{self._name(step.item)} beats {self._name(step.other)} ({_majority(step)})"
            for step in steps[:_LONGEST_CYCLE_TOLD]
        ]
        rest = ["so on"] if len(steps) > len(told) else []
        return f"majorities form a cycle, which no order can follow, as {joined(told + rest)}"

    def _divisive(self) -> str:
        if not (found := self._of(DIVISIVE)):
            return ""
        top, bottom = found[:2]
        others = [self._name(each.item) for each in found[2::2]]
        clause = (
            f"{self._name(top.item)} divides people ({share(top.observed)} put it in their top "
            f"third and {share(bottom.observed)} in their bottom third)"
        )
        if len(others) >= _MOST_NAMED:
            others = [*others[: _MOST_NAMED - 1], "more"]
        verb = "does" if len(others) == 1 else "do"
        return f"{clause}, as {verb} {joined(others)}" if others else clause

    def _departure(self, finding: Finding) -> str:
        item = self._name(finding.item)
        if finding.kind == PAIR:
            what = f"prefer {item} to {self._name(finding.other)}"
        else:
            what = f"put {item} in their {finding.kind}"
        return f"{share(finding.observed)} {what}, where it expects {share(finding.expected)}"


def _majority(finding: Finding) -> str:
    """A narrow one is not rounded to a half."""
    is_narrow = np.round(finding.observed, 2) == 0.5
    return f"{finding.observed:.1%}" if is_narrow else share(finding.observed)

"""Bringing the content of a saved fit from the format of its release to the current one."""

from collections.abc import Callable
from typing import Any

FORMAT_VERSION = 2

# Version 1 named each result's class. Those that are not here were posteriors.
_TAGS_OF_CLASSES = {
    "Estimate": "estimate",
    "ScoreEstimate": "estimate",
    "DynamicEstimate": "estimate",
    "Factorization": "factorization",
}
_FEWEST_DRAWS_IN_1 = 8


def migrated(content: dict[str, Any]) -> dict[str, Any]:
    """The content as this release would have saved it."""
    for version in range(content["version"], FORMAT_VERSION):
        content = _STEPS[version](content)
    return content


def _from_1(content: dict[str, Any]) -> dict[str, Any]:
    """Results get tags, and a posterior loses its chains, whose samplers have all changed.

    Its title, notes and diagnostics were not saved, so they are worked out when first wanted.
    """
    tag = _TAGS_OF_CLASSES.get(content["result"], "posterior")
    state = content["state"]
    if tag == "posterior":
        provisional = min(map(_draws_in_chain, state["chains"])) < _FEWEST_DRAWS_IN_1
        state = state | {"title": None, "notes": None, "convergence": None, "parameters": None}
        state |= {"provisional": provisional, "sampler": None, "chains": []}
    return content | {"result": tag, "state": state}


def _draws_in_chain(chain: dict[str, Any]) -> int:
    return max((shared + len(rest) for shared, rest in chain["draws"].values()), default=0)


_STEPS: dict[int, Callable[[dict[str, Any]], dict[str, Any]]] = {1: _from_1}

"""Whether clusters are real groups, or only slices of one population with varied tastes.

A mixture mends a family that does not suit by adding clusters. So the counts are tried again in a
family that bends, where a continuum of tastes competes with them on held-out people.
"""

from preflearn.evaluation.continuum.contest import MOST_ITEMS, Contest, hold_contest

__all__ = ["MOST_ITEMS", "Contest", "hold_contest"]

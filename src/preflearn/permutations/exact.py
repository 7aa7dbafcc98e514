"""log Z at an array of positive rates, from closed forms, counts and the open-arc scan.

Each keeps its relative accuracy as log Z tends to 0.
"""

import math

import numpy as np

from preflearn.arrays import Array
from preflearn.compiled import kernel

# The scan's weights are scaled down once they pass _HUGE, and a state under _TINY is dropped.
_HUGE = 1e140
_SHRINK = 2.0**-64
_TINY = 1e-290
# A term this far below the largest, in logs, is lost in rounding. Its exp would be slow.
_NEGLIGIBLE = -60
_TERMS_AT_ONCE = 2**16


def kendall(n: int, rates: Array) -> Array:
    """Z = ∏ (1 + q + ... + q^j) over j = 1..n - 1."""
    j = np.arange(1, n)
    return np.array([np.log1p(np.expm1(-rate * j) / -math.expm1(rate)).sum() for rate in rates])


def cayley(n: int, rates: Array) -> Array:
    """Z = ∏ (1 + jq) over j = 1..n - 1."""
    j = np.arange(1, n)
    return np.array([np.log1p(j * math.exp(-rate)).sum() for rate in rates])


def hamming_log_counts(n: int) -> Array:
    """The log of the number of rankings that displace 0, 1, ..., n items."""
    # There are n! / (n − k)! ways to list k items, and Σ (−1)^j / j! of their orders move all.
    signed = np.cumprod(np.append(1.0, -1 / np.arange(1, n + 1)))
    with np.errstate(divide="ignore"):
        deranged = np.log(np.cumsum(signed))
    ordered = np.cumsum(np.log(np.arange(n, 0, -1, dtype=np.longdouble))).astype(float)
    log_counts: Array = np.append(0.0, ordered) + deranged
    return log_counts


def from_counts(log_counts: Array, rates: Array) -> Array:
    """log Z from the log of the number of rankings at each distance 0, 1, ..."""
    steps = np.arange(1, len(log_counts))
    others = np.empty(len(rates))
    block = max(1, _TERMS_AT_ONCE // len(steps))
    for start in range(0, len(rates), block):
        terms = log_counts[1:] - rates[start : start + block, None] * steps
        peak = terms.max(axis=1)
        scaled = np.exp(np.maximum(terms - peak[:, None], _NEGLIGIBLE))
        others[start : start + block] = peak + np.log(scaled.sum(axis=1))
    # The consensus itself has weight 1.
    return np.logaddexp(0, others)


def choose(random: np.random.Generator, log_weights: Array, count: int) -> Array:
    """`count` indices, drawn in proportion to their weights."""
    weights = np.exp(log_weights - log_weights.max())
    return random.choice(len(weights), count, p=weights / weights.sum())


def footrule(n: int, rates: Array) -> Array:
    """Z by a scan over the positions, whose state is the number of open arcs."""
    values = np.empty(len(rates))
    _scan(n, rates, np.empty((4, n // 2 + 4)), values)
    return values


@kernel
def _scan(n: int, rates: Array, work: Array, values: Array) -> None:
    """With symmetric weights the two halves of the scan are alike, so one is enough.

    The state h, which is the number of open arcs, is at index h + 1. `stay` is the weight of a
    step that keeps it, and `rise` that of a step to or from the next. States up to `top` are in
    reach. `excess` is state 0's weight less the identity's 1, which keeps a tiny log Z accurate.
    """
    stay = work[0]
    rise = work[1]
    old = work[2]
    new = work[3]
    for which in range(len(rates)):
        for i in range(len(stay)):
            stay[i] = (2 * i - 1) * math.exp(-rates[which] * (2 * i - 2))
            rise[i] = i * math.exp(-rates[which] * (2 * i - 1))
            old[i] = new[i] = 0.0
        new[1] = 1.0
        top = 1
        log_scale = excess = old_excess = 0.0
        shrink = 1.0
        for _ in range((n + 1) // 2):
            old, new = new, old
            total = 0.0
            for i in range(top + 1):
                weight = rise[i] * old[i] + stay[i + 1] * old[i + 1] + rise[i + 1] * old[i + 2]
                new[i + 1] = weight * shrink
                total += weight * shrink
            if new[top + 1] > _TINY:
                top += 1
            else:
                new[top + 1] = 0.0
            old_excess = excess
            excess += rise[1] * old[2]
            last_shrink = shrink
            log_scale -= math.log(shrink)
            shrink = _SHRINK if total > _HUGE else 1.0
        # The other half is the same as this one or, for an odd n, one step shorter.
        other = old
        if n % 2 == 0:
            other = new
            old_excess = excess
            last_shrink = 1.0
        total = 0.0
        for i in range(2, top + 1):
            total += new[i] * other[i]
        if log_scale == 0.0:
            values[which] = math.log1p(total + excess + old_excess + excess * old_excess)
        else:
            total += new[1] * other[1]
            values[which] = math.log(total * last_shrink) + 2 * log_scale

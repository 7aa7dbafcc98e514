"""Drawing the root, the counts and the hyperparameters, with the worths integrated out.

A cluster with the count u of an item, n wins and the exposure E has the likelihood
Γ(s + n) / Γ(s) / (1 + E)^(s + n), where the shape s is u plus the item's base.
"""

import math

from preflearn.arrays import Array
from preflearn.compiled import helper
from preflearn.compiled.random import exponential, log_gamma, normal, uniform
from preflearn.models.scores.mixture.process.tables import Clusters, Hyperparameters, Root, Tallies
from preflearn.models.scores.mixture.process.universe import Universe

# Of the variety's gamma prior. Near a variety of 0, worths would lie endlessly far apart.
VARIETY_SHAPE = 4.0
_NEGLIGIBLE = 1e-13
_LEAST_VARIATE = 1e-80
_DEPENDENCE_STEPS = 6


@helper
def gamma(stream: Array, shape: float) -> float:
    """A gamma variate, which is 0 only if the shape is."""
    return max(math.exp(log_gamma(stream, shape)), _LEAST_VARIATE) if shape > 0 else 0.0


@helper
def draw_count(stream: Array, base: float, mean: float, wins: float) -> float:
    """A count u, in proportion to Poisson(u | mean) × Γ(base + u + wins) / Γ(base + u).

    Each count in turn replaces the one chosen, by its share of the probability so far.
    """
    if mean == 0:
        return 0.0
    count = chosen = 1.0 if base == 0 and wins > 0 else 0.0
    share = 1.0
    while share > _NEGLIGIBLE:
        share *= mean / (count + 1) * (1 + wins / (base + count) if wins > 0 else 1.0)
        share /= 1 + share
        count += 1
        if uniform(stream) < share:
            chosen = count
    return chosen


@helper
def draw_root(
    stream: Array, root: Root, clusters: Clusters, tallies: Tallies, used: Array, dependence: float
) -> None:
    """Each item's rate, given only the counts of the clusters that list it, and then its counts."""
    for item in range(len(root.rates)):
        base = root.base[item]
        shape = base
        decay = 1 / dependence
        listers = 0
        lister = 0
        for cluster in used:
            exposure = tallies.exposures[cluster, item]
            if tallies.wins[cluster, item] > 0:
                listers += 1
                lister = cluster
                shape += max(clusters.counts[cluster, item], base == 0)
                decay += 1
            else:
                decay += exposure / (1 + exposure)
        if base == 0 and listers == 1:
            # Without the rate, her count is negative binomial. At 0 the item is private.
            odds = 1 / (decay * (1 + tallies.exposures[lister, item]) - 1)
            shape = draw_count(stream, base, odds * gamma(stream, tallies.wins[lister, item]), 0.0)
        root.rates[item] = gamma(stream, shape) / decay
        for cluster in used:
            mean = root.rates[item] / (1 + tallies.exposures[cluster, item])
            wins = tallies.wins[cluster, item]
            clusters.counts[cluster, item] = draw_count(stream, base, mean, wins)


@helper
def draw_hyperparameters(
    stream: Array,
    universe: Universe,
    root: Root,
    tallies: Tallies,
    used: Array,
    now: Hyperparameters,
    priors: Hyperparameters,
) -> Hyperparameters:
    """The rate and counts of the unlisted are integrated out, so `draw_root` must follow."""
    n_listed = 0
    base = 0.0
    rates = 0.0
    for item in range(len(root.rates) - universe.is_open):
        n_listed += universe.mentions[item] > 0
        base += root.base[item]
        rates += root.rates[item]

    # Nobody listed an unlisted item, which has the chance (passed × (1 + φ missed))^-α.
    log_passed = 0.0
    missed = 0.0
    variety = 0.0
    if universe.is_open:
        for cluster in used:
            exposure = tallies.exposures[cluster, -1]
            log_passed += math.log1p(exposure)
            missed += exposure / (1 + exposure)
        decay = VARIETY_SHAPE / priors.variety + log_passed + math.log1p(now.dependence * missed)
        root.base[-1] = variety = gamma(stream, VARIETY_SHAPE + n_listed) / decay

    dependence = now.dependence
    for _ in range(_DEPENDENCE_STEPS):
        step = 2 * normal(stream) / math.sqrt(1 + base + variety)
        trial = dependence * math.exp(step)
        gain = (1 - base) * step - (trial - dependence) / priors.dependence
        gain -= rates * (1 / trial - 1 / dependence)
        gain -= variety * math.log((1 + trial * missed) / (1 + dependence * missed))
        if -gain < exponential(stream):
            dependence = trial

    # Given this beta variate, the concentration is a gamma variate (Escobar and West, 1995).
    log_beta = -math.log1p(gamma(stream, universe.n_people) / gamma(stream, now.concentration))
    concentration = gamma(stream, 1.0 + len(used)) / (1 / priors.concentration - log_beta)
    return Hyperparameters(variety, dependence, concentration)

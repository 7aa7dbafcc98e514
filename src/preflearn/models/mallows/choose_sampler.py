"""Which sampler suits which data, and which of its moves. Every threshold for that is here.

Any plan gives the same posterior, but that the latent one rounds sampling weights to whole people.
They differ in how soon they reach it.
"""

import math
from typing import NamedTuple, TypeAlias

from preflearn.data.whole_people import are_whole
from preflearn.models.mallows.likelihood.distances import ITEMWISE, RUGGED
from preflearn.models.mallows.likelihood.marginal import Marginal, marginal_of
from preflearn.models.mallows.likelihood.mistakes import LOGISTIC, NONE
from preflearn.models.mallows.parameters import Options
from preflearn.models.mallows.profiles import Profiles
from preflearn.models.mallows.samplers.rugged.lists import are_lists
from preflearn.permutations.distances import CAYLEY, FOOTRULE, HAMMING, KENDALL, SPEARMAN, ULAM

# Marginal or latent, for open blocks. The exact likelihood may cost this for each rank that the
# latent sampler would keep, which is a few of its sweeps, plus a fixed allowance.
SECONDS_A_LATENT_RANK = 6e-9
ALLOWED_SECONDS = 3e-6
# Or this much, if latent rankings would have to round sampling weights.
SECONDS_TO_SPARE_ROUNDING = 3e-5
# For one group under the footrule or Spearman, its whole fit must also be the shorter. A marginal
# fit takes a fixed time longer, and so many likelihoods for each item.
MARGINAL_EXTRA_SECONDS = 0.035
LIKELIHOODS_AN_ITEM = 4000
# A latent fit takes this for each rank, and near ties add as much again for each so many people.
FIT_SECONDS_A_RANK = 1e-5
PEOPLE_FOR_NEAR_TIES = 500
# With edges it takes so many times as long.
COST_OF_EDGES = 6
# A shortlist keeps sets of items as the bits of a 64-bit integer.
MOST_ITEMS_TO_LIST = 62
# Edges are summed out for more people than this, whose latent rankings make near ties slow,
# if their lattice has no more links than this for each.
PEOPLE_TO_SUM_EDGES = 200
LINKS_A_PERSON = 150
# No lattice is built beyond this size, not even for a likelihood that is needed only once.
MOST_LINKS = 400_000

# The latent sampler's moves. Swaps of neighbours pay with more edges than this for each rank.
EDGES_A_RANK_FOR_NEIGHBOURS = 0.25
MOST_ITEMS_FOR_NEIGHBOURS = 256
# Bit sets beat lists of edges if more than this share of the bits would be set.
DENSITY_FOR_BIT_SETS = 1 / 150
MOST_ITEMS_FOR_BIT_SETS = 128
# A glide counts the people of a column in 16 bits, and sums in 32.
MOST_PEOPLE_A_COLUMN = 2**15 - 1
MOST_RANKS_TO_GLIDE = 2**31 - 1
# More people than this can hold the consensus in a wrong place, so the chains search first.
CROWD = 300
# The same goes for a swap in the consensus, if the people's noise about it has this variance.
TRAPPING_VARIANCE = 40
# Ranks with fewer effective draws than this, after so many steps, are stuck: the chains temper.
STUCK_ESS = 16
STUCK_STEPS = 2000

# One group's lists under the rugged distances are tempered from so many items on, and up to so
# many ranks, of which each rung may keep a copy. Hamming's table is quicker outside its range.
FEWEST_RUGGED_ITEMS = 13
MOST_RUGGED_RANKS = 2_000_000
RUGGED_TABLE_ITEMS = range(25, 201)
# So are Cayley's pairs, if a word has a bit for each item. Ulam's needs one for each listed item.
WORD_BITS = 63
RUGGED_PAIR_ITEMS = range(8, WORD_BITS)

# `mle` climbs the exact likelihood if a pass over the items takes no longer than this.
MOST_SECONDS_A_PASS = 0.02


class TablePlan(NamedTuple):
    """Sample from an items × items table that holds all the data."""

    reason: str


class MarginalPlan(NamedTuple):
    """Sample from the exact likelihood, with own rankings and cluster labels summed out."""

    reason: str
    marginal: Marginal


class LatentMoves(NamedTuple):
    """What the latent sampler does besides its swaps.

    Attributes:
        neighbour_swaps: Swap neighbours in each own ranking, which close-knit edges still allow.
        bit_sets: Keep the edges as bit sets, and not as lists.
        glides: Add the quick joint move, which knows no edges.
        demons: Make most swaps in own rankings by the quick move, which knows none either.
        search: Search for the best mode before sampling.
        crossings: Look for near ties and cross them, if the chain turns out to be trapped.
        tempering: Add tempered copies, if the chains turn out to be stuck.
    """

    neighbour_swaps: bool
    bit_sets: bool
    glides: bool
    demons: bool
    search: bool
    crossings: bool
    tempering: bool


class LatentPlan(NamedTuple):
    """Keep a full ranking and a cluster for each person, which works for any data."""

    reason: str
    moves: LatentMoves


Plan: TypeAlias = TablePlan | MarginalPlan | LatentPlan


def choose_sampler(profiles: Profiles, options: Options) -> Plan:
    """The quickest plan for these profiles, with the reason for it."""
    if options.clusters == 1 and has_table(profiles, options.distance):
        return TablePlan("one table holds all that the rankings say")
    profiles = profiles.merged()
    most_seconds = _most_seconds(profiles, options)
    marginal = marginal_of(profiles, options.distance, _most_links(profiles, options), most_seconds)
    if marginal is not None and (not marginal.has_blocks or marginal.seconds <= most_seconds):
        return MarginalPlan("the exact likelihood is cheap", marginal)
    if profiles.edges.repeats.any():
        reason = "comparisons with mistakes have no exact likelihood"
    elif options.distance == ULAM:
        reason = "incomplete rankings have no quick likelihood under the Ulam distance"
    else:
        reason = "a ranking for each person is quicker than summing them out"
    return LatentPlan(reason, choose_moves(profiles, options))


def is_rugged(profiles: Profiles, options: Options) -> bool:
    """Whether the rugged sampler takes the place of any plan. `mle` has no use for it."""
    n = profiles.n_items
    if options.clusters > 1 or options.distance not in RUGGED:
        return False
    if options.distance == CAYLEY and profiles.edges.size:
        return _are_rugged_pairs(profiles, options)
    if (
        n < FEWEST_RUGGED_ITEMS
        or profiles.blocks.size > MOST_RUGGED_RANKS
        or not are_lists(profiles)
    ):
        return False
    if has_table(profiles, options.distance):
        return n in RUGGED_TABLE_ITEMS
    if options.distance != ULAM or profiles.complete.all():
        return True
    # Each person then has a tail of her own.
    few = are_whole(profiles.people) and profiles.n_people * n <= MOST_RUGGED_RANKS
    return few and int(profiles.blocks.max()) < WORD_BITS - 1


def seconds_to_list(profiles: Profiles, options: Options) -> float:
    """What a shortlist may cost before `choose_sampler`'s plan takes over. It is 0 for no try."""
    suits = (
        options.distance == FOOTRULE
        and options.clusters == 1
        and options.mistakes.kind == NONE
        and profiles.n_items <= MOST_ITEMS_TO_LIST
        and profiles.n_people > CROWD
        and not has_table(profiles, options.distance)
    )
    return _latent_seconds(profiles) * (COST_OF_EDGES if profiles.edges.size else 1) if suits else 0


def has_table(profiles: Profiles, distance: int) -> bool:
    """Whether a table holds all that the profiles say about one consensus."""
    if profiles.edges.size:
        return False
    if distance == KENDALL:
        return profiles.contiguous
    return distance in ITEMWISE and bool(profiles.complete.all())


def choose_moves(profiles: Profiles, options: Options) -> LatentMoves:
    """For the latent sampler, and for whatever else moves these profiles' own rankings."""
    n = profiles.n_items
    edges = profiles.edges
    kind = options.mistakes.kind
    rugged = options.distance in RUGGED
    crowd = profiles.n_people > CROWD
    edges_a_rank = edges.size / (len(profiles) * n)

    close_knit = kind == NONE and edges_a_rank > EDGES_A_RANK_FOR_NEIGHBOURS
    # A bit set can only count edges, so each has to cost the same. It has 16 bits or more.
    usual_repeats = 0 if kind == NONE else 1
    bit_sets = (
        n <= MOST_ITEMS_FOR_BIT_SETS
        and edges_a_rank / (n + 16) > DENSITY_FOR_BIT_SETS
        and kind != LOGISTIC
        and bool((edges.repeats == usual_repeats).all())
    )
    # Only people with the same complete ranking share a column.
    sharing = profiles.people[profiles.complete]
    glides = (
        options.distance in (FOOTRULE, SPEARMAN)
        and edges.size == 0
        and are_whole(sharing)
        and bool((sharing <= MOST_PEOPLE_A_COLUMN).all())
        and profiles.n_people * n <= MOST_RANKS_TO_GLIDE
    )
    return LatentMoves(
        neighbour_swaps=close_knit and not rugged and n <= MOST_ITEMS_FOR_NEIGHBOURS,
        bit_sets=bit_sets,
        glides=glides,
        demons=glides and options.distance == FOOTRULE,
        search=crowd,
        # With few people and a rugged posterior, tempering does better than crossings.
        crossings=crowd or not rugged,
        tempering=options.clusters == 1,
    )


def can_climb(marginal: Marginal) -> bool:
    """Whether `mle` can search with the exact likelihood, even where sampling does without it."""
    return marginal.seconds * len(marginal.ranks) <= MOST_SECONDS_A_PASS


def _are_rugged_pairs(profiles: Profiles, options: Options) -> bool:
    """Whether they are few enough, and bit sets can hold them: all cost the same to break."""
    if profiles.n_items not in RUGGED_PAIR_ITEMS or profiles.n_people > CROWD:
        return False
    if not are_whole(profiles.people) or not profiles.contiguous:
        return False
    once_each = bool((profiles.edges.repeats == 1).all()) and not profiles.blocks.any()
    return options.mistakes.kind == NONE or (options.mistakes.kind != LOGISTIC and once_each)


def _most_seconds(profiles: Profiles, options: Options) -> float:
    """What one exact likelihood with open blocks may cost."""
    if options.distance in (KENDALL, CAYLEY):
        # Their blocks cost nothing, and their latent rankings as much as their likelihood.
        return math.inf
    people = profiles.n_people
    ranks = people * profiles.n_items
    most = ALLOWED_SECONDS + SECONDS_A_LATENT_RANK * ranks
    if not are_whole(profiles.people):
        return max(most, SECONDS_TO_SPARE_ROUNDING)
    if options.clusters > 1 or options.distance in RUGGED:
        # With many modes, the exact likelihood's better search and mixing are worth a slower fit.
        return most
    saved = _latent_seconds(profiles) - MARGINAL_EXTRA_SECONDS
    return min(most, saved / (LIKELIHOODS_AN_ITEM * profiles.n_items))


def _latent_seconds(profiles: Profiles) -> float:
    """The rough cost of a whole latent fit of one group without edges."""
    people = profiles.n_people
    return FIT_SECONDS_A_RANK * people * profiles.n_items * (1 + people / PEOPLE_FOR_NEAR_TIES)


def _most_links(profiles: Profiles, options: Options) -> float:
    if options.distance == HAMMING:
        # Latent rankings with edges hardly mix under this distance, however few there are.
        return MOST_LINKS
    if profiles.n_people <= PEOPLE_TO_SUM_EDGES:
        # Latent rankings need whole people, and rounding matters most where they are few.
        return 0 if are_whole(profiles.people) else LINKS_A_PERSON * PEOPLE_TO_SUM_EDGES
    return min(LINKS_A_PERSON * profiles.n_people, MOST_LINKS)

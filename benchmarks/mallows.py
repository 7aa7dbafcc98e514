"""The Mallows model by size and by distance, and beside the R package BayesMallows."""

from typing import NamedTuple

import numpy as np
from manual import heading, line
from measuring import (
    SEED,
    SEED_LINE,
    apart,
    best_of,
    figure,
    main,
    processors,
    r_peer,
    real,
    run_r,
    section_5,
    shown,
    sized,
    timed,
)

import preflearn as pf
from preflearn import simulate
from preflearn.inference.diagnostics import diagnose
from preflearn.permutations.distances import distance_code
from preflearn.permutations.partition import alpha_for_agreement

DISTANCES = ["footrule", "spearman", "kendall", "cayley", "hamming", "ulam"]
CHAINS = 4
DEFAULT_ESS = 400
PEER = """
suppressMessages(library(BayesMallows))
table <- read.csv("data.csv")
data <- if ("winner" %in% names(table)) {{
  setup_rank_data(preferences = data.frame(
    assessor = table$assessor, bottom_item = table$loser, top_item = table$winner))
}} else setup_rank_data(as.matrix(table))
set.seed(1)
for (chain in 1:{chains}) {{
  seconds <- system.time(fit <- compute_mallows(data, set_model_options({model}),
    set_compute_options({options}), set_priors(lambda = 0.1), pfun_estimate = {partition}))
  writeBin(seconds[["elapsed"]], paste0("seconds", chain, ".bin"))
  writeBin(as.double(fit$alpha$value), paste0("alpha", chain, ".bin"))
  writeBin(as.double(fit$rho$value), paste0("rho", chain, ".bin"))
}}
"""


class Timing(NamedTuple):
    seconds: float
    converged: bool


def potatoes():
    return pf.read(real("rankings/potato_visual.csv"))


def smallest_ess(alpha, ranks):
    """Over alpha and every rank whose sd is above 0.1."""
    _, sd, _, ess = diagnose(ranks)
    return min(diagnose(alpha[..., None]).ess[0], ess[sd > 0.1].min(initial=np.inf))


def our_rate(data, min_ess):
    """The median ESS per second of whole warm calls."""
    rates = []
    for seed in range(sized(8, 2)):
        seconds, fit = timed(pf.Mallows(alpha_rate=0.1).fit, data, seed, threads=1, min_ess=min_ess)
        rates.append(smallest_ess(fit.draws["alpha"], fit.draws["consensus"]) / seconds)
    return np.median(rates[1:])


def run_peer(data, options, chains=CHAINS, model="", partition="NULL"):
    """The seconds that its chains took one after another, and their draws of alpha and rho."""
    script = PEER.format(chains=chains, options=options, model=model, partition=partition)
    found = run_r(script, data.to_table())
    seconds, alpha, rho = (
        np.array([found[f"{name}{chain + 1}"] for chain in range(chains)])
        for name in ("seconds", "alpha", "rho")
    )
    return seconds.sum(), alpha, rho.reshape(chains, -1, data.n_items)


def against_peer():
    yield f"Against {r_peer('BayesMallows')}. {SEED_LINE}"
    # Thinning its output, above all the cluster labels, makes the peer several times faster.
    jobs = {
        "Potatoes, 12 × 20": (
            potatoes(),
            400_000,
            'rho_proposal="swap", leap_size=2, alpha_prop_sd=0.15, alpha_jump=10, rho_thinning=50',
        ),
        "Simulated, 200 × 50": (
            simulate.mallows(200, 50, 3, seed=SEED),
            400_000,
            "leap_size=4, alpha_prop_sd=0.04, alpha_jump=20, rho_thinning=100",
        ),
        "Plackett-Luce data, 50 × 20": (
            simulate.plackett_luce(20, 50, seed=SEED),
            400_000,
            "leap_size=2, alpha_prop_sd=0.1, alpha_jump=10, rho_thinning=50",
        ),
        "Beaches, 60 × 15, pairs": (
            pf.read(real("pairwise/beach_preferences.csv")),
            100_000,
            "rho_thinning=10",
        ),
    }
    columns = "Peer, ESS/s", "Ours, defaults", "Ratio", "Ours, `min_ess=4000`", "Ratio"
    yield heading("Data", "Vectors", *columns, labels=2)
    with processors() as ways:
        for name, (data, steps, tuning) in jobs.items():
            steps = sized(steps, steps // 50)
            seconds, *draws = run_peer(data, f"nmc={steps}, clus_thinning={steps // 10}, {tuning}")
            theirs = smallest_ess(*(each[:, each.shape[1] // 10 :] for each in draws)) / seconds
            for vectors, run in ways.items():
                rates = (run(our_rate, data, min_ess) for min_ess in (DEFAULT_ESS, 4000))
                cells = (f"{figure(rate)} | {figure(rate / theirs)}×" for rate in rates)
                yield line(name, vectors, figure(theirs), *cells)


def median_fit(model, data, runs):
    """The median seconds of some fits, and whether they all converged."""
    limit = sized(60, 0.5)
    found = [timed(model.fit, data, seed, max_seconds=limit) for seed in range(sized(runs, 1))]
    converged = all(fit.converged for _, fit in found)
    return Timing(float(np.median([seconds for seconds, _ in found])), converged)


def mixture_against_peer():
    r_peer("BayesMallows")
    yield SEED_LINE
    data, options = section_5(), "nmc=1000, rho_thinning=10, clus_thinning=100"
    grid = 'estimate_partition_function("asymptotic", seq(0.01, 10, 0.5), 100, "footrule", 50, 50)'
    theirs = 100 * run_peer(data, options, 1, "n_clusters=3", grid)[0]
    columns = "Peer, 100,000 iterations", "Ours, to convergence", "Ratio"
    yield heading("Data", "Vectors", *columns, labels=2)
    name = f"{len(data):,} × 100, top 20, three clusters"
    with processors() as ways:
        for vectors, run in ways.items():
            ours = run(median_fit, pf.Mallows(clusters=3), data, 5)
            ratio = f"{figure(theirs / ours.seconds)}×"
            yield line(name, vectors, shown(theirs), shown(ours.seconds, ours), ratio)


def fit_and_recommend(data):
    fit = timed(pf.Mallows().fit, data, seed=SEED, max_seconds=sized(60, 0.5))[1]
    listing, lists = timed(fit.recommend, 3)
    return shown(listing) if len(lists) else ""


def sized_data():
    def drawn(assessors, items):
        return simulate.mallows(sized(assessors, 10), sized(items, 25), 3, seed=SEED)

    def noisy(assessors, items, pairs):
        return simulate.pairs(drawn(assessors, items), pairs, theta=0.1, seed=SEED)

    yield "100 × 1,000", drawn(100, 1000)
    yield "1,000 × 100, top 20", simulate.top_k(drawn(1000, 100), 20)
    for people in 500, 5000:
        yield f"{people:,} × 20, top 5", simulate.top_k(drawn(people, 20), 5)
    unsuited = simulate.plackett_luce(20, sized(5000, 10), seed=SEED)
    yield "5,000 × 20, top 5, from Plackett-Luce", simulate.top_k(unsuited, 5)
    for people in 200, 2000:
        yield f"{people:,} × 15, 25 pairs", simulate.pairs(drawn(people, 15), 25, seed=SEED)
    for people in 200, 2000:
        yield f"{people:,} × 15, 25 noisy pairs", noisy(people, 15, 25)
    for people in 500, 5000:
        yield f"{people:,} × 50, 40 noisy pairs", noisy(people, 50, 40)
    yield "2,000 × 200, 10 clicks", simulate.top_clicks(drawn(2000, 200), 10)


def sizes():
    yield SEED_LINE
    with processors() as ways:
        fits = (f"Fit, {vectors}" for vectors in ways)
        yield heading("Assessors × items", *fits, "Top 3 for everyone", "Peak memory")
        for name, data in sized_data():
            timings = [run(median_fit, pf.Mallows(), data, 1) for run in ways.values()]
            listing, megabytes = apart(fit_and_recommend, data)
            cells = (shown(timing.seconds, timing) for timing in timings)
            yield line(name, *cells, listing, f"{megabytes:,.0f} MB")


def distances():
    def ballots(name):
        return pf.read(real(f"rankings/{name}.csv"), unranked="below")

    jobs = {
        "Potatoes, 12 × 20": potatoes(),
        "APA, 15,449 × 5, top k": ballots("apa_1980"),
        "Dublin West, 29,988 × 9, top k": ballots("dublin_west_2002"),
        "Beaches, 60 × 15, pairs": pf.read(real("pairwise/beach_preferences.csv")),
        "Sounds, 46 × 12, pairs with mistakes": pf.read(real("pairwise/sounds.csv")),
    }
    yield heading("Data", *map(str.capitalize, DISTANCES))
    for name, data in jobs.items():
        limit = {"seed": 1, "max_seconds": sized(60, 0.1)}
        runs = (best_of(pf.Mallows(each).fit, data, **limit) for each in DISTANCES)
        yield line(name, *(shown(seconds) if fit.converged else "–" for seconds, fit in runs))
    yield ""
    yield from rugged_distances()


def rugged_distances():
    def drawn(distance, agreement, top):
        assessors, items = (1000, 100) if top else (200, 50)
        assessors, items = sized(assessors, 30), sized(items, 25)
        if agreement is None:
            full = simulate.mallows(assessors, items, 3, seed=SEED)
        else:
            alpha = float(alpha_for_agreement(items, agreement, distance_code(distance)))
            full = simulate.mallows(assessors, items, alpha, distance, seed=SEED)
        return simulate.top_k(full, 20) if top else full

    yield SEED_LINE
    rugged = DISTANCES[3:]
    sources = {f"Own model, agreement {each}": each for each in (0.5, 0.1, 0.01)}
    yield heading("Data", "Drawn from", *map(str.capitalize, rugged))
    for name, top in (("200 × 50", False), ("1,000 × 100, top 20", True)):
        for source, agreement in (sources | {"Footrule, α = 3": None}).items():
            limit = {"max_seconds": sized(60, 0.1)}
            runs = (timed(pf.Mallows(d).fit, drawn(d, agreement, top), **limit) for d in rugged)
            yield line(name, source, *(shown(time) if fit.converged else "–" for time, fit in runs))


TABLES = {
    "bayesmallows": against_peer,
    "bayesmallows-mixture": mixture_against_peer,
    "sizes": sizes,
    "distances": distances,
}

if __name__ == "__main__":
    main(TABLES)

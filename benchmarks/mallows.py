"""Times the Mallows model, beside the R package BayesMallows where that is installed.

python benchmarks/mallows.py [peer] [sizes] [distances]
"""

import shutil
import subprocess
import tempfile
import time
import tracemalloc
from pathlib import Path

import numpy as np
from measuring import DATA, heading, row, run_parts, section_5, shown, timed

import preflearn as pf
from preflearn import simulate
from preflearn.sampling.diagnostics import diagnose

DISTANCES = ["footrule", "spearman", "kendall", "cayley", "hamming", "ulam"]
CHAINS = 4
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
  cat(seconds[["elapsed"]], "\\n")
  writeBin(as.double(fit$alpha$value), paste0("alpha", chain))
  writeBin(as.double(fit$rho$value), paste0("rho", chain))
}}
"""


def real(name, **options):
    return pf.read(DATA / name, **options)


def potatoes():
    return real("rankings/potato_visual.csv")


def smallest_ess(alpha, ranks):
    """Over alpha and every rank whose sd is above 0.1."""
    _, sd, _, ess = diagnose(ranks)
    return min(diagnose(alpha[..., None])[3, 0], ess[sd > 0.1].min(initial=np.inf))


def our_rate(data, **settings):
    """The median ESS per second of whole warm calls."""
    rates = []
    for seed in range(8):
        start = time.perf_counter()
        fit = pf.Mallows(alpha_rate=0.1).fit(data, seed=seed, threads=1, **settings)
        seconds = time.perf_counter() - start
        rates.append(smallest_ess(fit.draws["alpha"], fit.draws["consensus"]) / seconds)
    return np.median(rates[1:])


def run_peer(data, options, chains=CHAINS, model="", partition="NULL"):
    """The seconds that its chains took one after another, and their draws of alpha and rho."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        data.to_table().to_csv(folder / "data.csv", index=False)
        script = PEER.format(chains=chains, options=options, model=model, partition=partition)
        (folder / "peer.R").write_text(script)
        done = subprocess.run(["Rscript", "peer.R"], cwd=folder, capture_output=True, check=True)
        alpha, rho = (
            np.array([np.fromfile(folder / f"{name}{chain + 1}") for chain in range(chains)])
            for name in ("alpha", "rho")
        )
    return sum(map(float, done.stdout.split())), alpha, rho.reshape(chains, -1, data.n_items)


def against_peer():
    installed = shutil.which("Rscript") and not subprocess.call(
        ["Rscript", "-e", "library(BayesMallows)"], stderr=subprocess.DEVNULL
    )
    if not installed:
        print("BayesMallows is not installed.")
        return
    # Thinning its output, above all the cluster labels, makes the peer several times faster.
    jobs = {
        "Potatoes, 12 × 20": (
            potatoes(),
            'nmc=400000, rho_proposal="swap", leap_size=2, alpha_prop_sd=0.15, alpha_jump=10, '
            "rho_thinning=50, clus_thinning=40000",
        ),
        "Simulated, 200 × 50": (
            simulate.mallows(200, 50, 3, seed=2),
            "nmc=400000, leap_size=4, alpha_prop_sd=0.04, alpha_jump=20, rho_thinning=100, "
            "clus_thinning=40000",
        ),
        "Beaches, 60 × 15, pairs": (
            real("pairwise/beach_preferences.csv"),
            "nmc=100000, rho_thinning=10, clus_thinning=10000",
        ),
    }
    heading("Data", "Peer, ESS/s", "Ours", "Ratio", "Ours, min_ess=4000", "Ratio")
    for name, (data, options) in jobs.items():
        seconds, *draws = run_peer(data, options)
        theirs = smallest_ess(*(each[:, each.shape[1] // 10 :] for each in draws)) / seconds
        ours = our_rate(data), our_rate(data, min_ess=4000)
        row(name, f"{theirs:,.0f}", *(f"{rate:,.0f} | {rate / theirs:,.0f}×" for rate in ours))
    data = section_5()
    grid = 'estimate_partition_function("asymptotic", seq(0.01, 10, 0.5), 100, "footrule", 50, 50)'
    theirs = (
        100
        * run_peer(data, "nmc=1000, rho_thinning=10, clus_thinning=100", 1, "n_clusters=3", grid)[0]
    )
    seconds, fit = timed(pf.Mallows(clusters=3).fit, data, seed=1)
    found = fit.memberships().idxmax(axis=1)
    truth = data.covariates.cluster
    right = truth.groupby(found).agg(lambda labels: labels.value_counts().max()).sum() / len(truth)
    shares = np.sort(truth.value_counts(normalize=True))[::-1]
    heading("Mixture", "Peer, 100,000 iterations", "Ours, two cores", "Ratio", "Right", "Weights")
    row(
        "2,000 × 100, top 20, 3 clusters",
        f"{theirs:.0f} s | {seconds:.1f} s | {theirs / seconds:.0f}× | {right:.1%}",
        f"within {np.abs(fit.weights - shares).max():.3f}",
    )


def sizes():
    def drawn(assessors, items):
        return simulate.mallows(assessors, items, 3, seed=3)

    jobs = {
        "Potatoes, top k": lambda: simulate.top_k(
            potatoes(), [10, 10, 6, 6, 6, 7, 4, 10, 11, 6, 12, 5]
        ),
        "5,000 × 10": lambda: drawn(5000, 10),
        "1,000,000 × 20": lambda: drawn(10**6, 20),
        "100 × 1,000": lambda: drawn(100, 1000),
        "1,000 × 100, top 20": lambda: simulate.top_k(drawn(1000, 100), 20),
        "Sounds, 46 × 12, pairs with mistakes": lambda: real("pairwise/sounds.csv"),
        "500 × 50, 40 noisy pairs": lambda: simulate.pairs(drawn(500, 50), 40, theta=0.1, seed=3),
        "5,000 × 50, 40 noisy pairs": lambda: simulate.pairs(
            drawn(5000, 50), 40, theta=0.1, seed=3
        ),
        "2,000 × 200, 10 clicks": lambda: simulate.top_clicks(drawn(2000, 200), 10),
        "20,000 × 200, 10 clicks": lambda: simulate.top_clicks(drawn(20000, 200), 10),
    }
    heading("Assessors × items", "Fit", "Peak memory", "Top 3 for everyone")
    for name, make in jobs.items():
        data = make()
        timed(pf.Mallows().fit, data, max_seconds=0)
        tracemalloc.start()
        seconds, fit = timed(pf.Mallows().fit, data, seed=1)
        peak = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        took, lists = timed(fit.recommend, 3)
        row(name, shown(seconds, fit), f"{peak / 1e6:,.0f} MB", shown(took) if len(lists) else "")


def distances():
    jobs = {
        "Potatoes": potatoes(),
        "APA, 15,449 × 5, top k": real("rankings/apa_1980.csv", unranked="below"),
        "Dublin West, 29,988 × 9, top k": real("rankings/dublin_west_2002.csv", unranked="below"),
        "Beaches": real("pairwise/beach_preferences.csv"),
        "Sounds": real("pairwise/sounds.csv"),
    }
    pf.Mallows().fit(potatoes())  # The first fit loads libraries.
    heading("Data", *DISTANCES)
    for name, data in jobs.items():
        fits = (timed(pf.Mallows(each).fit, data, seed=1, max_seconds=20) for each in DISTANCES)
        row(name, *(shown(*fit) for fit in fits))


if __name__ == "__main__":
    run_parts({"peer": against_peer, "sizes": sizes, "distances": distances})

"""`update` with 1% more data, against fitting everything again."""

import numpy as np
from manual import heading, line
from measuring import SEED, SEED_LINE, best_of, figure, main, section_5, shown, sized, spread, timed

import preflearn as pf
from preflearn import simulate


def cases():
    def rows(count):
        return sized(count, 200)

    top = simulate.top_k(simulate.mallows(rows(30_000), 10, seed=SEED), 4)
    yield pf.Mallows(), "30,000 × 10, top 4", top
    for family in pf.Mallows, pf.PlackettLuce:
        yield family(clusters=3), "2,000 × 100, top 20", section_5()
    yield pf.PlackettLuce(), "50,000 × 20", simulate.plackett_luce(20, rows(50_000), seed=SEED)
    yield pf.Thurstone(), "5,000 × 10", simulate.thurstone(10, rows(5000), seed=SEED)
    yield (
        pf.Thurstone(),
        "400 × 40, from Mallows",
        simulate.mallows(rows(400), sized(40, 5), seed=SEED),
    )
    contests = simulate.mallows_bradley_terry(spread(sized(18, 6), 0.2), rows(1000), seed=SEED)
    yield pf.MallowsBradleyTerry(), "1,000 × 18", contests
    games = simulate.bradley_terry(spread(sized(2000, 10)), rows(40_000), seed=SEED)
    yield pf.BradleyTerry(), "40,000 comparisons of 2,000", games
    pairs = simulate.hierarchical_bradley_terry(spread(10, 0.3), sized(300, 10), 20, seed=SEED)
    yield pf.HierarchicalBradleyTerry(), "300 × 10, 20 pairs each", pairs
    clicks = simulate.clicks(rows(20_000), sized(5000, 100), 50, seed=SEED)
    for model in pf.MatrixFactorization(), pf.MatrixFactorization(32, 20, 2):
        yield model, "A million clicks", clicks


def updates():
    yield SEED_LINE
    yield heading("Model", "Data", "Fit again", "Update", "Ratio", labels=2)
    for model, name, data in cases():
        sampled = not isinstance(model, pf.MatrixFactorization)
        options = {"seed": SEED} | ({"max_seconds": sized(20, 1)} if sampled else {})
        new = np.random.default_rng(SEED).permutation(len(data)) < len(data) / 100
        _, earlier = timed(model.fit, data.take(~new), **options)
        whole, later = best_of(model.fit, data, **options), best_of(earlier.update, data.take(new))
        ratio = f"{figure(whole[0] / later[0])}×"
        yield line(f"`{model!r}`", name, shown(*whole), shown(*later), ratio)


TABLES = {"updates": updates}

if __name__ == "__main__":
    main(TABLES)

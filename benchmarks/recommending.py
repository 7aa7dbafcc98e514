"""The default for each person, beside EASE, `implicit` and popularity; and single requests."""

import time
from itertools import product

import numpy as np
import pandas as pd
import scipy.linalg  # noqa: F401  (the peer's BLAS must be loaded before it can be limited)
from manual import heading, line
from measuring import figure, main, peer, real, shown, sized
from scipy import sparse
from threadpoolctl import threadpool_limits

import preflearn as pf
from preflearn.compiled import compile_seconds
from preflearn.models.recommenders.validation import hits_in, ndcg

LIKED = 4
COMPLETE = {
    "Potatoes": "rankings/potato_visual.csv",
    "Breakfast": "preflib/00035-00000002.soc",
    "Occupations": "rankings/occupations.csv",
    "APA": "rankings/apa_1980.csv",
    "Dublin West": "rankings/dublin_west_2002.csv",
}
REQUESTS = sized(200, 5)


def movielens():
    path = real("ratings/movielens_small/ratings.csv.gz")
    table = pd.read_csv(path, nrows=sized(None, 5000))
    return table.set_axis(["assessor", "item", "rating", "time"], axis=1)


def processor_seconds(call, *arguments, **options):
    """A call that had to compile is made again."""
    start = time.process_time()
    compiling = compile_seconds()
    result = call(*arguments, **options)
    if compile_seconds() - compiling > 5:
        return processor_seconds(call, *arguments, **options)
    return time.process_time() - start, result


def als(factors, regularization, alpha, matrix):
    from implicit.cpu.als import AlternatingLeastSquares

    model = AlternatingLeastSquares(factors, regularization, alpha, num_threads=1, random_state=1)
    model.fit(sparse.csr_matrix(matrix, dtype=np.float32), show_progress=False)
    return model


def ease_scores(matrix, penalty, histories):
    """Exact EASE over all the items, through the inverse for people, who are fewer."""
    x = matrix.toarray().astype(np.float32)
    solved = np.linalg.inv(x @ x.T + penalty * np.eye(len(x), dtype=np.float32)) @ x
    own = np.einsum("ui,ui->i", x, solved)
    return [(history @ x.T) @ solved / (1 - own) for history in histories]


def lists_of(data):
    train, test = pf.holdout(data, "recent")[0]
    is_rated = isinstance(data, pf.Ratings)
    wanted = test.to_matrix() >= (LIKED if is_rated else 1)
    people = np.flatnonzero(wanted.sum(axis=1))
    cells = train.assessor_codes, train.item_codes
    ages = train.time.groupby(train.assessor_codes).rank(ascending=False).to_numpy() - 1

    def matrix(values):
        return sparse.csr_array((values.astype(np.float32), cells), wanted.shape)

    def quality(scores):
        scores = np.array(np.broadcast_to(scores, wanted.shape))
        scores[cells] = -np.inf
        some = np.argpartition(-scores[people], 10)[:, :10]
        order = np.argsort(-np.take_along_axis(scores[people], some, axis=1))
        hits = hits_in(np.take_along_axis(some, order, axis=1), wanted[people])
        return ndcg(hits, wanted.sum(axis=1)[people]).mean()

    inputs = [np.ones(len(train)), *([train.values >= LIKED] if is_rated else [])]
    popular = max(quality(matrix(x).sum(axis=0)) for x in inputs)
    fadings = [1, *(0.5 ** (ages / n) for n in (3, 10, 30)), *(n / (n + ages) for n in (1, 3, 10))]
    ease = np.array(
        [
            list(map(quality, ease_scores(matrix(x), penalty, [matrix(x * f) for f in fadings])))
            for x, penalty in product(inputs, sized((100, 300, 1000), [300]))
        ]
    )
    grid = sized([(32, 128), (10, 30, 100), (2, 6)], [[8], [10], [2]])
    factorized = []
    for x, *settings in product(inputs, *grid):
        known = matrix(x)
        known.eliminate_zeros()
        model = als(*settings, known)
        factorized.append(quality(model.user_factors @ model.item_factors.T))
    seconds, fit = processor_seconds(pf.fit, train, individuals=True, seed=1, threads=1)
    found = popular, max(factorized), ease[:, 0].max(), ease.max(), pf.evaluate(fit, test)["ndcg"]
    return *(f"{each:.3f}" for each in found), shown(seconds)


def lists():
    names = "Popularity", peer("implicit"), "EASE", "EASE, fading", "The default", "Its fit"
    yield heading("MovieLens small, NDCG@10", *names)
    table = movielens()
    yield line("Ratings", *lists_of(pf.Ratings(table)))
    yield line("Read as clicks", *lists_of(pf.Clicks(table.drop(columns="rating"))))


def microseconds(call, *columns):
    """For one call: the mean over the requests, in the quickest of five rounds."""
    rounds = (processor_seconds(lambda: list(map(call, *columns)))[0] for _ in range(5))
    return min(rounds) / REQUESTS * 1e6


def requests():
    yield heading("One request, in µs", "Factors", peer("implicit"), "`serve`", "Ratio", "A table")
    clicks = pf.Clicks(movielens()[["assessor", "item"]])
    matrix = sparse.csr_matrix(clicks.to_matrix(), dtype=np.float32)
    random = np.random.default_rng(0)
    people = random.integers(matrix.shape[0], size=REQUESTS)
    items = random.choice(matrix.indices, REQUESTS)
    rows = [matrix[person] for person in people]
    histories = [clicks.items[row.indices].tolist() for row in rows]
    visits = [pf.Clicks({"assessor": "new", "item": history}) for history in histories]
    who = clicks.assessors[people].tolist()
    what = clicks.items[items].tolist()

    def beside(factors):
        model = als(factors, 20, 3, matrix)
        fit = pf.MatrixFactorization(factors, 20, 2, 15).fit(clicks, seed=1, threads=1)
        times = {
            "A known person": (
                microseconds(model.recommend, people, rows),
                microseconds(lambda person: fit.serve(10, person), who),
                microseconds(lambda person: fit.recommend(10, [person]), who),
            ),
            "A newcomer": (
                microseconds(lambda row: model.recommend(0, row, recalculate_user=True), rows),
                microseconds(lambda history: fit.serve(10, history=history), histories),
                microseconds(lambda visit: fit.predict(visit).recommend(10), visits),
            ),
            "Similar items": (
                microseconds(lambda item: model.similar_items(item, N=11), items),
                microseconds(lambda item: fit.serve(10, similar_to=item), what),
                microseconds(fit.similar_items, what),
            ),
        }
        for name, (theirs, ours, table) in times.items():
            ratio = f"{figure(theirs / ours)}×"
            yield line(name, factors, figure(theirs), figure(ours), ratio, figure(table))

    for factors in (32, 128):
        yield from beside(factors)


def complete_rankings(name):
    data = pf.read(real(name), unranked="below" if name.endswith("csv") else None).one_row_each()
    ranks = data.rank_table().dropna().astype(float)
    return ranks.sample(min(len(ranks), sized(2500, 25)), random_state=0).reset_index(drop=True)


def cuts(ranks):
    """By name: what is known, the ranks of what is asked for, and how many items are."""
    n = ranks.shape[1]
    rest = ranks.where(ranks > 3).rank(axis=1)
    yield "Top 3", pf.Rankings(ranks.where(ranks <= 3), "below"), rest, min(3, n - 4)
    size = min(5, n - 2)
    seen = np.random.default_rng(0).random(ranks.shape).argsort(axis=1) < size
    subsets = pf.Rankings(ranks.where(seen).rank(axis=1), "unseen")
    yield f"{size} at random", subsets, ranks, min(3, n - 3)


def records(fit, truth, m):
    """For each person, the share of her list that is right, and the share that the fit expects."""
    rows = fit.recommend(m)
    ranks = truth.to_numpy()[rows["assessor"], truth.columns.get_indexer(rows["item"])]
    return rows.assign(right=ranks <= m).groupby("assessor")[["right", "probability"]].mean()


def next_items():
    names = "Mallows", "The default", "It chose", "Its lead", "Stated, less right", "Its fit"
    yield heading("People × items", "Known", *names)
    options = {"seed": 1, "min_ess": 100, "threads": 1}
    for title, name in COMPLETE.items():
        ranks = complete_rankings(name)
        for known, data, truth, m in cuts(ranks):
            seconds, fit = processor_seconds(pf.fit, data, individuals=True, **options)
            ours = records(fit, truth, m)
            rival = records(pf.Mallows().fit(data, **options), truth, m)["right"]
            shares = (f"{each.mean():.3f}" for each in (rival, ours["right"]))
            gaps = ours["right"] - rival, ours["probability"] - ours["right"]
            errors = (f"{gap.mean():+.3f} ± {gap.sem():.3f}" for gap in gaps)
            size = f"{title}, {len(ranks):,} × {ranks.shape[1]}"
            yield line(size, known, *shares, type(fit.model).__name__, *errors, shown(seconds))


TABLES = {"lists": lists, "cut-rankings": next_items, "requests": requests}

if __name__ == "__main__":
    with threadpool_limits(1, "blas"):
        main(TABLES)

"""Matrix factorization beside `implicit` and scikit-surprise.

BLAS runs on one thread, as `implicit` advises. Leave OPENBLAS_CORETYPE unset, or it is slowed.
"""

import numpy as np
import pandas as pd
import scipy.linalg  # noqa: F401  (the peer's BLAS must be loaded before it can be limited)
from manual import heading, line
from measuring import best_of, main, peer, real, shown, sized, timed, versus
from scipy import sparse
from threadpoolctl import threadpool_limits

import preflearn as pf
from preflearn.models.recommenders.validation import hits_in, ndcg

MOVIELENS = "ratings/movielens_small"
ITERATIONS = sized(15, 2)


def movielens():
    table = pd.read_csv(real(f"{MOVIELENS}/ratings.csv.gz"), nrows=sized(None, 10_000))
    names = {"userId": "assessor", "movieId": "item", "rating": "rating"}
    return table[list(names)].rename(columns=names)


def split(clicks):
    """Matrices of 80% of the clicked cells, and of the others."""
    cells = clicks.to_matrix().tocoo()
    hidden = np.random.default_rng(0).random(cells.nnz) < 0.2
    return [
        sparse.csr_matrix((np.ones(m.sum(), "f4"), (cells.row[m], cells.col[m])), cells.shape)
        for m in (~hidden, hidden)
    ]


def quality(lists, hidden):
    sizes = np.diff(hidden.indptr)
    return ndcg(hits_in(lists, hidden)[sizes > 0], sizes[sizes > 0]).mean()


def lists_of(recommended):
    return recommended["item"].to_numpy().reshape(-1, 10)


def beside_implicit(known, hidden, factors, threads, regularization, seeds):
    """The same loss and iterations. The peer's `alpha` is the whole confidence of a click."""
    from implicit.cpu.als import AlternatingLeastSquares

    batches = np.array_split(np.arange(known.shape[0]), known.shape[0] // 1000 + 1)

    def ours(seed):
        model = pf.MatrixFactorization(factors, regularization, 2, ITERATIONS)
        return model.fit(pf.Clicks(known), seed=seed, threads=threads)

    def theirs(seed):
        options = {"iterations": ITERATIONS, "num_threads": threads, "random_state": seed}
        model = AlternatingLeastSquares(factors, regularization, alpha=3, **options)
        model.fit(known, show_progress=False)
        return model

    def top_ten(model):
        return np.vstack([model.recommend(some, known[some], N=10)[0] for some in batches])

    times, qualities = [], []
    for seed in range(1, seeds + 1):
        (fitting, fit), (their_fitting, model) = timed(ours, seed), timed(theirs, seed)
        (listing, lists), (their_listing, other) = timed(fit.recommend, 10), timed(top_ten, model)
        times.append((their_fitting, fitting, their_listing, listing))
        qualities.append((quality(other, hidden), quality(lists_of(lists), hidden)))
    best, means = np.min(times, axis=0), np.mean(qualities, axis=0)
    return *versus(*best[:2]), versus(*best[2:])[2], *(f"{each:.4f}" for each in means)


def against_implicit():
    yield f"Against {peer('implicit')}.\n"
    names = "Peer's fit", "Ours", "Ratio", "Top 10, ratio", "Peer's NDCG@10", "Ours"
    yield heading("Clicks", "Factors", "Threads", *names)
    cells = split(pf.Clicks(movielens()))
    for factors in (32, 64, 128):
        for threads in (1, 2):
            found = beside_implicit(*cells, factors, threads, 20, seeds=sized(5, 2))
            yield line("MovieLens small", factors, threads, *found)
    sizes = sized((100_000, 30_000, 100), (500, 300, 20))
    cells = split(pf.simulate.clicks(*sizes, factors=50, seed=1))
    yield line("10 million, simulated", 64, 2, *beside_implicit(*cells, 64, 2, 100, seeds=1))


def against_surprise():
    name = peer("scikit-surprise")
    import surprise

    table = movielens()
    hidden = np.random.default_rng(0).random(len(table)) < 0.2
    known, test = table[~hidden], table[hidden]

    def row(name, seconds, predicted):
        error = np.sqrt(np.mean((predicted - test["rating"]) ** 2))
        return line(name, shown(seconds), f"{error:.4f}")

    yield heading("MovieLens ratings, one thread", "Fit", "RMSE")
    loaded = surprise.Dataset.load_from_df(known, surprise.Reader(rating_scale=(0.5, 5)))
    seconds, svd = best_of(surprise.SVD(random_state=1).fit, loaded.build_full_trainset())
    pairs = zip(test["assessor"], test["item"], strict=True)
    yield row(f"SVD of {name}", seconds, np.array([svd.predict(*pair).est for pair in pairs]))
    data = pf.Ratings(known, items=table["item"].unique())
    seconds, fit = best_of(pf.MatrixFactorization().fit, data, seed=1, threads=1)
    predicted = fit.predicted_ratings(test["assessor"], test["item"])
    yield row("`MatrixFactorization()`, tuning included", seconds, predicted)


def cold():
    """A fifth of the films are left out of training, and then predicted from their genres."""
    table = movielens()
    genres = pd.read_csv(real(f"{MOVIELENS}/movies.csv"), index_col="movieId")[["genres"]]
    results = []
    for seed in range(sized(5, 2)):
        new = genres.index[np.random.default_rng(seed).random(len(genres)) < 0.2]
        known, test = table[~table["item"].isin(new)], table[table["item"].isin(new)]
        wanted = pf.Clicks(test, items=genres.index)
        errors, gains = [], []
        for features in (None, genres):
            model = pf.MatrixFactorization()
            fit = model.fit(pf.Ratings(known, genres.index), seed=1, item_features=features)
            predicted = fit.predicted_ratings(test["assessor"], test["item"])
            errors.append(np.sqrt(np.mean((predicted - test["rating"]) ** 2)))
            fit = model.fit(pf.Clicks(known, genres.index), seed=1, item_features=features)
            lists = genres.index.get_indexer(
                fit.recommend(10, wanted.assessors, candidates=new)["item"]
            ).reshape(-1, 10)
            if features is None:  # All the scores are zero, so any list is as good as another.
                codes, random = genres.index.get_indexer(new), np.random.default_rng(seed)
                lists = np.array([random.choice(codes, 10, replace=False) for _ in lists])
            gains.append(quality(lists, wanted.to_matrix()))
        results.append([errors, gains])
    yield heading("Films left out of training, 5 splits", "No features", "Genres", "Difference")
    for name, values in zip(("RMSE", "NDCG@10"), np.swapaxes(results, 0, 1), strict=True):
        gaps = values[:, 1] - values[:, 0]
        gap = f"{gaps.mean():+.4f} ± {gaps.std(ddof=1) / len(gaps) ** 0.5:.4f}"
        yield line(name, *(f"{mean:.4f}" for mean in values.mean(axis=0)), gap)


TABLES = {"implicit": against_implicit, "surprise": against_surprise, "new-items": cold}

if __name__ == "__main__":
    with threadpool_limits(1, "blas"):
        main(TABLES)

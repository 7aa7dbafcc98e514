"""Matrix factorization beside `implicit` and scikit-surprise.

    python benchmarks/factorization.py [fit] [large] [ratings] [update] [cold]

MovieLens small is read from ../shared. The peers are optional. BLAS runs on one thread, as
`implicit` advises; leave OPENBLAS_CORETYPE unset, or the peer is slowed.
"""

import sys
from importlib.util import find_spec

import numpy as np
import pandas as pd
from measuring import DATA, best_of, heading, row
from scipy import sparse
from threadpoolctl import threadpool_limits

import preflearn as pf
from preflearn.models.factorization.tuning import hits_in, ndcg

MOVIELENS = DATA / "ratings/movielens_small"
ITERATIONS = 15


def versus(ours, theirs):
    return f"{ours:.3g} s", f"{theirs:.3g} s", f"{theirs / ours:.1f}×"


def movielens():
    names = {"userId": "assessor", "movieId": "item"}
    return pd.read_csv(MOVIELENS / "ratings.csv.gz").rename(columns=names)[
        ["assessor", "item", "rating"]
    ]


def large_clicks():
    return pf.simulate.clicks(100_000, 30_000, 100, factors=50, seed=1)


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


def beside_implicit(name, clicks, regularization, repeats, seeds):
    """The same loss and iterations. The peer's `alpha` is the whole confidence of a click."""
    if not find_spec("implicit"):
        return print("\nimplicit is not installed.")
    from implicit.cpu.als import AlternatingLeastSquares

    known, hidden = split(clicks)
    batches = np.array_split(np.arange(known.shape[0]), known.shape[0] // 1000 + 1)

    def top_ten(peer):
        return np.vstack([peer.recommend(some, known[some], N=10)[0] for some in batches])

    heading(
        name,
        "Threads",
        "Fit",
        "implicit",
        "Ratio",
        "Top 10",
        "implicit",
        "Ratio",
        "NDCG@10",
        "implicit",
    )
    for factors in (32, 64, 128):
        for threads in (1, 2):

            def ours(seed=1, factors=factors, threads=threads):
                model = pf.MatrixFactorization(factors, regularization, 2, ITERATIONS)
                return model.fit(pf.Clicks(known), seed=seed, threads=threads)

            def theirs(seed=1, factors=factors, threads=threads):
                options = {"iterations": ITERATIONS, "num_threads": threads, "random_state": seed}
                peer = AlternatingLeastSquares(factors, regularization, alpha=3, **options)
                peer.fit(known, show_progress=False)
                return peer

            (fitting, fit), (peer_fitting, peer) = best_of(ours, repeats), best_of(theirs, repeats)
            listing, lists = best_of(lambda fit=fit: fit.recommend(10), 1)
            peer_listing, peer_lists = best_of(lambda peer=peer: top_ten(peer), repeats)
            qualities = [(quality(lists_of(lists), hidden), quality(peer_lists, hidden))]
            for seed in range(2, seeds + 1):
                both = lists_of(ours(seed).recommend(10)), top_ten(theirs(seed))
                qualities.append([quality(each, hidden) for each in both])
            times = *versus(fitting, peer_fitting), *versus(listing, peer_listing)
            row(
                f"{factors} factors",
                threads,
                *times,
                *(f"{q:.4f}" for q in np.mean(qualities, axis=0)),
            )
    seconds, fit = best_of(lambda: pf.MatrixFactorization().fit(pf.Clicks(known), seed=1), repeats)
    untuned = quality(lists_of(fit.recommend(10)), hidden)
    print(f"\nWith no options: {seconds:.3g} s, NDCG@10 {untuned:.4f}. {fit.notes[-1]}")


def fit():
    beside_implicit("MovieLens small", pf.Clicks(movielens()), 20, repeats=3, seeds=5)


def large():
    beside_implicit("10 million clicks", large_clicks(), 100, repeats=1, seeds=1)


def ratings():
    table = movielens()
    hidden = np.random.default_rng(0).random(len(table)) < 0.2
    known, test = table[~hidden], table[hidden]
    data = pf.Ratings(known, items=table["item"].unique())
    heading("Ratings, one thread", "Fit", "RMSE")

    def report(name, seconds, predicted):
        row(name, f"{seconds:.3g} s", f"{np.sqrt(np.mean((predicted - test['rating']) ** 2)):.4f}")

    given = {"factors": 16, "regularization": 12, "offset_regularization": 4}
    for options in ({}, given, given | {"solver": "sgd"}):
        model = pf.MatrixFactorization(**options)
        seconds, fit = best_of(lambda model=model: model.fit(data, seed=1, threads=1))
        report(f"`{model}`", seconds, fit.predicted_ratings(test["assessor"], test["item"]))
    if find_spec("surprise"):
        import surprise

        loaded = surprise.Dataset.load_from_df(known, surprise.Reader(rating_scale=(0.5, 5)))
        trainset = loaded.build_full_trainset()
        seconds, peer = best_of(lambda: surprise.SVD(random_state=1).fit(trainset))
        pairs = zip(test["assessor"], test["item"], strict=True)
        report("scikit-surprise SVD", seconds, np.array([peer.predict(*p).est for p in pairs]))


def update():
    heading("After 1% more data", "Settings", "Update", "Start again", "Ratio", "Loss ratio")
    table = movielens()
    for data in (pf.Ratings(table), pf.Clicks(table), large_clicks()):
        late = np.random.default_rng(0).random(len(data)) < 0.01
        early, more, repeats = data.take(~late), data.take(late), 3 if len(data) < 10**6 else 1
        first = pf.MatrixFactorization().fit(early, seed=1)
        chosen = {name: value for name, value in vars(first.settings).items() if value}
        fixed = pf.MatrixFactorization(**chosen)
        best = fixed.fit(data, seed=1).losses[-1]
        for name, fit in (("chosen", first), ("given", fixed.fit(early, seed=1))):
            updating, updated = best_of(lambda fit=fit, more=more: fit.update(more), repeats)
            again, _ = best_of(lambda fit=fit, data=data: fit.model.fit(data, seed=1), repeats)
            row(data.describe(), name, *versus(updating, again), f"{updated.losses[-1] / best:.4f}")


def cold():
    """A fifth of the films are left out of training, and then predicted from their genres."""
    table = movielens()
    genres = pd.read_csv(MOVIELENS / "movies.csv", index_col="movieId")[["genres"]]
    results = []
    for seed in range(5):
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
    heading("Films left out of training, 5 splits", "No features", "Genres", "Difference")
    for name, values in zip(("RMSE", "NDCG@10"), np.swapaxes(results, 0, 1), strict=True):
        gaps = values[:, 1] - values[:, 0]
        gap = f"{gaps.mean():+.4f} ± {gaps.std(ddof=1) / len(gaps) ** 0.5:.4f}"
        row(name, *(f"{mean:.4f}" for mean in values.mean(axis=0)), gap)


if __name__ == "__main__":
    parts = {part.__name__: part for part in (fit, large, ratings, update, cold)}
    pf.MatrixFactorization().fit(pf.simulate.clicks(50, 20, seed=1), seed=1).recommend(1)
    import scipy.linalg  # noqa: F401  (the peer's BLAS must be loaded before it can be limited)

    with threadpool_limits(1, "blas"):
        for name in sys.argv[1:] or parts:
            if name == "large" or MOVIELENS.is_dir():
                parts[name]()
            else:
                print(f"\nSkipped {name}: it needs MovieLens small in ../shared.")

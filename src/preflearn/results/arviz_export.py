"""A fit's draws, labelled, for ArviZ."""

from typing import TYPE_CHECKING, Any

import numpy as np

from preflearn import __version__

if TYPE_CHECKING:
    from preflearn.results.fit import Fit

_BY_ITEM = ("consensus", "scores", "means", "spreads")


def to_arviz(fit: "Fit") -> Any:
    try:
        import arviz
    except ImportError:
        raise ImportError('to_arviz() needs ArviZ: pip install "preflearn[arviz]"') from None
    mixture = ["cluster"] if fit.draws["consensus"].ndim == 4 else []
    dims = {name: [*mixture, "item"] for name in _BY_ITEM if name in fit.draws}
    for name, draws in fit.draws.items():
        if mixture and name not in dims and draws.shape[2:] == (fit.n_clusters,):
            dims[name] = mixture
    labels = {"coords": {"item": fit.items.to_numpy(), "cluster": np.arange(fit.n_clusters)}}
    if (context := getattr(fit, "context", None)) is not None:
        dims["slopes"] = [*mixture, "covariate", "item"]
        labels["coords"]["covariate"] = context.columns
    posterior = {name: draws.copy() for name, draws in fit.draws.items()}
    if "log_likelihood" in posterior:
        # ArviZ keeps that name for the terms of single observations.
        posterior["total_log_likelihood"] = posterior.pop("log_likelihood")
    if arviz.__version__.startswith("0."):
        tree = arviz.from_dict(posterior=posterior, dims=dims, **labels)
    else:
        tree = arviz.from_dict({"posterior": posterior}, dims=dims, **labels)
    tree.posterior.attrs.update(
        inference_library="preflearn", inference_library_version=__version__
    )
    return tree

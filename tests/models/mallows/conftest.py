import pytest

from preflearn.models.mallows import posterior
from preflearn.models.mallows.choose_sampler import LatentPlan, choose_moves


def always_latent(profiles, options):
    return LatentPlan("the test asks for it", choose_moves(profiles, options))


@pytest.fixture
def latent(monkeypatch):
    """Fit with the sampler that takes any data."""
    monkeypatch.setattr(posterior, "choose_sampler", always_latent)


@pytest.fixture(params=["chosen", "latent"])
def sampler(request):
    """Run a test with the sampler that the model picks, and with the one that takes any data."""
    if request.param == "latent":
        request.getfixturevalue("latent")
    return request.param

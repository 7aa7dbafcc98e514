import pytest

from preflearn.models.mallows import choose_sampler, posterior


def always_latent(profiles, options):
    moves = choose_sampler.choose_moves(profiles, options)
    return choose_sampler.LatentPlan("the test asks for it", moves)


@pytest.fixture(params=["summed out", "latent"])
def sampler(request, monkeypatch):
    """Run a test with a table or the exact likelihood, if any, and with latent rankings."""
    if request.param == "latent":
        monkeypatch.setattr(posterior, "choose_sampler", always_latent)
    else:
        monkeypatch.setattr(choose_sampler, "FIT_SECONDS_A_RANK", 1)
        monkeypatch.setattr(choose_sampler, "PEOPLE_TO_SUM_EDGES", 0)
    return request.param

import pytest

from preflearn.models.mallows import model


@pytest.fixture(params=["chosen", "latent"])
def sampler(request, monkeypatch):
    """Run a test with the sampler that the model picks, and with the one that takes any data."""
    if request.param == "latent":
        monkeypatch.setattr(model, "has_table", lambda *_: False)
        monkeypatch.setattr(model, "worth_summing", lambda *_: None)
    return request.param

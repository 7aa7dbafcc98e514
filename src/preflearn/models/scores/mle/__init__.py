"""Maximum likelihood for the score models, with standard errors."""

"""The sampler for a consensus that moves from period to period."""

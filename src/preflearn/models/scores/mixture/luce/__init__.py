"""Compiled accelerators for mixtures of Plackett-Luce models with gamma priors and no covariates.

The general mixture gives the same posterior without them. Each file says what it gains.
"""

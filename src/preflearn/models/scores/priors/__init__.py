"""Priors on a predictor's coefficients, and how they are joined into one."""

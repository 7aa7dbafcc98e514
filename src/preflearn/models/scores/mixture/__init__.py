"""Mixtures of score models: clusters of assessors, each with scores of its own."""

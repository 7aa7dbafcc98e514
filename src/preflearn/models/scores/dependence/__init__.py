"""Wider draws where rows belong together, as one judge's votes do."""

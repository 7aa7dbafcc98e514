"""How the assessors of comparisons differ, given the scores: their habits and their influence."""

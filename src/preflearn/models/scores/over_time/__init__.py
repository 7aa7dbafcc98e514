"""Scores that change over time."""

"""Distances between rankings, their partition functions, and draws from the Mallows model."""

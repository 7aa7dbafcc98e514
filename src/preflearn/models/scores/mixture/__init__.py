"""Mixtures of Plackett-Luce models, with a given or an unknown number of clusters."""

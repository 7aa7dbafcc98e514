"""The hierarchical model: each person has *own scores*, which vary around shared *means*."""

"""A consensus that changes over time."""

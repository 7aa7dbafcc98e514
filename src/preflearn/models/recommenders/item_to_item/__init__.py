"""The item-to-item model: each item in a history speaks for some others."""

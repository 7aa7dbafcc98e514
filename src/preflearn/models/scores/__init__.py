"""Models that give each item a score."""

"""Scores that each assessor has for herself."""

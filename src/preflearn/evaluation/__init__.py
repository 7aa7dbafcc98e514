"""Hold-out, measures of prediction, and the comparison of models."""

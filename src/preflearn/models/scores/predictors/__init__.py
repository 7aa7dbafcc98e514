"""Linear maps from the parameters to the score of each item in each row."""

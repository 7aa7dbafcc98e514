"""The probability of the data given the score of each item in each row."""

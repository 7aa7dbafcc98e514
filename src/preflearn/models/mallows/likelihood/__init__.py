"""The probability of the data, given a consensus and α."""

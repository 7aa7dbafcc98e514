"""The Markov chains. `choose_sampler` says which of them suits which data."""

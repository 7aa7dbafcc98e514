"""The sampler for one group's top lists or complete rankings under Cayley, Hamming and Ulam."""

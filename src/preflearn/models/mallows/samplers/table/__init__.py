"""The sampler for data that one items × items table sums up."""

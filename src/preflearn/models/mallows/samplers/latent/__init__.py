"""The sampler that keeps a full ranking, and a cluster, for each assessor."""

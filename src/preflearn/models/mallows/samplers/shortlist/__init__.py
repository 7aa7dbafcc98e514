"""The sampler for a crowd, whose answers leave so few orders in doubt that they can be listed."""

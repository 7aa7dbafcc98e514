"""The latent-class logit: a few groups of people, each with one set of utilities."""

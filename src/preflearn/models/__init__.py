"""The models. Each is an immutable set of options with a `fit` method."""

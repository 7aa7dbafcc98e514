"""What mixtures of every family share: the search for modes, relabelling and summaries."""

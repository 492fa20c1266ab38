"""Guards: rules with which a lesson finds its own mistake in code."""

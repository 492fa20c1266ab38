"""The only writer of the index, and what else is worked out from whole records."""

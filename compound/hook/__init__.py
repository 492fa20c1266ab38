"""Automatic recall: which lessons an agent gets unasked, and when it gets none."""

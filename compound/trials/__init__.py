"""Runs that compound watched: their receipts, and the stages and skills that they earn."""

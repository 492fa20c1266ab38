"""Finding records: terms, the index, ranking and strength."""

"""The record, its formats and the store."""

"""Learning from finished work: extraction, the inbox, exchange and promotion."""

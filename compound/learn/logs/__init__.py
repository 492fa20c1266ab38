"""Each host's log format, read into one kind of event."""

"""One module for each command that works on records: a workspace in, a typed result out."""

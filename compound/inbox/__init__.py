"""Candidates that wait for review, and the files that move records between projects."""

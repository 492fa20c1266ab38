"""What is known about the code that a record cites."""

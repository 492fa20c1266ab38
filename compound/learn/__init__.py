"""Finding candidate lessons in agents' conversations."""

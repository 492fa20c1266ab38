"""Keep verified lessons in the repository and recall them. Only `compound.api` is public."""

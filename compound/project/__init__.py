"""The workspace, its settings, its files, and every call to git or to a model."""

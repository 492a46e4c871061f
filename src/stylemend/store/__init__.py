"""Entries by key: what is fresh, and which files are ours."""

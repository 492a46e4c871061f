"""Restoring a user's own photograph, for which there is no ground truth."""

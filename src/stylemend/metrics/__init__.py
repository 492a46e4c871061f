"""Scores of restored images: one module for each family."""

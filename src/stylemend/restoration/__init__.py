"""Restoration methods. Start with `robust.py`, which is the paper's algorithm."""

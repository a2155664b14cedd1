"""Scores results against true masks, and reports on them."""

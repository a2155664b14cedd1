"""Boxes, clicks and seeds, which start tracks or correct them."""

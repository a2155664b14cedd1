"""Finds the regions that move on their own (Chiverton II-A to II-C)."""

"""Follows each object's outline (Chiverton II-D and II-E; Yilmaz 2)."""

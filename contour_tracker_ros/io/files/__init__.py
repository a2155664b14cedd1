"""Folders, videos, and the text files that people write."""

"""A run as labels and tables for other tools."""

"""Compare results with true masks, or with another run."""

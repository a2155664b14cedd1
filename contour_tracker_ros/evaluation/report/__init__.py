"""The page for reviewing a run."""

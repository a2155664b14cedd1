"""Track a recording in both directions, and make one result of the two."""

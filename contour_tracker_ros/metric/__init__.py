"""Where each object is in metres, and how it moves."""

"""What a range sensor measured, and how far that can be trusted."""

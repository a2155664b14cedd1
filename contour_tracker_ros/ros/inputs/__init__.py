"""What the nodes subscribe to, and which of it belongs to a frame."""

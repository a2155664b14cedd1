"""The nodes, and the loop that takes a frame through them."""

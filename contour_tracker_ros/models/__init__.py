"""What a track knows: its appearance, its shapes and its motion."""

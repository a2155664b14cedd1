"""How the static scene moved between two frames, from whichever sensors there are."""

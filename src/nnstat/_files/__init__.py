"""Writing: whole or not at all, the container and its codec, checkpoints, text for a terminal."""

"""Writing to disk: whole-or-nothing writes, the container and its codec, and checkpoints."""

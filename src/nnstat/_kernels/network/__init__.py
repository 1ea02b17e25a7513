"""The operations from which a network's tapes are made."""

"""Text from a file, made safe to show on a terminal."""

import re

_CONTROL = re.compile(r"[\x00-\x09\x0b-\x1f\x7f-\x9f]")


def harmless(text: str) -> str:
    """Control characters would be commands to the terminal."""
    return _CONTROL.sub(lambda found: repr(found[0])[1:-1], text)

"""Reading tables from the files that people have.

A source becomes bytes (`source`), a format turns them into named columns (`formats`), and columns
of text get their types (`columns`). What was guessed on the way is kept (`findings`).
"""

from nnstat._reading.reader import Reading, read, read_table

__all__ = ["Reading", "read", "read_table"]

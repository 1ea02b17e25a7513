"""Reading tables from the files that people have, and writing them (`writing`).

`reader` leads the way. A source becomes bytes (`source`) and UTF-8 (`charset`), a format turns
them into named columns (`formats`, which find the table in a grid with `layout`), and columns of
text get their types (`column_types`). Guesses and doubts are kept on the way (`findings`).

`sources` reads large files, folders and lazy frames in the same way, one piece at a time.
"""

from nnstat._reading.reader import Reading, read, read_table

__all__ = ["Reading", "read", "read_table"]

"""A file, or a folder of files with the same columns, as a source."""

import os
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from urllib.parse import unquote

import polars as pl

from nnstat._errors import InputError
from nnstat._memory import require_memory
from nnstat._reading import Reading, formats
from nnstat._reading.findings import Guess, Job
from nnstat._reading.formats.definition import Content, Format
from nnstat._reading.options import Options, kind_of
from nnstat._reading.source import plain_name
from nnstat._reading.sources.categories import Orders, as_categories, as_text
from nnstat._reading.sources.notes import Notes
from nnstat._reading.sources.parquet import ParquetRows
from nnstat._reading.sources.pieces import Piece, Source, after, placed, require_columns, stacked
from nnstat._reading.sources.text import TextFile
from nnstat._reading.styles import Precedent, Style
from nnstat._table.names import matching

_PARQUET, _TEXT = (".parquet", ".pq", ".parq"), (".csv", ".tsv", ".txt", ".part")
_LOGS = {"_delta_log": "Delta Lake", ".hoodie": "Hudi"}
_NO_KEY = "__HIVE_DEFAULT_PARTITION__"


@dataclass(frozen=True)
class FilePart:
    """Some rows of a file, with the columns that its folders' names give."""

    rows: ParquetRows | TextFile
    keys: pl.DataFrame
    columns: tuple[str, ...]
    label: str

    def pieces(self) -> Iterator[Piece]:
        for table, start, doubts in self.rows.pieces(len(self.columns)):
            table = _with_keys(table, self.keys)
            require_columns(table.columns, self.columns, self.rows.label)
            yield Piece(table[list(self.columns)], start, placed(doubts, line=after(0, self.label)))


def open_files(
    path: str | os.PathLike[str],
    options: Options,
    precedent: Precedent | None = None,
    *,
    unused: Sequence[str] = (),
    label: str | None = None,
) -> Source | None:
    """None for whatever can only be read whole, or cannot be read: `read` then says why.

    Without a `precedent`, the first file settles the type of each column that is not `unused`.
    """
    top = Path(os.path.expanduser(path))
    is_folder, label = top.is_dir(), label or f"'{os.fspath(path)}'"
    if not is_folder and not _can_stream(top, options):
        return None
    paths = _parts_in(top) if is_folder else [top]
    keys = _keys_of([p.relative_to(top).parts[:-1] for p in paths], options, precedent)
    declared = {k: v for k, v in options.dtypes.items() if matching(k, keys.table.columns) is None}
    own = replace(options, dtypes=declared)
    has_suffix = is_folder and paths[0].suffix.lower() in _PARQUET
    is_named = options.format in formats.parquet.FORMAT.names
    is_parquet = _is_parquet(paths[0]) or has_suffix or is_named
    kind = ParquetRows if is_parquet else TextFile
    files: list[ParquetRows | TextFile] = [
        kind(os.path.abspath(p), f"'{p}'" if is_folder else label, own, precedent or Precedent())
        for p in paths
    ]
    try:
        surveys = [(replace(r, table=r.table.clear()), n) for r, n in (f.survey() for f in files)]
    except InputError:
        if is_folder or is_parquet:
            raise
        return None
    first = next((reading for reading, count in surveys if count), None)
    if not is_folder and (first is None or not (is_parquet or first.separator)):
        return None
    if first is None:
        raise InputError(
            f"The parts in {label} have no rows. Check the step that wrote them.",
            kind="empty_table",
            file=label,
        )
    if precedent is None and isinstance(files[0], TextFile):
        first, settled = _with_settled_types(files[0], first, unused)
        files = [replace(file, precedent=settled) for file in files]

    columns, parts = tuple(_with_keys(first.table, keys.table[:1]).columns), []
    for at, (file, (reading, count)) in enumerate(zip(files, surveys, strict=True)):
        if count:
            _require_alike(reading, first, file, unused)
            known = keys.table[at : at + 1], columns, file.label if is_folder else ""
            parts += [FilePart(rows, *known) for rows in file.split(int(count), len(columns))]
    guesses = [Guess(f"a folder of {len(files):,}")] * is_folder + first.guesses
    first = replace(first, styles=keys.styles | first.styles, guesses=guesses, options=options)
    cells = len(columns) * sum(count for _, count in surveys)
    return Source(tuple(parts), tuple(p.label for p in parts), columns, cells, first, is_folder)


def whole_folder(path: str, options: Options, precedent: Precedent | None) -> Reading:
    """All the parts as one table."""
    source, notes, tables = open_files(path, options, precedent), Notes(), []
    orders: Orders = set()
    assert source is not None and source.first is not None
    require_memory(16 * source.cells, f"Reading all of '{path}'", "Use a few of its parts.")
    for part in source.parts:
        for table, start, doubts in part.pieces():
            text, own = as_text(table)
            tables.append(text)
            orders |= own
            notes.add(placed(doubts, row=after(start, part.label)))
    table = as_categories(stacked(tables), orders)
    return replace(source.first, table=table, doubts=notes.doubts())


def _can_stream(path: Path, options: Options) -> bool:
    if not (path.is_file() and os.access(path, os.R_OK)):
        return False
    is_whole = _binary_format(path) not in (None, formats.parquet.FORMAT)  # any zip file too
    named = formats.text_format_named(options.format or plain_name(path).suffix)
    return not is_whole and named is formats.delimited.FORMAT


def _is_parquet(path: Path) -> bool:
    return _binary_format(path) is formats.parquet.FORMAT


def _binary_format(path: Path) -> Format | None:
    with open(path, "rb") as stream:
        return formats.recognised(stream.read(32), is_text=False)


def _parts_in(folder: Path) -> list[Path]:
    """In natural order, with part 2 before part 10. Names such as _SUCCESS are bookkeeping."""
    if log := next((name for name in _LOGS if (folder / name).is_dir()), None):
        raise InputError(
            f"The folder '{folder}' is a {_LOGS[log]} table, whose files also hold deleted rows. "
            "Read it with its own library, such as polars.read_delta, and save it as Parquet.",
            kind="unknown_format",
        )
    found = [
        path
        for path in folder.rglob("*")
        if path.is_file()
        and not any(n[0] in "._" and "=" not in n for n in path.relative_to(folder).parts)
    ]
    parquet = [path for path in found if path.suffix.lower() in _PARQUET or _is_parquet(path)]
    text = [path for path in found if plain_name(path).suffix.lower() in _TEXT]
    text = [path for path in text if path not in parquet and path.stem.lower() != "readme"]
    if parquet and text:
        raise InputError(
            f"The folder '{folder}' has both Parquet and text parts, such as '{parquet[0]}' and "
            f"'{text[0]}'. Keep one kind in it, or name one file.",
            kind="mixed_formats",
        )
    if not (parquet or text):
        raise InputError(
            f"The folder '{folder}' has no Parquet or CSV files. Name a file in it.",
            kind="empty_folder",
        )
    return sorted(parquet or text, key=lambda p: re.sub(r"\d+", lambda n: n[0].zfill(20), str(p)))


def _keys_of(
    folders: list[tuple[str, ...]], options: Options, precedent: Precedent | None
) -> Reading:
    """One row for each file, from folders named like year=2024, typed as any text would be."""
    pairs = ([name.partition("=") for name in names if "=" in name] for names in folders)
    rows = [{unquote(key): unquote(value) for key, _, value in found} for found in pairs]
    names = list(dict.fromkeys(name for row in rows for name in row))
    cells = {name: [row.get(name) for row in rows] for name in names}
    try:
        table = pl.DataFrame(cells, dict.fromkeys(names, pl.String))
    except UnicodeEncodeError as error:
        raise InputError(
            f"A folder's name gives a column, but {error.object!r} in it is not UTF-8. Rename it.",
            kind="wrong_encoding",
        ) from error
    own = {k: v for k, v in options.dtypes.items() if matching(k, names)}
    job = Job(Options(missing=options.missing, dtypes=own), precedent or Precedent())
    return Reading.of(Content(table.select(pl.all().replace(_NO_KEY, None))), job)


def _with_keys(table: pl.DataFrame, keys: pl.DataFrame) -> pl.DataFrame:
    added = [key.new_from_index(0, table.height) for key in keys if key.name not in table.schema]
    return table.with_columns(added) if added else table


def _with_settled_types(
    file: TextFile, first: Reading, unused: Sequence[str]
) -> tuple[Reading, Precedent]:
    styles, names = file.styles(first), first.table.columns
    idle = {name: Style("text") for given in unused if (name := matching(given, names))}
    # A doubt about the first rows stands unless other rows have settled it.
    changed = {name for name in styles if styles[name] != first.styles.get(name)}
    doubts = [doubt for doubt in first.doubts if doubt.column not in changed]
    settled = Precedent(styles | idle, (), first.separator, first.has_header)
    return replace(first, styles=styles, doubts=doubts), settled


def _require_alike(
    reading: Reading, first: Reading, file: ParquetRows | TextFile, unused: Sequence[str]
) -> None:
    require_columns(reading.table.columns, first.table.columns, file.label)
    for name, dtype in reading.table.schema.items() if isinstance(file, ParquetRows) else ():
        kinds = kind_of(dtype), kind_of(first.table.schema[name])
        if None not in kinds and kinds[0] != kinds[1] and matching(name, list(unused)) is None:
            raise InputError(
                f"In {file.label}, column {name!r} is of the type {kinds[0]}, but in the first "
                f"part of the type {kinds[1]}. Write it again like the others, or pass --dtypes.",
                kind="inconsistent_types",
                column=name,
                file=file.label,
            )

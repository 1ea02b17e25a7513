"""What the reader guessed, and what it could not be sure of."""

from dataclasses import dataclass, field
from typing import Any

from nnstat._errors import Notice
from nnstat._reading.options import Options
from nnstat._reading.styles import Precedent, Style


@dataclass(frozen=True)
class Guess:
    """A choice that the reader made, and the keyword that overrides it."""

    text: str
    keyword: str | None = None
    column: str | None = None


@dataclass(frozen=True)
class Doubt(Notice):
    """A choice that may be wrong. A `grave` one must be settled before its column is a target."""

    grave: bool = False


@dataclass
class Job:
    """One reading of one source: what is known beforehand, and what is found on the way."""

    options: Options
    precedent: Precedent = field(default_factory=Precedent)
    guesses: list[Guess] = field(default_factory=list)
    doubts: list[Doubt] = field(default_factory=list)
    separator: str | None = None
    has_header: bool = True
    top_line: int = 1
    body_line: int = 2
    last_line: int = 0
    """Where the table begins, where its rows of data do, and where they end."""
    encoding: str | None = None
    """The one that was given or guessed. None for plain UTF-8 and for binary formats."""

    @property
    def expected_styles(self) -> dict[str, Style]:
        return {**dict.fromkeys(self.options.text, Style("text")), **self.precedent.styles}

    @property
    def expects_plain_numbers(self) -> bool:
        """Whether nothing known beforehand gives plain digits and points another meaning."""
        trained = any(style.thousands for style in self.precedent.styles.values())
        return not (self.options.decimal_mark == "," or self.options.date_format or trained)

    def guess(self, text: str, keyword: str | None = None, column: str | None = None) -> None:
        self.guesses.append(Guess(text, keyword, column))

    def doubt(self, message: str | Notice, *, kind: str, **facts: Any) -> None:
        self.doubts.append(Doubt.of(message, kind=kind, **facts))


def excerpt(cell: object) -> str:
    """A cell in quotes, cut to a length that suits a message."""
    text = str(cell)
    return repr(text if len(text) <= 50 else text[:49] + "…")

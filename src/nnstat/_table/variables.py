"""The user's own columns, as places in the parsed values that can be read and changed."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import scipy.sparse

from nnstat._errors import InputError, about_column, suggestion
from nnstat._table.columns import Column
from nnstat._table.encoding import Encoding
from nnstat._table.names import matching
from nnstat._table.parsed import Parsed


@dataclass(frozen=True)
class Variable:
    """A category is one column of the codes; a number is one number, and a date several.

    Text is several numbers, and also has codes if its values recur.
    """

    column: Column
    numbers: range
    code: int | None

    @property
    def name(self) -> str:
        return self.column.name

    def values(self, parsed: Parsed) -> np.ndarray:
        """Each row's code, or its number (days, for a date) with NaN for a missing value.

        Of text without codes, this is only the first of its numbers.
        """
        if self.code is not None:
            return parsed.codes[:, self.code]
        return parsed.number(self.numbers.start)

    def replaced(self, parsed: Parsed, values: Any) -> Parsed:
        """A copy in which this variable has `values`: one for all rows, or one for each."""
        if self.code is not None:
            codes = parsed.codes.copy()
            codes[:, self.code] = values
            return parsed._replace(codes=codes)
        numbers = parsed.numbers.copy()
        for at, feature in zip(self.numbers, self.column.expanded(values), strict=True):
            numbers[:, at] = feature
        return parsed._replace(numbers=numbers)

    def refuse_if_text(self) -> None:
        """For whatever would move the variable along its values."""
        if self.column.kind == "text":
            what = (
                "is free text, which has no order or levels for an effect to run along. Use "
                "importance, or the contributions to single rows."
            )
            raise InputError(about_column(self.name, what), kind="free_text")


def variables_of(encoding: Encoding) -> list[Variable]:
    """One for each column of the training table, used or not."""
    variables, n_codes = [], 0
    for column, first in zip(encoding.columns, encoding.first_numbers, strict=True):
        numbers = range(first, first + len(column.number_names))
        variables.append(Variable(column, numbers, n_codes if column.levels else None))
        n_codes += bool(column.levels)
    return variables


def find_variables(variables: Sequence[Variable], wanted: Any, argument: str) -> list[Variable]:
    """Those that `wanted` gives by name or position: one, or several."""
    by_name = {variable.name: variable for variable in variables}
    several = isinstance(wanted, Iterable) and not isinstance(wanted, str)
    found = []
    for item in wanted if several else [wanted]:
        if isinstance(item, str) and (name := matching(item, list(by_name))) is not None:
            found.append(by_name[name])
        elif isinstance(item, int | np.integer) and -len(variables) <= item < len(variables):
            found.append(variables[int(item)])
        else:
            advice = suggestion(str(item), list(by_name))
            raise InputError(f"{argument}: the model has no column {item!r}. {advice}")
    return list(dict.fromkeys(found))


def dense(parsed: Parsed) -> Parsed:
    """With the numbers as a float64 array, which `Variable.replaced` needs."""
    numbers = parsed.numbers.toarray() if scipy.sparse.issparse(parsed.numbers) else parsed.numbers
    return parsed._replace(numbers=np.asarray(numbers, float))

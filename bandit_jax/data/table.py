"""The user's rows in one frame, which remembers where each came from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from bandit_jax.data import cells
from bandit_jax.data.options import Condition
from bandit_jax.data.text import listed, printable, quoted
from bandit_jax.errors import DataError


class Origin(NamedTuple):
    """A file or frame that gave `n_rows` rows.

    Attributes:
        place: Turns a row's position there into words, such as "line 7".
        repeated: The names that its header has more than once.
        empty_rows: Finds the rows in which nothing is written, not even NA; None if it can't tell.
    """

    name: str
    n_rows: int
    columns: Sequence[str]
    place: Callable[[int], str]
    repeated: frozenset[str] = frozenset()
    empty_rows: Callable[[], list[int] | None] = list


@dataclass(frozen=True)
class Table:
    """Rows from one or more origins, end to end.

    Attributes:
        frame: The rows. Its index counts the origins' rows, the dropped ones too.
        origins: Where they came from.
        files: A short, distinct name for each origin; empty unless they are files.
        has_types: Whether the source tells the text "1" from the number 1.
    """

    frame: pd.DataFrame
    origins: Sequence[Origin]
    files: Sequence[str] = ()
    has_types: bool = False

    @property
    def name(self) -> str:
        """What messages call the whole table."""
        first = printable(self.origins[0].name)
        return first if len(self.origins) == 1 else f"{first} and {len(self.origins) - 1:,} more"

    def where(self, row: int) -> str:
        """The file and line of a row."""
        position = int(self.frame.index[row])
        for origin in self.origins:
            if position < origin.n_rows:
                break
            position -= origin.n_rows
        return printable(f"{origin.name}, {origin.place(position)}")

    def refuse(self, rows: np.ndarray, column: str, problem: str, error: type[DataError] = DataError) -> None:
        """Raises an error that cites the first of the marked rows, if there is one."""
        if not rows.any():
            return
        row, others = int(rows.argmax()), int(rows.sum()) - 1
        cell = self.frame[column].iloc[row : row + 1]
        holds = "is empty" if cells.is_empty(cell)[0] else f"holds {quoted(cells.identifier(cell.iloc[0]))}"
        also = f" (and {others:,} more like it)" if others else ""
        raise error(f"{self.where(row)}{also}: column {quoted(column)} {holds}, {problem}")

    def matches(self, name: str) -> list[str]:
        """The columns called `name`, in any letter case."""
        return [column for column in self.frame.columns if column.casefold() == name.casefold()]

    def find(self, name: str, role: str) -> str:
        """The one column that an option names."""
        found = [name] if name in self.frame.columns else self.matches(name)
        if not found:
            raise DataError(
                f"{self.name} has no column {quoted(name)} for {role} (--{role}). "
                f"Its columns are {listed(list(self.frame.columns), 30)}."
            )
        if len(found) > 1 or any(found[0] in origin.repeated for origin in self.origins):
            raise DataError(f"{self.name} has more than one column {quoted(name)}. Rename the ones that aren't {role}.")
        return found[0]

    def require_everywhere(self, column: str) -> None:
        """Refuses a column that only some files have, as the others' trials would all look missed."""
        lacking = [origin for origin in self.origins if column.casefold() not in map(str.casefold, origin.columns)]
        if 0 < len(lacking) < len(self.origins):
            raise DataError(f"{printable(lacking[0].name)} has no column {quoted(column)}, which other files have.")

    def origin_codes(self) -> np.ndarray:
        """Each row's position in `origins`."""
        positions = np.arange(len(self.origins), dtype=np.min_scalar_type(-len(self.origins)))
        codes = np.repeat(positions, [origin.n_rows for origin in self.origins])
        return codes if len(codes) == len(self.frame) else codes[self.frame.index]

    def with_column(self, name: str, values: object) -> "Table":
        """The table with a column added or replaced."""
        frame = self.frame.copy(deep=False)
        frame[name] = pd.Series(values, index=frame.index, copy=False)
        return replace(self, frame=frame)

    def keep(self, conditions: Sequence[Condition]) -> "Table":
        """The rows that meet every condition."""
        table = self
        for condition in conditions:
            coded = cells.encode(table.frame[table.find(condition.column, "keep")])
            values = {value and value.casefold() for value in condition.values}
            among = coded.translate([text.casefold() in values for text in coded.labels], None in values, bool)
            kept = among == condition.among
            if not kept.any():
                raise DataError(
                    f"No row of {self.name} is left by keep (--keep) {quoted(condition)}. "
                    f"That column holds {listed(coded.labels) or 'nothing'}."
                )
            table = replace(table, frame=table.frame[kept])
        return table

    def numbers(self, column: str, used: np.ndarray) -> np.ndarray:
        """The column as floats, NaN where empty. In the `used` rows, anything else but a finite number is an error."""
        series = self.frame[column]
        if series.dtype == np.float64:
            values = series.to_numpy()
        elif cells.is_numeric(series):
            values = series.to_numpy(dtype=float, na_value=np.nan)
        else:
            coded = cells.encode(series, _number_as_written)
            parsed = [cells.number(text) for text in coded.labels]
            wrong = coded.translate([value is None for value in parsed], False, bool)
            self.refuse(wrong & used, column, "which is not a number.")
            self._refuse_unclear_commas(column, coded, parsed, used)
            values = coded.translate(parsed, np.nan, float)
        self.refuse(np.isinf(values) & used, column, "which is not a finite number.")
        return values

    def _refuse_unclear_commas(
        self, column: str, coded: cells.Coded, parsed: list[float | None], used: np.ndarray
    ) -> None:
        unclear = [bool(cells.THOUSANDS_OR_DECIMAL.fullmatch(text)) for text in coded.labels]
        commas = sum("," in text and value is not None for text, value in zip(coded.labels, parsed))
        if commas == sum(unclear):
            problem = "whose comma could mark decimals or thousands. Save the numbers with a decimal point only."
            self.refuse(coded.translate(unclear, False, bool) & used, column, problem)


def _number_as_written(cell: object) -> str | None:
    text = cells.label(cell)
    return str(cell).strip() if text is not None and "," in str(cell) else text


def join(tables: Sequence[Table]) -> Table:
    """Tables end to end, with the columns whose names differ only in letter case lined up."""
    if len(tables) == 1:
        return tables[0]
    spelling: dict[str, str] = {}
    frames = []
    for table in tables:
        names = list(table.frame.columns)
        if len({name.casefold() for name in names}) == len(names):
            names = [spelling.setdefault(name.casefold(), name) for name in names]
        frames.append(table.frame.set_axis(names, axis=1))
    origins = [origin for table in tables for origin in table.origins]
    return Table(_concatenate(frames), origins, has_types=all(table.has_types for table in tables))


def _concatenate(frames: list[pd.DataFrame]) -> pd.DataFrame:
    columns = {}
    for name in dict.fromkeys(name for frame in frames for name in frame.columns):
        pieces = [frame[name] if name in frame else pd.Series(np.nan, index=frame.index) for frame in frames]
        mixed = len({piece.dtype for piece in pieces}) > 1 and any(piece.dtype.kind not in "iuf" for piece in pieces)
        columns[name] = pd.concat([piece.astype(object) for piece in pieces] if mixed else pieces, ignore_index=True)
    return pd.DataFrame(columns, copy=False)


def without_blanks(table: Table, always_filled: frozenset[str]) -> Table:
    """The table less its empty rows, and less the columns that have neither a name nor a cell.

    A row of NA is a missed trial, unless the table has a column that every trial would have filled.
    """
    frame = table.frame
    padding = [name for name in frame.columns if name.startswith("(column ") and frame[name].isna().all()]
    frame = frame.drop(columns=padding) if padding else frame
    blank = np.ones(len(frame), dtype=bool)
    for name in sorted(frame.columns, key=lambda name: (frame[name].dtype.kind != "i", frame[name].dtype.kind != "f")):
        if blank.all():
            blank &= cells.is_empty(frame[name])
        elif blank.any():  # the cheap columns come first, and leave few rows to look at
            blank[blank] = cells.is_empty(frame[name][blank])
    if blank.any() and not always_filled.intersection(map(str.casefold, frame.columns)):
        _unmark_written_rows(blank, table.origins)
    return replace(table, frame=frame[~blank] if blank.any() else frame)


def _unmark_written_rows(blank: np.ndarray, origins: Sequence[Origin]) -> None:
    for origin, rows in zip(origins, np.split(blank, np.cumsum([origin.n_rows for origin in origins]))):
        if rows.any() and (empty := origin.empty_rows()) is not None:
            rows &= np.isin(np.arange(len(rows)), empty)

"""What all results share: tables that can't be changed, a summary for terminals and notebooks, saving, a report."""

import copy
import functools
import html
import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, ClassVar

import pandas as pd

from bandit_jax.data import printable

Section = tuple[str, str | pd.DataFrame]
MOST_ROWS_SHOWN = 60


class Table:
    """A result's table, handed out as a copy so that the result stays as it is."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, result: "Result", owner: type) -> pd.DataFrame:
        if result is None:
            return self
        return result._tables[self.name].copy(deep=pd.__version__.startswith("2."))  # later ones copy on write


class Fact:
    """An entry of a result's `info`, likewise."""

    def __set_name__(self, owner: type, name: str) -> None:
        self.name = name

    def __get__(self, result: "Result", owner: type) -> Any:
        return self if result is None else copy.deepcopy(result._info[self.name])


@dataclass(frozen=True, eq=False, repr=False)
class Result:
    """Tables, and `info`: the settings and single figures, in values that JSON can hold."""

    kind: ClassVar[str]
    _tables: Mapping[str, pd.DataFrame]
    _info: Mapping[str, Any]

    @property
    def info(self) -> dict[str, Any]:
        """The settings and single figures."""
        return copy.deepcopy(dict(self._info))

    @property
    def tables(self) -> dict[str, pd.DataFrame]:
        """Every table by name."""
        return {name: getattr(self, name) for name in self._tables}

    def sections(self) -> list[Section]:
        """The summary, as titled text and tables."""
        raise NotImplementedError

    def summary(self) -> str:
        """The result in a screenful of text."""
        parts = [(title, body if isinstance(body, str) else as_text(body)) for title, body in self.sections()]
        return "\n\n".join(f"{printable(title)}\n{body}".strip("\n") for title, body in parts)

    def save(self, folder: str | os.PathLike[str], overwrite: bool = False) -> Path:
        """Writes each table as CSV, and the rest as JSON and plain arrays. `bj.load` brings it all back."""
        from bandit_jax.storage import save

        return save(self, folder, overwrite)

    def report(self, path: str | os.PathLike[str] = "report.html", overwrite: bool = False, **options: Any) -> Path:
        """Writes one HTML file that needs no network. A fit takes the `task` or `payoffs` of `fit.check`."""
        from bandit_jax.report import write_report

        return write_report(self, path, overwrite, **options)

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        def shown(body: str | pd.DataFrame) -> str:
            if isinstance(body, str):
                return f"<pre>{html.escape(body)}</pre>"
            return body.to_html(index=False, float_format=number, max_rows=MOST_ROWS_SHOWN, na_rep="")

        parts = "".join(f"<p><b>{html.escape(title)}</b></p>{shown(body)}" for title, body in self.sections())
        return f'<div class="tex2jax_ignore mathjax_ignore">{parts}</div>'


def table_of(rows: Sequence[Sequence[Any]], columns: tuple[str, ...]) -> pd.DataFrame:
    """A table for a result. Even an empty one costs a good part of a small fit, so those are shared."""
    return pd.DataFrame(dict(zip(columns, map(list, zip(*rows))))) if rows else _empty_table(columns)


@functools.cache
def _empty_table(columns: tuple[str, ...]) -> pd.DataFrame:
    return pd.DataFrame(columns=list(columns))


def number(value: float) -> str:
    """Three decimals, or three digits where that would show too few or too many."""
    if abs(value) >= 1000:
        return f"{value:.1f}" if abs(value) < 1e9 else f"{value:.2e}"
    return f"{value:.3f}" if abs(value) >= 0.01 or value == 0 else f"{value:.2g}"


def as_text(table: pd.DataFrame) -> str:
    """A table for the terminal, with users' text kept from acting on it."""
    shown = table.head(MOST_ROWS_SHOWN).map(lambda cell: printable(cell) if isinstance(cell, str) else cell)
    text = shown.rename(columns=printable).to_string(index=False, float_format=number, na_rep="")
    return text if len(table) <= MOST_ROWS_SHOWN else f"{text}\n({len(table) - MOST_ROWS_SHOWN:,} more rows)"

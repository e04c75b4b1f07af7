"""The small tables of numbers that options name: payoffs, and true parameters."""

from collections.abc import Collection
from pathlib import Path
from typing import TYPE_CHECKING

from bandit_jax.errors import BanditError

if TYPE_CHECKING:
    import pandas as pd


def payoffs(path: str) -> "pd.DataFrame":
    """A row per trial and a column per arm. The header is optional, and may name a `trial` column to leave out."""
    import pandas as pd

    cells = _cells(path)
    first = pd.to_numeric(cells.iloc[0], errors="coerce")
    if first.isna().any():
        cells = _under_header(cells)
        return _numbers(cells.loc[:, [name.lower() not in ("", "trial") for name in cells.columns]], path)
    if first.tolist() in ([*range(len(first))], [*range(1, len(first) + 1)]):
        raise BanditError(f"The first row of {path} could be a header or payoffs. Use a header such as arm_1,arm_2.")
    return _numbers(cells.rename(columns=lambda k: k + 1), path)


def truth(path: str, parameters: Collection[str]) -> "pd.DataFrame":
    """The columns about these parameters, on either scale, and the subjects' IDs as they are spelled."""
    cells = _under_header(_cells(path))
    values = cells.loc[:, [any(name in column for name in parameters) for column in cells.columns]]
    if not len(values.columns):
        raise BanditError(f"--truth: {path} has no column for any of {', '.join(parameters)}.")
    return cells.loc[:, cells.columns.str.lower() == "subject"].join(_numbers(values, path))


def _cells(path: str) -> "pd.DataFrame":
    import pandas as pd

    with Path(path).expanduser().open(encoding="utf-8-sig", errors="replace") as file:
        first = file.readline()
        file.seek(0)
        try:
            return pd.read_csv(file, sep=max(",;\t", key=first.count), header=None, dtype=str, keep_default_na=False)
        except ValueError as error:
            raise BanditError(f"Can't read {path} as a table: {str(error).strip()}") from None


def _under_header(cells: "pd.DataFrame") -> "pd.DataFrame":
    return cells.iloc[1:].set_axis(cells.iloc[0].str.strip().tolist(), axis=1)


def _numbers(cells: "pd.DataFrame", path: str) -> "pd.DataFrame":
    import pandas as pd

    if cells.empty or cells.columns.has_duplicates:
        raise BanditError(f"{path} needs rows of numbers, and a different name for each column.")
    values = cells.apply(lambda column: pd.to_numeric(column.str.replace(",", "."), errors="coerce"))
    for name, column in values.items():
        if column.isna().any():
            row = column.isna().idxmax()
            raise BanditError(f"{path}, row {row + 1}, column {name!r}: {cells.at[row, name]!r} is not a number.")
    return values

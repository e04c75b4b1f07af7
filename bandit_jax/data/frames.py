"""Tables that are in memory already: data frames, and arrays of subjects x trials."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pandas as pd

from bandit_jax.data.header import column_names
from bandit_jax.data.table import Origin, Table
from bandit_jax.data.text import quoted
from bandit_jax.errors import DataError


def from_pandas(frame: pd.DataFrame, name: str = "the data frame") -> Table:
    """A copy of the frame, with the named levels of its index as columns."""
    levels = [level for level in frame.index.names if level is not None and level not in frame.columns]
    frame = (frame.reset_index(levels) if levels else frame).reset_index(drop=True)
    names, repeated = column_names(list(frame.columns))
    frame.columns = names
    origin = Origin(name, len(frame), names, lambda row: f"row {row + 1} (counting from 1)", repeated)
    return Table(frame, [origin], has_types=True)


def from_frame(source: Any) -> Table:
    """A frame of pandas, or of any library that narwhals knows."""
    if isinstance(source, pd.DataFrame):
        return from_pandas(source)
    import narwhals

    frame = narwhals.from_native(source, pass_through=True)
    if isinstance(frame, narwhals.LazyFrame):
        frame = frame.collect()
    if not isinstance(frame, narwhals.DataFrame):
        raise DataError(
            f"Can't read a {type(source).__name__}. Give a path, several paths, a data frame, "
            "or arrays of subjects x trials as read(choice=..., reward=...)."
        )
    # Column by column, as `to_pandas` would need pyarrow.
    columns = {name: frame[name].to_numpy() for name in frame.columns}
    return from_pandas(pd.DataFrame({name: v if v.ndim == 1 else list(v) for name, v in columns.items()}))


def from_arrays(arrays: Mapping[Any, Any]) -> Table:
    """Columns, or arrays of subjects x trials, whose rows may differ in length. Subjects are numbered from 1."""
    flat = {name: _flatten(name, array) for name, array in arrays.items()}
    if not flat:
        raise DataError("There are no arrays to read.")
    first, (values, lengths) = next(iter(flat.items()))
    for name, (other, other_lengths) in flat.items():
        if len(other) != len(values) or other_lengths != lengths:
            raise DataError(f"The arrays {quoted(first)} and {quoted(name)} differ in shape.")
    columns = {name: values for name, (values, _) in flat.items()}
    if lengths is None:
        return from_pandas(pd.DataFrame(columns), "the arrays")
    subject = np.repeat(np.arange(1, len(lengths) + 1), lengths)
    starts = np.cumsum([0, *lengths])
    table = from_pandas(pd.DataFrame({"subject": subject, **columns}, copy=False), "the arrays")

    def place(row: int) -> str:
        return f"subject {subject[row]}, trial {row - starts[subject[row] - 1] + 1} (counting from 1)"

    return Table(table.frame, [table.origins[0]._replace(place=place)], has_types=True)


def _flatten(name: object, array: Any) -> tuple[np.ndarray, list[int] | None]:
    """The values end to end, and how many each subject has if the array has a row for each."""
    if isinstance(array, list | tuple) and array and all(isinstance(row, list | tuple | np.ndarray) for row in array):
        rows = [_unmasked(row) for row in array]
        if all(row.ndim == 1 for row in rows):
            alike = len({row.dtype.kind in "biuf" for row in rows}) == 1
            return np.concatenate(rows, dtype=None if alike else object), [len(row) for row in rows]
    else:
        values = _unmasked(array)
        if values.ndim in (1, 2):
            return values.ravel(), [values.shape[1]] * len(values) if values.ndim == 2 else None
    raise DataError(f"{quoted(name)} must be an array of subjects x trials, or one subject's trials.")


def _unmasked(array: Any) -> np.ndarray:
    if np.ma.isMaskedArray(array):
        return np.where(np.ma.getmaskarray(array), np.nan, array.data.astype(object))
    return pd.Series(list(array)).to_numpy() if isinstance(array, list | tuple) and array else np.asarray(array)

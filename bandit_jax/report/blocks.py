"""What a page is made of. All text in these is plain: the template escapes it."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import pandas as pd
from PIL import Image

from bandit_jax.data import printable
from bandit_jax.inference.results import number
from bandit_jax.plot.canvas import Plot

MOST_ROWS, MOST_ROWS_UNFOLDED = 200, 25
DPI, CSS_DPI = 160, 100


@dataclass(frozen=True)
class Text:
    """A paragraph. Its `style` is `plain`, `note` or `alert`."""

    kind: ClassVar[str] = "text"
    text: str
    style: str = "plain"


@dataclass(frozen=True)
class Facts:
    """Headings, each with a line."""

    kind: ClassVar[str] = "facts"
    items: Sequence[tuple[str, str]]


@dataclass(frozen=True)
class Table:
    """Formatted cells. `numeric` tells which columns are aligned to the right."""

    kind: ClassVar[str] = "table"
    title: str
    note: str
    header: list[str]
    numeric: list[bool]
    rows: list[list[str]]
    folded: bool


@dataclass(frozen=True)
class Picture:
    """A PNG in base64, with its size in CSS pixels."""

    kind: ClassVar[str] = "picture"
    description: str
    png: str
    width: int
    height: int


Block = Text | Facts | Table | Picture


class Page(NamedTuple):
    """`lead` stands under the title, before the sections."""

    title: str
    lead: list[Block]
    sections: dict[str, list[Block]]


def table(frame: pd.DataFrame, title: str, note: str = "") -> list[Block]:
    """The frame's first rows, or nothing if it has none."""
    if frame.empty:
        return []
    if len(frame) > MOST_ROWS:
        note += f" The first {MOST_ROWS} of {len(frame):,} rows are shown; the result's own table has them all."
    shown = frame.head(MOST_ROWS)
    numeric = [pd.api.types.is_numeric_dtype(kind) and name != "subject" for name, kind in shown.dtypes.items()]
    rows = [[_cell(value) for value in row] for row in shown.itertuples(index=False)]
    header = [printable(name) for name in shown.columns]
    return [Table(title, note.strip(), header, numeric, rows, len(rows) > MOST_ROWS_UNFOLDED)]


def _cell(value: Any) -> str:
    return "" if pd.isna(value) else number(value) if isinstance(value, float) else printable(value)


def picture(figure: Plot) -> Picture:
    """The figure, described for a screen reader by its own heading."""
    content = io.BytesIO()
    with Image.open(io.BytesIO(figure.png(DPI))) as image:  # a palette makes it much smaller
        image.convert("RGB").quantize(256, Image.Quantize.MAXCOVERAGE).save(content, "PNG")
    width, height = (round(inches * CSS_DPI) for inches in figure.get_size_inches())
    description = ". ".join(text.get_text().replace("\n", " ") for text in figure.texts if text.get_text())
    return Picture(description, base64.b64encode(content.getvalue()).decode(), width, height)


def alerts(texts: Sequence[str]) -> list[Block]:
    """Warnings, each in a box."""
    return [Text(printable(text), "alert") for text in texts]

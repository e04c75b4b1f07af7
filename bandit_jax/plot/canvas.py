"""Figures and animations that pyplot doesn't keep, with their panels, heading and legend."""

import base64
import io
import math
import tempfile
import textwrap
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from matplotlib.animation import FuncAnimation
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from bandit_jax.plot.style import GREY, label

Keys = Sequence[tuple[Artist, str]]

# In inches.
PANEL, LEAST_WIDTH, MARGIN = (3.1, 2.5), 5.6, 0.1
TITLE_LINE, NOTE_LINE, KEY_LINE, KEY_HANDLE = 0.23, 0.16, 0.2, 0.65
TITLE_LETTER, LETTER = 0.1, 0.068
FRAME_MILLISECONDS = 150


class Plot(Figure):
    """A figure that is freed like any other object, and that a notebook shows only as a cell's value."""

    def png(self, dpi: float = 110) -> bytes:
        """The figure as a PNG file's content."""
        content = io.BytesIO()
        self.savefig(content, format="png", dpi=dpi)
        return content.getvalue()

    def freeze(self) -> None:
        """Lays the panels out once, and leaves them there whatever is drawn later."""
        if (engine := self.get_layout_engine()) is not None:
            engine.execute(self)
        self.set_layout_engine("none")

    def show(self, warn: bool = True) -> None:
        """Opens the figure in a window, and waits until that is closed."""
        self._show_with(lambda: None)

    def _show_with(self, start: Callable[[], Any]) -> None:
        from matplotlib import pyplot

        pyplot.figure(FigureClass=lambda *args, **kwargs: self)  # type: ignore[arg-type]
        self._running = start()  # an animation stops once nothing refers to it
        pyplot.show()
        if not pyplot.isinteractive():
            pyplot.close(self)

    def _repr_png_(self) -> bytes:
        return self.png()


class Movie(FuncAnimation):
    """An animation of `figure`, whose frames `draw` sets up."""

    def __init__(self, figure: Plot, draw: Callable[[Any], Any], frames: Sequence[Any]) -> None:
        figure.freeze()
        self.figure, self._draw, self._frames = figure, draw, frames
        super().__init__(figure, draw, frames, interval=FRAME_MILLISECONDS)

    def save(self, filename: Any, writer: Any = None, *args: Any, **kwargs: Any) -> None:
        """As in matplotlib, but a GIF is written by Pillow unless `writer` is set."""
        is_gif = Path(filename).suffix.lower() == ".gif"
        super().save(filename, "pillow" if writer is None and is_gif else writer, *args, **kwargs)

    def show(self) -> None:
        """Plays the animation in a window, whose own timer has to drive it."""
        self.figure._show_with(lambda: Movie(self.figure, self._draw, self._frames))

    def _repr_html_(self) -> str:
        with tempfile.TemporaryDirectory() as folder:
            self.save(path := Path(folder) / "animation.gif")
            return f'<img alt="Animation" src="data:image/gif;base64,{base64.b64encode(path.read_bytes()).decode()}">'


def columns_for(count: int) -> int:
    """How many panels stand side by side."""
    return 2 if count == 4 else min(count, 3) if count <= 9 else 4


def panels(
    count: int, size: tuple[float, float] = PANEL, columns: int | None = None, names: Sequence[str] = ()
) -> tuple[Plot, list[Axes]]:
    """A figure with `count` panels of this size, row by row, and room on their left for `names`."""
    columns = columns or columns_for(count)
    rows, room = math.ceil(count / columns), LETTER * max((len(label(name)) for name in names), default=0)
    figure = Plot(figsize=(max(columns * size[0] + room, LEAST_WIDTH), rows * size[1]), layout="constrained")
    grid = figure.add_gridspec(rows, columns)
    return figure, [figure.add_subplot(grid[divmod(k, columns)]) for k in range(count)]


def leftmost(axes: Axes) -> bool:
    """Whether the panel begins a row."""
    return bool((place := axes.get_subplotspec()) and place.is_first_col())


def finish(figure: Plot, title: str, notes: Sequence[str] = (), keys: Keys = ()) -> Plot:
    """Grows the figure by a heading above the panels and a legend below them."""
    width, inner = figure.get_size_inches()
    titles = textwrap.wrap(title, int((width - 2 * MARGIN) / TITLE_LETTER))
    lines = textwrap.wrap(" ".join(note for note in notes if note), int((width - 2 * MARGIN) / LETTER))
    above, below = 1.5 * MARGIN + TITLE_LINE * len(titles) + NOTE_LINE * len(lines), _legend(figure, keys)
    height, left = above + inner + below, MARGIN / width
    figure.set_size_inches(width, height)
    figure.set_layout_engine("constrained", rect=(0, below / height, 1, inner / height), w_pad=0.08, h_pad=0.06)
    top, under_title = 1 - MARGIN / height, 1 - (MARGIN + TITLE_LINE * len(titles)) / height
    figure.suptitle("\n".join(titles), x=left, y=top, ha="left", size=11.5, weight="bold").set_in_layout(False)
    figure.text(left, under_title, "\n".join(lines), va="top", color=GREY, size=8.5)
    return figure


def _legend(figure: Plot, keys: Keys) -> float:
    """Adds the legend, and returns its height."""
    if not keys:
        return 0
    room = figure.get_figwidth() - 2 * MARGIN
    texts = [label(text, int((room - KEY_HANDLE) / LETTER)) for _, text in keys]
    rows = math.ceil(len(keys) / max(1, int(room / (KEY_HANDLE + LETTER * max(map(len, texts))))))
    columns = math.ceil(len(keys) / rows)
    # Set afterwards, since some matplotlib versions drop a label that begins with an underscore.
    legend = figure.legend([artist for artist, _ in keys], ["."] * len(keys), loc="lower center", ncols=columns)
    for own, text in zip(legend.get_texts(), texts):
        own.set_text(text)
    return KEY_LINE * rows + 1.2 * MARGIN

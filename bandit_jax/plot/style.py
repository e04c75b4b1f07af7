"""The look that all figures share, and users' text made fit to draw."""

import functools
from collections.abc import Callable
from typing import Any, ParamSpec, TypeVar

import matplotlib

from bandit_jax.data import printable

P = ParamSpec("P")
T = TypeVar("T")

# Okabe and Ito's colours, without their yellow, which is faint on white.
COLOURS = BLUE, RED, GREEN, ORANGE, PINK, SKY, BLACK = (
    "#0072B2", "#D55E00", "#009E73", "#E69F00", "#CC79A7", "#56B4E9", "#222222",
)  # fmt: skip
GREY, PALE = "#666666", "#E4E4E4"
MARKERS, DASHES = "osD^vP", ("-", "--", ":", "-.")
GUIDE: dict[str, Any] = {"color": GREY, "linewidth": 0.9, "linestyle": (0, (4, 3)), "zorder": 1}
LONGEST_LABEL = 40

SETTINGS: dict[Any, Any] = {
    "text.parse_math": False,
    "text.usetex": False,
    "axes.formatter.use_mathtext": False,
    "axes.formatter.useoffset": False,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.edgecolor": GREY,
    "axes.axisbelow": True,
    "axes.titlesize": 10,
    "axes.titlelocation": "left",
    "axes.labelsize": 9,
    "font.size": 9,
    "legend.fontsize": 9,
    "legend.frameon": False,
    "lines.markersize": 4.5,
    "lines.linewidth": 1.6,
}


def styled(draw: Callable[P, T]) -> Callable[P, T]:
    """Draws under `SETTINGS`, and leaves the user's own as they were."""

    @functools.wraps(draw)
    def in_style(*args: P.args, **kwargs: P.kwargs) -> T:
        with matplotlib.rc_context(SETTINGS):
            return draw(*args, **kwargs)

    return in_style


def series_style(index: int) -> dict[str, Any]:
    """A line's colour, and a marker and dashes that tell it apart without colour."""
    lap, own = divmod(index, len(COLOURS))
    return {"color": COLOURS[own], "marker": MARKERS[index % len(MARKERS)], "linestyle": DASHES[lap % len(DASHES)]}


def label(text: object, longest: int = LONGEST_LABEL) -> str:
    """One short line. The middle is what gets cut, since names often differ only at their ends."""
    whole = printable(text)
    return whole if len(whole) <= longest else f"{whole[: longest // 2]}…{whole[1 - longest // 2 :]}"

"""All that the commands print: results on stdout, and everything else on stderr."""

import contextlib
import io
import sys
import warnings
from collections.abc import Iterator
from typing import Any

from bandit_jax.errors import FitWarning


def show(*parts: str) -> None:
    """Prints results, with an empty line between the parts."""
    print(_harmless("\n\n".join(filter(None, parts))), flush=True)


def tell(message: str) -> None:
    """Prints a message about the run."""
    print(_harmless(message), file=sys.stderr, flush=True)


def titled(title: str, table: Any) -> str:
    """A table under its title, in the style of results' summaries."""
    from bandit_jax.inference.results import as_text

    return f"{title}\n{as_text(table)}"


def escape_what_cannot_be_encoded() -> None:
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(errors="backslashreplace")


@contextlib.contextmanager
def plain_warnings() -> Iterator[None]:
    """Prints each warning once, without a file and a line of code."""
    seen = set()

    def warn(message: Warning | str, *details: Any, **more: Any) -> None:
        if str(message) not in seen:
            seen.add(str(message))
            tell(f"Warning: {message}")

    with warnings.catch_warnings():
        warnings.simplefilter("always", FitWarning)
        warnings.simplefilter("ignore", DeprecationWarning)  # meant for programmers
        warnings.filterwarnings("ignore", "Error (reading|writing) persistent compilation cache")  # costs only time
        warnings.showwarning = warn
        yield


def _harmless(text: str) -> str:
    lines = text.split("\n")
    if all(line.isprintable() for line in lines):
        return text
    from bandit_jax.data import printable

    return "\n".join(map(printable, lines))

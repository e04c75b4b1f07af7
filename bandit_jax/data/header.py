"""The names that columns usually have, and the row of a file that holds them."""

from collections.abc import Sequence
from typing import NamedTuple

from bandit_jax.data.options import Options

USUAL_NAMES = {
    "subject": ("subject", "subj", "subjid", "participant", "ppt", "id"),
    "choice": ("choice", "action", "response"),
    "reward": ("reward", "outcome", "feedback", "payoff"),
    "trial": ("trial",),
}
HEADER_SEARCH_ROWS = 200


class Expected(NamedTuple):
    """The names to look for, in lower case.

    Attributes:
        names: All that would mark a row as the header.
        needed: Groups of names, of each of which a usable table has one.
        identifiers: Columns to keep as they are spelled.
    """

    names: frozenset[str]
    needed: tuple[frozenset[str], ...]
    identifiers: frozenset[str]

    @classmethod
    def in_trials(cls, options: Options) -> "Expected":
        """What a table of trials has under these options."""

        def names(role: str, *given: object) -> frozenset[str]:
            return frozenset(str(name).casefold() for name in given if name) or frozenset(USUAL_NAMES[role])

        return cls(
            frozenset(name.casefold() for name in options.named_columns()).union(*USUAL_NAMES.values()),
            (names("choice", options.choice), names("reward", *options.reward)),
            names("subject", options.subject),
        )


class Header(NamedTuple):
    """A row that may be the header. Of two, the one with the higher `merit` is."""

    row: int
    usable: bool
    merit: tuple[int, int, int]


def find_header(rows: Sequence[Sequence[str]], expected: Expected) -> Header:
    """The first of the rows with the most expected names, which passes over titles and notes."""
    best = Header(0, False, (0, 0, 0))
    for position, row in enumerate(rows):
        cells = {cell.strip().casefold() for cell in row} - {""}
        needed = sum(bool(cells & group) for group in expected.needed)
        known = len(cells & expected.names)
        merit = (needed, known, sum(bool(cell.strip()) for cell in row))
        if merit > best.merit:
            best = Header(position, needed == len(expected.needed), merit)
    return best


def column_names(cells: Sequence[object]) -> tuple[list[str], frozenset[str]]:
    """A distinct name for each column, and the names that the header had more than once."""
    names: dict[str, None] = {}
    repeated = set()
    for position, cell in enumerate(cells, start=1):
        name = str(cell).strip() or f"(column {position})"
        while name in names:
            repeated.add(name)
            name = f"{name} (column {position})"
        names[name] = None
    return list(names), frozenset(repeated)

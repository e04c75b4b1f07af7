"""Users' text made safe to show, and the phrases that messages share."""

from collections.abc import Sequence

LONGEST_QUOTE = 60


def printable(text: object) -> str:
    """`text` with its control characters spelled out, so that a terminal shows them and runs none."""
    return "".join(c if c.isprintable() else c.encode("unicode_escape").decode() for c in str(text))


def quoted(text: object) -> str:
    """A name or a cell as a message cites it."""
    whole = str(text)
    return f"'{printable(whole[:LONGEST_QUOTE])}{'...' if len(whole) > LONGEST_QUOTE else ''}'"


def listed(items: Sequence[object], most: int = 8) -> str:
    """The first few items, quoted, and how many more there are."""
    shown = ", ".join(quoted(item) for item in items[:most])
    return f"{shown} and {len(items) - most:,} more" if len(items) > most else shown


def counted(count: int, noun: str) -> str:
    """A count with its noun: 1 trial, 2,000 trials."""
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def option(name: str, value: str | bool | Sequence[str]) -> str:
    """An option as it is spelled in Python and on the command line."""
    flag = "--" + name.replace("_", "-")
    if isinstance(value, bool):
        return f"{name}={value} / {flag}{'' if value else ' none'}"
    values = [printable(each) for each in ([value] if isinstance(value, str) else value)]
    python = ", ".join(f'"{each}"' for each in values)
    shell = " ".join(_argument(flag, each) for each in values)
    return f"{name}={python if isinstance(value, str) else f'[{python}]'} / {shell}"


def _argument(flag: str, value: str) -> str:
    word = value if all(c.isalnum() or c in "-_.=" for c in value) else f'"{value}"'
    return f"{flag}={word}" if value.startswith("-") else f"{flag} {word}"

"""Options' text to lists, numbers and dicts."""

import re
from collections.abc import Callable, Iterable, Sequence
from typing import Any, TypeVar

from bandit_jax.errors import BanditError, unknown

T = TypeVar("T")
Texts = Sequence[str] | None


def items(texts: Texts) -> list[str]:
    """The values of an option that may be repeated, or separated by commas, or both."""
    return [item for text in texts or () for item in _split(text, ",")]


def one_of(name: str, text: str, known: Iterable[str]) -> str:
    if text.lower() not in known:
        raise unknown(name, text, known)
    return text.lower()


def some_of(name: str, texts: Texts, known: Iterable[str]) -> list[str]:
    return [one_of(name, text, known) for text in items(texts)]


def number(name: str, text: str) -> float:
    try:
        return float(text)
    except ValueError:
        raise BanditError(f"{name} takes numbers, and {text!r} is not one.") from None


def numbers(name: str, text: str) -> list[float]:
    return [number(name, item) for item in text.strip("()[] ").split(",")]


def counts(name: str, texts: Texts) -> list[int]:
    for item in items(texts):
        if not item.replace("_", "").isdecimal() or float(item.replace("_", "")) < 1:
            raise BanditError(f"{name} takes whole numbers, 1 or more, and {item!r} is not one.")
    return [int(item.replace("_", "")) for item in items(texts)]


def pair(name: str, text: str) -> list[float]:
    if len(values := numbers(name, text)) != 2:
        raise BanditError(f"{name} takes two numbers for each name, as in beta=0,20, not {text!r}.")
    return values


def word(name: str, text: str) -> str:
    return text


def named(name: str, texts: Texts, convert: Callable[[str, str], T]) -> dict[str, T]:
    """A dict from `NAME=VALUE` entries, one or several in each text."""
    found = {}
    for entry in (entry for text in texts or () for entry in _split(text, r"[\s,;]+(?=\w+\s*=)")):
        key, _, value = (part.strip() for part in entry.partition("="))
        if not (key and value):
            raise BanditError(f"{name} takes NAME=VALUE, not {entry!r}.")
        if key in found:
            raise BanditError(f"{name} gives {key!r} twice.")
        found[key] = convert(name, value)
    return found


def per_parameter(name: str, texts: Texts) -> Any:
    """One number for all parameters, a list with one for each, or a dict by name."""
    if any("=" in text for text in texts or ()):
        return named(name, texts, number)
    values = [value for text in texts or () for value in numbers(name, text)]
    return values[0] if len(values) == 1 else values


def _split(text: str, separator: str) -> list[str]:
    """Splits outside brackets only, so that `beta(2,2)` stays whole."""
    parts, start = [], 0
    for match in re.finditer(separator, text):
        before = text[: match.start()]
        if sum(map(before.count, "([")) == sum(map(before.count, ")]")):
            parts.append(text[start : match.start()])
            start = match.end()
    return [part.strip() for part in (*parts, text[start:])]

"""Lets commands share options: a dataclass among a command's arguments stands for all its fields."""

import dataclasses
import functools
import inspect
from collections.abc import Callable
from typing import Any

import typer


def option(metavar: str | None, description: str, *names: str) -> Any:
    """An option, which is named after its argument unless `names` are given."""
    return typer.Option(*names, metavar=metavar, help=description, show_default=False)


def flag(name: str, description: str) -> Any:
    """An option that takes no value and has no `--no-` twin."""
    return option(None, description, name)


def argument(metavar: str, description: str) -> Any:
    return typer.Argument(metavar=metavar, help=description, show_default=False)


def given(**values: Any) -> dict[str, Any]:
    """The values that were set, so that the library's defaults hold for the rest."""
    return {name: value for name, value in values.items() if value not in (None, [], {})}


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """`command` with the flat signature that typer needs."""
    own = inspect.signature(command).parameters
    groups: dict[str, Any] = {n: p.annotation for n, p in own.items() if dataclasses.is_dataclass(p.annotation)}
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}
    flat = [each for name in own for each in (members[name].values() if name in groups else [own[name]])]

    @functools.wraps(command)
    def run(**values: Any) -> None:
        built = {name: group(**{key: values.pop(key) for key in members[name]}) for name, group in groups.items()}
        command(**values, **built)

    run.__signature__ = inspect.Signature([p.replace(kind=p.KEYWORD_ONLY) for p in flat])  # type: ignore[attr-defined]
    run.__annotations__ = {p.name: p.annotation for p in flat}
    return run

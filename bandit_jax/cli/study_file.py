"""A study's TOML file, whose keys are the arguments of `bj.recover`."""

import tomllib
from pathlib import Path
from typing import Any

from bandit_jax.cli import inputs
from bandit_jax.errors import BanditError

NAMING_CODE = ("model", "compare", "task")
NOT_FROM_FILES = ("client", "progress")


def read(path: str) -> dict[str, Any]:
    """The arguments, in the form that options give. Paths in the file start from its folder."""
    file = Path(path).expanduser()
    try:
        arguments = tomllib.loads(file.read_text(encoding="utf-8-sig"))
    except ValueError as error:
        raise BanditError(f"{path} is not valid TOML: {error}.") from None
    for key, value in list(arguments.items()):
        if key in NOT_FROM_FILES:
            raise BanditError(
                f"{path} can't set {key}. Use `scheduler` for a cluster, and --quiet for no progress bar."
            )
        values = value if isinstance(value, list) else [value]
        if not values:
            raise BanditError(f"{path}: {key} is an empty list.")
        if key == "population":
            arguments[key] = [_beside(file, own) if isinstance(own, str) else own for own in values]
        elif key == "out":
            arguments[key] = _beside(file, _text(path, key, value))
        elif key in NAMING_CODE and not (key == "compare" and isinstance(value, bool)):
            texts = [_text(path, key, own) for own in values]
            arguments[key] = [_beside(file, text) if inputs.file_of(text) else text for text in texts]
    return arguments


def _text(path: str, key: str, value: object) -> str:
    if not isinstance(value, str):
        raise BanditError(f"{path}: {key} takes text in quotes, not {value!r}.")
    return value


def _beside(file: Path, path: str) -> str:
    return str(file.parent / Path(path).expanduser())

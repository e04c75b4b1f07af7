"""The errors and warnings that users are meant to read."""

import difflib
import importlib
from collections.abc import Iterable
from types import ModuleType


class BanditError(ValueError):
    """Bad input. The message names the cause and, where there is one, the remedy."""


class DataError(BanditError):
    """A table of trials that can't be read as it stands."""


class QuestionError(DataError):
    """A table that could be read in two ways. The message names the option that settles it."""


class FitWarning(UserWarning):
    """A fit whose results need care, such as one that didn't converge."""


def unknown(kind: str, name: object, known: Iterable[str]) -> BanditError:
    """The error for a name that isn't among `known`, with the near ones first."""
    known = list(known)
    near = difflib.get_close_matches(str(name).lower(), known, n=3, cutoff=0.5)
    hint = f" Did you mean {' or '.join(map(repr, near))}?" if near else ""
    return BanditError(f"Unknown {kind} {name!r}.{hint} Choose from: {', '.join(known)}.")


def require_count(name: str, value: object, least: int = 1, most: int | None = None) -> int:
    """`value` as a whole number within its limits."""
    if isinstance(value, bool) or not hasattr(value, "__index__") or int(value) < least:  # type: ignore[call-overload]
        raise BanditError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    count = value.__index__()
    if most is not None and count > most:
        raise BanditError(f"{name} is {count:,}, above the limit of {most:,}.")
    return count


def import_extra(module: str, extra: str) -> ModuleType:
    """Imports a module that only one of the package's extras installs."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise BanditError(
            f"This needs {module.partition('.')[0]}, which the '{extra}' extra brings. "
            f'In your clone of bandit_jax, run: pip install ".[{extra}]"'
        ) from error

"""Models and tasks from users' Python files."""

import contextlib
import re
import sys
import traceback
from collections.abc import Callable, Iterator
from pathlib import Path
from types import ModuleType
from typing import Any

from bandit_jax.errors import BanditError

MODULE_NAME = "bandit_jax_user_file"


def reference(text: str) -> tuple[str, str | None] | None:
    """The file and the name in `FILE.py[:NAME]`, or None for other text."""
    match = re.fullmatch(r"(.+\.py)(?::(.+))?", text, re.IGNORECASE)
    return (match[1], match[2]) if match else None


def load(path: Path, name: str | None, kind: type, is_borrowed: Callable[[Any], bool]) -> Any:
    """The object of this kind that the file defines. Those that it only borrowed to build on count last."""
    found: dict[str, Any] = {key: value for key, value in vars(_run(path)).items() if isinstance(value, kind)}
    if not found:
        raise BanditError(f"{path} defines no bj.{kind.__name__}. Assign one to a name at the top level of the file.")
    if name is None:
        wanted = [value for value in found.values() if not is_borrowed(value)] or list(found.values())
    else:
        wanted = [found[name]] if name in found else [value for value in found.values() if value.name == name]
    if len({id(value) for value in wanted}) != 1:
        problem = f"has no bj.{kind.__name__} called {name!r}" if not wanted else f"has several of bj.{kind.__name__}"
        raise BanditError(f"{path} {problem}. Write {path}:NAME with one of: {', '.join(found)}.")
    return wanted[0]


def blame(error: BaseException) -> str | None:
    """The error with its line in a user's file, or None if it didn't come from one."""
    steps = [
        step for step in traceback.walk_tb(error.__traceback__) if step[0].f_globals.get("__name__") == MODULE_NAME
    ]
    if not steps:
        return None
    place = traceback.StackSummary.extract(iter(steps))[-1]
    return f"{place.filename}, line {place.lineno} ({place.line}): {type(error).__name__}: {error}"


def _run(path: Path) -> ModuleType:
    try:
        code = compile(path.read_bytes(), str(path), "exec")
    except (SyntaxError, ValueError) as error:
        where = f"{path}, line {getattr(error, 'lineno', None) or 1}"
        raise BanditError(f"{where}: {type(error).__name__}: {getattr(error, 'msg', error)}") from None
    module = ModuleType(MODULE_NAME)
    module.__file__ = str(path)
    try:
        with _importable(module, path.resolve().parent):
            exec(code, vars(module))
    except (Exception, SystemExit) as error:
        raise BanditError(blame(error)) from None
    return module


@contextlib.contextmanager
def _importable(module: ModuleType, folder: Path) -> Iterator[None]:
    """Lets the file import its neighbours, and then forgets them all.

    Code from a module that can't be imported is pickled by value, and so reaches Dask workers that lack the files.
    """
    before = set(sys.modules)
    sys.modules[module.__name__] = module
    sys.path.append(str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))
        del sys.modules[module.__name__]
        for name in set(sys.modules) - before:
            if getattr(sys.modules[name], "__file__", None) == str(folder / f"{name}.py"):
                del sys.modules[name]

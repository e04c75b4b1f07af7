"""What options name: files, models, tasks, populations and saved fits."""

import glob
import itertools
import os
from pathlib import Path
from typing import Any

import bandit_jax as bj
from bandit_jax.cli import number_tables, parsing, user_code
from bandit_jax.errors import BanditError

TABLE_SUFFIXES = (".csv", ".tsv", ".txt")


def require(*paths: str | None) -> None:
    """Raises unless each path exists or, as a pattern, matches something."""
    for path in paths:
        if path is not None and not _matches(path):
            raise BanditError(f"{'There is no file' if glob.escape(path) == path else 'No file matches'} {path}.")


def files_behind(*paths: str | None) -> list[Path]:
    """Every file that these paths, patterns and folders may have been read from."""
    found = [match for path in paths if path for match in _matches(path)]
    return [file for match in found for file in (match.iterdir() if match.is_dir() else [match])]


def file_of(text: str | None) -> str | None:
    """The file that a model or a task is in, or None for a built-in one."""
    if text is None or text.lower().endswith(TABLE_SUFFIXES):
        return text
    return code[0] if (code := user_code.reference(text)) else None


def model(text: str) -> "bj.Model":
    from bandit_jax.models.catalogue import is_built_in

    if (code := user_code.reference(text)) is None:
        return bj.get_model(text)
    return user_code.load(Path(code[0]).expanduser(), code[1], bj.Model, is_built_in)


def task(text: str | None) -> "bj.Task | None":
    if text is None:
        return None
    if code := user_code.reference(text):
        return user_code.load(Path(code[0]).expanduser(), code[1], bj.Task, _is_built_in_task)
    if file_of(text):
        return bj.tasks.table(number_tables.payoffs(text))
    return bj.tasks.get_task(text)


def is_saved_fit(path: str) -> bool:
    own = Path(path).expanduser()
    return own.name == "fit.json" or os.path.isfile(own / "fit.json")


def saved_fit(path: str, models: "list[bj.Model] | None" = None) -> "bj.Fit":
    own = Path(path).expanduser()
    result = bj.load(own / "fit.json" if os.path.isfile(own / "fit.json") else own, models)
    if not isinstance(result, bj.Fit):
        raise BanditError(f"{path} holds a {result.kind}, and a fit is needed here.")
    return result


def populations(texts: parsing.Texts) -> list[str | dict[str, Any]]:
    """Saved fits' folders, and dicts. Texts about the same parameter are alternatives, and the others combine."""
    folders = [text for text in texts or () if "=" not in text or os.path.exists(text)]
    for folder in folders:
        if not _matches(folder):
            raise BanditError(f"--population takes NAME=MEAN,SD, NAME=VALUE or a saved fit's folder, not {folder!r}.")
    axes: list[list[dict[str, Any]]] = []
    for own in (parsing.named("--population", [text], _value_or_pair) for text in texts or () if text not in folders):
        overlapping = [axis for axis in axes if any(own.keys() & other.keys() for other in axis)]
        axes = [axis for axis in axes if axis not in overlapping] + [[*itertools.chain(*overlapping), own]]
    combined = [{name: value for own in parts for name, value in own.items()} for parts in itertools.product(*axes)]
    return [*folders, *filter(None, combined)]


def population(described: Any, models: "list[bj.Model]") -> Any:
    """One of `populations` as the library takes it."""
    return saved_fit(described, models) if isinstance(described, str) else described


def _value_or_pair(name: str, text: str) -> float | list[float]:
    values = parsing.numbers(name, text)
    return values[0] if len(values) == 1 else values


def _is_built_in_task(task: "bj.Task") -> bool:
    return task.name.partition("(")[0] in bj.tasks.TASKS


def _matches(path: str) -> list[Path]:
    path = os.path.expanduser(path)
    return [Path(path)] if os.path.exists(path) else [Path(name) for name in glob.glob(path, recursive=True)]

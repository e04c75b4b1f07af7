"""`bandit-jax report`."""

import json
from pathlib import Path
from typing import Annotated

import bandit_jax as bj
from bandit_jax.cli import compile_cache, inputs, options, outputs, parsing
from bandit_jax.cli.declaring import argument, given, option
from bandit_jax.errors import BanditError


def report(
    folder: Annotated[str, argument("DIR", "A saved fit, comparison or study.")],
    *,
    out: Annotated[str | None, option("FILE", f"Where to write the page. Default: DIR/{outputs.REPORT}.")] = None,
    model: Annotated[list[str] | None, option("FILE.py", "Your own model, if the result used one.")] = None,
    task: options.PayingTask = None,
    overwrite: options.Overwrite = False,
) -> None:
    """Write the HTML report of a saved result."""
    models = parsing.items(model)
    inputs.require(folder, *map(inputs.file_of, [*models, task]))

    compile_cache.turn_on()
    result = bj.load(folder, [inputs.model(text) for text in models])
    if task and result.kind != "fit":
        raise BanditError(f"--task is for the report of a fit, and {folder} holds a {result.kind}.")
    home = Path(folder).expanduser()
    home = home if home.is_dir() else home.parent
    path = result.report(out or home / outputs.REPORT, overwrite, **given(task=inputs.task(task)))
    if out is None:
        _list_as_extra(home, f"{result.kind}.json")
    outputs.announce(path)


def _list_as_extra(folder: Path, manifest: str) -> None:
    """Makes the page part of the result, so that it doesn't outlive the numbers in it."""
    from bandit_jax.storage.files import Folder, write_file, write_json

    path = Folder(folder, manifest).locate(manifest)
    content = json.loads(path.read_text(encoding="utf-8"))
    content["extras"] = list(dict.fromkeys([*content.get("extras", ()), outputs.REPORT]))
    write_file(path, lambda temporary: write_json(temporary, content))

"""`bandit-jax compare`."""

from typing import Annotated, Any

import bandit_jax as bj
from bandit_jax.cli import compile_cache, inputs, options, outputs, parsing, terminal
from bandit_jax.cli.declaring import argument, given, option
from bandit_jax.errors import BanditError


def compare(
    files: Annotated[list[str], argument("FILE", "Tables with a row per trial, or the folders of saved fits.")],
    *,
    model: Annotated[
        list[str] | None,
        option("NAMES", f"Two or more, repeated or with commas. {options.MODEL_HELP}", "--model", "--models"),
    ] = None,
    method: options.Method = None,
    output: outputs.Output,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
    reading: options.Reading,
    settings: options.Settings,
    fitting: options.Fitting,
    estimation: options.Estimation,
) -> None:
    """Fit several models and rank them, or rank saved fits."""
    models = parsing.items(model)
    arguments = options.method_argument(method) | settings.arguments() | fitting.arguments() | estimation.arguments()
    output.require_folder()
    inputs.require(*files, *map(inputs.file_of, models))
    if are_saved := all(map(inputs.is_saved_fit, files)):
        _refuse_for_saved_fits(files, arguments | given(model=models) | {k: v for k, v in vars(reading).items() if v})
    elif len(models) < 2:
        raise BanditError("compare needs two models or more, as in --models q,q+dual, or the folders of saved fits.")
    data = None if are_saved else reading.read(files)

    compile_cache.turn_on()
    protected = inputs.files_behind(*files, reading.participants, fitting.prior)
    output.check(bj.Comparison, (), overwrite, protected)
    if are_saved:
        result = bj.compare(_saved_fits(files))
    else:
        definitions = [inputs.model(text) for text in models]
        result = bj.compare(data, definitions, progress=not quiet, **options.with_objects(arguments))
    output.save(result, output.extras(result), overwrite, protected)
    terminal.show(result.summary())


def _refuse_for_saved_fits(folders: list[str], asked: dict[str, Any]) -> None:
    if len(set(folders)) < 2:
        raise BanditError("compare needs two saved fits or more, or a table of trials and --models.")
    if asked:
        names = ", ".join(f"--{name.replace('_', '-')}" for name in asked)
        raise BanditError(f"Saved fits are compared as they are. Leave out {names}, or give the table of trials.")


def _saved_fits(folders: list[str]) -> "dict[str, bj.Fit]":
    """By the name of the model, and of the folder too where models repeat."""
    fits = {folder: inputs.saved_fit(folder) for folder in folders}
    names = [fit.model for fit in fits.values()]
    return {
        fit.model if names.count(fit.model) == 1 else f"{fit.model} ({folder})": fit for folder, fit in fits.items()
    }

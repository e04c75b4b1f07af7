"""`bandit-jax fit`."""

from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import bandit_jax as bj
from bandit_jax.cli import compile_cache, inputs, number_tables, options, outputs, parsing, terminal, trial_files
from bandit_jax.cli.declaring import flag, given, option
from bandit_jax.errors import BanditError

SIGNALS, SURROGATE, RECOVERY = "signals.csv", "surrogate.csv", "recovery.csv"


@dataclass
class Additions:
    """What can be worked out from a fit."""

    signals: Annotated[bool, flag("--signals", f"Add {SIGNALS}: values and prediction errors by trial.")] = False
    surrogate: Annotated[bool, flag("--surrogate", f"Add {SURROGATE}: the fitted subjects play again.")] = False
    task: options.PayingTask = None
    payoffs: Annotated[list[str] | None, option("COLUMNS", "Or the columns with each arm's payoff, in order.")] = None
    truth: Annotated[str | None, option("FILE", "The true parameters, to print how well they are recovered.")] = None

    def __post_init__(self) -> None:
        inputs.require(self.truth, inputs.file_of(self.task))
        if self.task and self.payoffs:
            raise BanditError("Give --task or --payoffs, not both.")
        if self.surrogate and not (self.task or self.payoffs):
            raise BanditError("--surrogate needs to know what each arm would pay: give --task or --payoffs.")

    def file_names(self) -> list[str]:
        wanted = {SIGNALS: self.signals, SURROGATE: self.surrogate, RECOVERY: self.truth}
        return [name for name, asked in wanted.items() if asked]

    def checked_payer(self, data: "bj.Data") -> dict[str, Any]:
        """The `task` or `payoffs` of `Fit.check`, once they are known to suit the data."""
        if not (self.task or self.payoffs):
            return {}
        from bandit_jax.inference.sequences import trial_numbers
        from bandit_jax.studies import surrogate

        payer = given(task=inputs.task(self.task), payoffs=parsing.items(self.payoffs))
        if self.task:
            surrogate.check_matches(payer["task"], data, trial_numbers(data))
        else:
            surrogate.payoff_columns(data, payer["payoffs"])
        return payer

    def checked_truth(self, data: "bj.Data", model: "bj.Model") -> Any:
        if self.truth is None:
            return None
        import pandas as pd

        from bandit_jax.inference.accuracy import aligned

        truth = number_tables.truth(self.truth, [parameter.name for parameter in model.parameters])
        return aligned(truth, pd.Series(data.subjects))


def fit(
    files: options.Files,
    *,
    model: options.Model = None,
    method: options.Method = None,
    output: outputs.Output,
    additions: Additions,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
    reading: options.Reading,
    settings: options.Settings,
    fitting: options.Fitting,
    estimation: options.Estimation,
) -> None:
    """Fit a model to trials, and print the estimates."""
    arguments = options.method_argument(method) | settings.arguments() | fitting.arguments() | estimation.arguments()
    output.require_folder(signals=additions.signals, surrogate=additions.surrogate)
    inputs.require(inputs.file_of(model))
    data = reading.read(files)

    compile_cache.turn_on()
    others = reading.participants, fitting.prior, additions.truth, inputs.file_of(additions.task)
    protected = inputs.files_behind(*files, *others)
    output.check(bj.Fit, additions.file_names(), overwrite, protected)
    definition = inputs.model(model or "q")
    payer, truth = additions.checked_payer(data), additions.checked_truth(data, definition)
    result = bj.fit(data, definition, progress=not quiet, **options.with_objects(arguments))

    files_to_add, texts = output.extras(result, **payer), [result.summary()]
    if additions.signals:
        files_to_add[SIGNALS] = outputs.table(result.signals)
    if truth is not None:
        texts.append(_add_recovery(result, truth, output.plots, files_to_add))
    if payer:
        texts.append(_add_check(result, payer, output.plots, files_to_add))
    if additions.surrogate:
        texts.append(_add_surrogate(result, payer, Path(output.out or ""), files_to_add))
    output.save(result, files_to_add, overwrite, protected)
    terminal.show(*texts)


def _add_recovery(result: "bj.Fit", truth: Any, plots: bool, files: outputs.Writers) -> str:
    recovery = result.recovery(truth)
    files[RECOVERY] = outputs.table(lambda: recovery)
    if plots:
        files |= outputs.figures({"recovery": lambda: bj.plot.recovery(result, truth)})
    return terminal.titled("Recovery (bias is estimate less truth)", recovery)


def _add_check(result: "bj.Fit", payer: dict[str, Any], plots: bool, files: outputs.Writers) -> str:
    check = result.check(**payer, seed=result.info["seed"])
    files |= {f"check_{name}.csv": outputs.table(table.copy) for name, table in check.tables.items()}
    if plots:
        files |= outputs.figures({"check": lambda: bj.plot.check(check)})
    return check.summary()


def _add_surrogate(result: "bj.Fit", payer: dict[str, Any], out: Path, files: outputs.Writers) -> str:
    data = result.simulate(**payer, seed=result.info["seed"])
    files[SURROGATE] = outputs.table(lambda: data.to_frame().join(trial_files.per_arm_columns(data)))
    command = trial_files.command_line("fit", out / SURROGATE, *trial_files.reading_options(data))
    return f"To fit the surrogate data:\n{command}"

"""`bandit-jax recover`."""

import contextlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Annotated, Any

import bandit_jax as bj
from bandit_jax.cli import compile_cache, inputs, options, outputs, parsing, study_file, terminal
from bandit_jax.cli.declaring import argument, flag, given, option
from bandit_jax.cli.options import Several
from bandit_jax.errors import BanditError, import_extra


@dataclass
class Design:
    """The grid of a study, and the questions that it is to answer."""

    model: Annotated[Several, option("NAMES", f"{options.MODEL_HELP} Default: q.", "--model", "--models")] = None
    task: Annotated[Several, option("TASKS", f"{options.TASK_HELP} Default: the tutorial's.")] = None
    population: Annotated[Several, option("NAME=MEAN,SD", options.POPULATION_HELP)] = None
    n_subjects: Annotated[Several, option("N,N", "Per data set. Default: 100.", "--n-subjects", "--subjects")] = None
    n_trials: Annotated[Several, option("N,N", "Per subject. Default: 200.", "--n-trials", "--trials")] = None
    method: Annotated[Several, option("NAMES", options.METHOD_HELP, "--method", "--methods")] = None
    replications: Annotated[int | None, option("N", "Data sets per cell. Default: 100.")] = None
    compare: Annotated[bool, flag("--compare", "Model recovery: fit every model to each one's data.")] = False
    candidate: Annotated[Several, option("NAMES", "Further models to fit in model recovery.")] = None
    effect: Annotated[Several, option("NAME=X,X", "For power: the true effects, as in logit_alpha=0,0.5.")] = None
    predictor: Annotated[str | None, option("KIND", "group, for a difference, or symptom, for a correlation.")] = None
    group_share: Annotated[float | None, option("X", "The share of subjects in the first group.")] = None
    shard: Annotated[str | None, option("I/N", "Do job I of N. A run without it then joins the results.")] = None
    shard_size: Annotated[int | None, option("N", "Replications that are fitted together.")] = None
    scheduler: Annotated[str | None, option("ADDRESS", "Run on the Dask cluster with this scheduler.")] = None

    def arguments(self) -> dict[str, Any]:
        parsed = {
            "model": parsing.items(self.model),
            "task": parsing.items(self.task),
            "population": inputs.populations(self.population),
            "n_subjects": parsing.counts("--n-subjects", self.n_subjects),
            "n_trials": parsing.counts("--n-trials", self.n_trials),
            "method": parsing.some_of("--method", self.method, options.METHODS),
            "compare": parsing.items(self.candidate) or self.compare or None,
            "candidate": None,
            "effect": parsing.named("--effect", self.effect, parsing.numbers),
        }
        return given(**vars(self) | parsed)


def recover(
    file: Annotated[str | None, argument("STUDY.toml", "The arguments of bj.recover. Options override them.")] = None,
    *,
    design: Design,
    needed: Annotated[Several, option("MEASURE=X", "Print the size that reaches r=0.8 or power=0.8.")] = None,
    along: Annotated[str | None, option("SIZE", "n_trials or n_subjects: the size that --needed finds.")] = None,
    output: outputs.Output,
    quiet: options.Quiet = False,
    settings: options.Settings,
    estimation: options.Estimation,
) -> None:
    """Run a recovery or power study over a grid of designs.

    Repeat an option, or separate its values with commas, to make a grid.
    With --out, the same command resumes a stopped study, and more replications extend it.
    """
    asked = design.arguments() | settings.arguments() | estimation.arguments() | given(out=output.out)
    arguments = (study_file.read(file) if file else {}) | asked
    output.out = arguments.get("out")
    output.require_folder()
    if "shard" in arguments and (output.report or output.plots):
        raise BanditError("--report and --plots need the whole study. Give them to the last run, without --shard.")
    targets = _targets(needed, arguments)
    along = along and parsing.one_of("--along", along.replace("-", "_"), ("n_trials", "n_subjects"))
    inputs.require(*(inputs.file_of(text) for key in study_file.NAMING_CODE for text in _texts(arguments, key)))

    compile_cache.turn_on()
    output.check(bj.Study, [f"needed_{measure}.csv" for measure in targets], overwrite=True)
    arguments = _with_objects(arguments)
    with _cluster(arguments.pop("scheduler", None)) as client:
        study = bj.recover(**arguments, client=client, progress=not quiet)

    files, texts = output.extras(study), [study.summary()]
    if study.complete:
        texts += [_add_needed(study, (measure, size, along), output.plots, files) for measure, size in targets.items()]
    if files and "shard" not in arguments:
        output.save(study, files, overwrite=True)
    elif output.out:
        outputs.announce(output.out)
    terminal.show(*texts)


def _targets(needed: Several, arguments: dict[str, Any]) -> dict[str, float]:
    targets = parsing.named("--needed", needed, parsing.number)
    for measure, target in targets.items():
        if measure not in ("r", "power") or not 0 < target < 1:
            raise BanditError(f"--needed takes r or power and a number between 0 and 1, not {measure}={target:g}.")
    if "power" in targets and "effect" not in arguments:
        raise BanditError("--needed power needs an effect to detect, such as --effect logit_alpha=0.5.")
    return targets


def _texts(arguments: dict[str, Any], key: str) -> list[str]:
    return arguments[key] if isinstance(arguments.get(key), list) else []


def _with_objects(arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments, with models, tasks and saved fits in place of their names."""
    models = {text: inputs.model(text) for key in ("model", "compare") for text in _texts(arguments, key)}
    return arguments | given(
        model=[models[text] for text in _texts(arguments, "model")],
        compare=[models[text] for text in _texts(arguments, "compare")],
        task=[inputs.task(text) for text in _texts(arguments, "task")],
        population=[inputs.population(own, list(models.values())) for own in arguments.get("population", ())],
    )


@contextlib.contextmanager
def _cluster(address: str | None) -> Iterator[Any]:
    if address is None:
        yield None
        return
    distributed = import_extra("distributed", "dask")
    try:
        client = distributed.Client(address, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise BanditError(f"--scheduler: can't reach a Dask scheduler at {address!r} ({error}).") from None
    with client:
        yield client


def _add_needed(study: "bj.Study", question: tuple[str, float, str | None], plots: bool, files: outputs.Writers) -> str:
    measure, target, _ = question
    table = study.needed(*question)
    files[f"needed_{measure}.csv"] = outputs.table(table.copy)
    if plots:
        files |= outputs.figures({f"needed_{measure}": lambda: bj.plot.needed(study, *question)})
    return terminal.titled(f"Needed for {measure} of {target:g} (empty where the grid ends too soon)", table)

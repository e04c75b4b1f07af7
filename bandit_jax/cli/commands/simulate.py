"""`bandit-jax simulate`."""

import os
from pathlib import Path
from typing import Annotated, Any

import bandit_jax as bj
from bandit_jax.cli import compile_cache, inputs, options, outputs, terminal, trial_files
from bandit_jax.cli.declaring import flag, given, option
from bandit_jax.errors import BanditError, require_count

KIND = "simulation"
TRIALS, TRUTH, PLOT, ANIMATION = "trials.csv", "truth.csv", "behaviour.png", "behaviour.gif"


def simulate(
    *,
    out: Annotated[
        str, option("DIR", f"The folder for {TRIALS} and {TRUTH}; or NAME.csv, with NAME_{TRUTH} beside it.")
    ],
    n_subjects: Annotated[int, option("N", "Default: 100.", "--n-subjects", "--subjects")] = 100,
    n_trials: Annotated[int, option("N", "Per subject. Default: 200.", "--n-trials", "--trials")] = 200,
    model: options.Model = None,
    task: Annotated[str | None, option("TEXT", f"{options.TASK_HELP} Default: the tutorial's.")] = None,
    population: Annotated[list[str] | None, option("NAME=MEAN,SD", options.POPULATION_HELP)] = None,
    seed: Annotated[int, option("N", "Seeds the random numbers. Default: 528.")] = 528,
    all_arms: Annotated[bool, flag("--all-arms", "Add every arm's value and probability to the trials.")] = False,
    plots: Annotated[bool, flag("--plots", f"Add {PLOT}: one subject's values and probabilities.")] = False,
    animate: Annotated[bool, flag("--animate", f"Add {ANIMATION}: the same, trial by trial.")] = False,
    plot_subject: Annotated[int, option("N", "The subject in those figures. Default: 1.")] = 1,
    settings: options.Settings,
    device: options.Device = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Simulate subjects, and save their trials and true parameters."""
    arguments = settings.arguments() | given(n_subjects=n_subjects, n_trials=n_trials, seed=seed)
    require_count("--n-trials", n_trials)
    require_count("--plot-subject", plot_subject, most=require_count("--n-subjects", n_subjects))
    described, *others = inputs.populations(population) or [{}]
    if others:
        raise BanditError("--population gives a parameter twice, or a saved fit and more. A simulation has one.")
    inputs.require(inputs.file_of(model), inputs.file_of(task))

    compile_cache.turn_on()
    target = _Target(out, overwrite, inputs.files_behind(inputs.file_of(task)))
    target.check([TRIALS, TRUTH, *[PLOT] * plots, *[ANIMATION] * animate])
    models = [inputs.model(model)] if model else []
    design = given(
        model=next(iter(models), None), task=inputs.task(task), population=inputs.population(described, models)
    )
    simulation = bj.simulate(**design, **arguments, device=device, progress=not quiet)

    files = {TRIALS: outputs.table(lambda: _trials(simulation, all_arms)), TRUTH: outputs.table(simulation.truth.copy)}
    if plots:
        files[PLOT] = outputs.figure(lambda: bj.plot.behaviour(simulation, subject=plot_subject))
    if animate:
        files[ANIMATION] = outputs.animation(lambda: bj.plot.animate_behaviour(simulation, subject=plot_subject))
    name = simulation.source.agent.model.name
    target.write(files, {"model": name, "task": simulation.task.name, "population": described, "settings": arguments})
    words = [*trial_files.reading_options(simulation.data), *(["--model", model or name] if name != "q" else [])]
    command = trial_files.command_line("fit", target.path(TRIALS), *words, "--truth", target.path(TRUTH))
    terminal.show(repr(simulation), f"To fit it:\n{command}")


def _trials(simulation: "bj.Simulation", all_arms: bool) -> Any:
    """A row per trial, also with all arms, so that `fit` can read it."""
    data, table = simulation.data, simulation.trials()
    if all_arms:
        by_arm = simulation.trials(all_arms=True)
        for name in table.columns.intersection(["probability", "value"]):
            table[[f"{name}_{arm}" for arm in data.arms]] = by_arm[name].to_numpy().reshape(-1, data.n_arms)
    return table.join(trial_files.per_arm_columns(data))


class _Target:
    """A folder with a manifest or, for NAME.csv, that file and others named after it."""

    def __init__(self, out: str, overwrite: bool, protected: list[Path]) -> None:
        self.out, self.overwrite, self.protected = Path(out).expanduser(), overwrite, protected
        self.is_folder = self.out.suffix.lower() != ".csv" or self.out.is_dir()

    def path(self, name: str) -> Path:
        if self.is_folder:
            return self.out / name
        return self.out if name == TRIALS else self.out.with_name(f"{self.out.stem}_{name}")

    def check(self, names: list[str]) -> None:
        if self.is_folder:
            return outputs.check_folder(str(self.out), KIND, names, self.overwrite, self.protected)
        for path in filter(os.path.lexists, map(self.path, names)):
            if not (self.path(TRUTH).is_file() and self.path(TRIALS).is_file()):
                raise BanditError(f"{path} is not part of an earlier simulation, and won't be replaced.")
            if not self.overwrite:
                raise BanditError(f"{path} holds an earlier simulation. To replace it, pass --overwrite.")

    def write(self, files: outputs.Writers, info: dict[str, Any]) -> None:
        if self.is_folder:
            return outputs.save_files(KIND, str(self.out), files, info, self.overwrite, self.protected)
        _write_together([(self.path(name), write) for name, write in files.items()])
        outputs.announce(self.out)


def _write_together(files: list[tuple[Path, outputs.Writer]]) -> None:
    """Each file waits under a temporary name until the rest are written."""
    from bandit_jax.storage.files import write_file

    def write_all(temporary: Path) -> None:
        files[0][1](temporary)
        _write_together(files[1:])

    if files:
        write_file(files[0][0], write_all)

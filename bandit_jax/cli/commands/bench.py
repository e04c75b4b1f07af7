"""`bandit-jax bench`."""

import functools
from dataclasses import dataclass
from typing import TYPE_CHECKING, Annotated, Any

import bandit_jax as bj
from bandit_jax.bench import cases
from bandit_jax.cli import compile_cache, inputs, options, outputs, parsing, terminal
from bandit_jax.cli.declaring import flag, given, option
from bandit_jax.cli.options import Several
from bandit_jax.errors import BanditError, require_count

if TYPE_CHECKING:
    from bandit_jax.bench.runs import Run


@dataclass
class Suite:
    """The cases to measure."""

    quick: Annotated[bool, flag("--quick", "One small case for each stage.")] = False
    stage: Annotated[Several, option("NAMES", f"Of {', '.join(cases.STAGES)}. Default: all.")] = None
    model: Annotated[Several, option("NAMES", "Built-in models, such as q,q+dual.", "--model", "--models")] = None
    n_subjects: Annotated[Several, option("N,N", "Numbers of subjects.", "--n-subjects", "--subjects")] = None
    n_trials: Annotated[Several, option("N,N", "Numbers of trials.", "--n-trials", "--trials")] = None
    precision: Annotated[Several, option("KINDS", "float64, float32 or float64,float32.")] = None

    def plan(self) -> list[cases.Case]:
        axes = given(
            model=parsing.items(self.model),
            n_subjects=parsing.counts("--n-subjects", self.n_subjects),
            n_trials=parsing.counts("--n-trials", self.n_trials),
            precision=parsing.some_of("--precision", self.precision, options.PRECISIONS),
        )
        return cases.plan(parsing.some_of("--stage", self.stage, cases.STAGES), axes, self.quick)


def bench(
    *,
    suite: Suite,
    device: options.Device = None,
    repeats: Annotated[int, option("N", "The run time is the median of this many calls or more. Default: 3.")] = 3,
    compare: Annotated[tuple[str, str] | None, option("A.json B.json", "Compare two saved runs instead.")] = None,
    out: options.Out = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Measure this machine's throughput, or compare two runs."""
    if compare:
        return _compare(compare, out, overwrite)
    planned, repeats = suite.plan(), require_count("--repeats", repeats)
    compile_cache.turn_on()  # for the simulations and the references; what is timed goes without it
    from bandit_jax.bench import measuring, runs

    if out:
        outputs.check_folder(out, runs.KIND, {_plot_name(case.stage) for case in planned}, overwrite)
    run = measuring.run(planned, device, repeats, progress=not quiet)
    if out:
        outputs.save_files(runs.KIND, out, _plots({run.machine["device"]: run}), run.record(), overwrite)
    terminal.show(_machine("Machine", run), *_by_stage(run.table))
    if wrong := int((~run.table["ok"]).sum()):
        raise BanditError(f"{wrong} of {len(planned)} answers differ from the reference, so their times don't count.")


def _compare(paths: tuple[str, str], out: str | None, overwrite: bool) -> None:
    inputs.require(*paths)
    from bandit_jax.bench import runs

    both = {"A": runs.load(paths[0]), "B": runs.load(paths[1])}
    table = runs.compare(*both.values())
    if out:
        files = _plots(both) | {"speedups.csv": outputs.table(table.copy)}
        machines = {"machines": {label: run.machine for label, run in both.items()}}
        outputs.save_files("bench_comparison", out, files, machines, overwrite, inputs.files_behind(*paths))
    machines_shown = [_machine(f"{label}: {path}", run) for (label, run), path in zip(both.items(), paths)]
    terminal.show(*machines_shown, "The speedup is B's throughput over A's.", *_by_stage(table))


def _machine(title: str, run: "Run") -> str:
    return "\n".join([title, *(f"{name + ':':<18}{value}" for name, value in run.machine.items() if value is not None)])


def _by_stage(table: Any) -> list[str]:
    rates = {name: table[name].map("{:,.0f}".format) for name in table if name.startswith("subjects_per_second")}
    return [
        terminal.titled(f"{stage}: {cases.STAGES[stage]}", rows.drop(columns="stage").dropna(axis=1, how="all"))
        for stage, rows in table.assign(**rates).groupby("stage", sort=False)
    ]


def _plot_name(stage: str) -> str:
    return f"bench_{stage}.png"


def _plots(runs: "dict[str, Run]") -> outputs.Writers:
    def plot(stage: str) -> Any:
        return bj.plot.bench({label: run.table[run.table["stage"] == stage] for label, run in runs.items()})

    stages = dict.fromkeys(stage for run in runs.values() for stage in run.table["stage"])
    return {_plot_name(stage): outputs.figure(functools.partial(plot, stage)) for stage in stages}

"""`bandit-jax demo`."""

import functools
from typing import Annotated, Any

import bandit_jax as bj
from bandit_jax import progress
from bandit_jax.cli import compile_cache, options, outputs, terminal
from bandit_jax.cli.declaring import option

KIND = "demo"
METHODS = ("mle", "map", "eml", "emq")
WHY_THEY_DIFFER = """\
Bias is the estimate less the truth; the paper has the opposite sign.
The paper's r for mle and map depends on where R's optimiser stopped. Here every subject is at its best mode, and
those with no finite MLE, which subjects_mle.csv marks, lie far out. emq, the default method, is not in the paper."""


def demo(
    *,
    out: Annotated[str, option("DIR", "The folder for the figures and tables. Default: demo.")] = "demo",
    device: options.Device = None,
    overwrite: options.Overwrite = False,
    quiet: options.Quiet = False,
) -> None:
    """Run the tutorial's study, and draw its figures.

    The tutorial is Suthaharan, Corlett and Ang (2021), doi 10.20982/tqmp.17.2.p105.
    """
    compile_cache.turn_on()
    from bandit_jax.storage.saving import save_files

    outputs.check_folder(out, KIND, (), overwrite)
    data, truth = bj.tutorial_data()
    terminal.show(f"Data\n{data.describe()}\n")
    fits = {method: bj.fit(data, method=method, device=device, progress=not quiet) for method in METHODS}
    recovery = _beside_the_paper(fits, truth)
    shown = terminal.titled("Recovery of the true parameters", recovery)
    terminal.show(_log_lines(fits["eml"]), shown, f"{WHY_THEY_DIFFER}\n")

    files = {f"subjects_{method}.csv": outputs.table(fit.subjects.copy) for method, fit in fits.items()}
    files |= {"recovery.csv": outputs.table(recovery.copy), "trace_eml.csv": outputs.table(fits["eml"].trace.copy)}
    files |= _figures(fits, truth)
    with progress.bar("Drawing", not quiet, len(files), "files") as bar:
        counted = {name: functools.partial(_write_and_count, write, bar) for name, write in files.items()}
        save_files(KIND, out, counted, {"methods": METHODS}, overwrite)
    outputs.announce(out)


def _write_and_count(write: outputs.Writer, bar: Any, path: Any) -> None:
    write(path)
    bar.update()


def _beside_the_paper(fits: "dict[str, bj.Fit]", truth: Any) -> Any:
    import pandas as pd

    from bandit_jax.studies.tutorial import PAPER_CORRELATIONS

    tables = [
        fit.recovery(truth)[: len(fit.parameters)].assign(method=method, paper_r=PAPER_CORRELATIONS.get(method))
        for method, fit in fits.items()
    ]
    columns = ["method", "parameter", "bias", "rmse", "r", "paper_r"]
    return pd.concat([table[columns].astype({"paper_r": float}) for table in tables], ignore_index=True)


def _log_lines(fit: "bj.Fit") -> str:
    def line(row: dict[str, Any]) -> str:
        populations = (f"{n} ~ N({row[f'{n}_mean']:6.3f}, {row[f'{n}_sd']:.3f})" for _, n, _ in fit.parameters)
        return f"iteration {row['iteration']:2d}: log evidence {row['log_evidence']:9.3f}, {', '.join(populations)}"

    return "\n".join(["EML, with the population's mean and SD", *map(line, fit.trace.to_dict("records"))])


def _figures(fits: "dict[str, bj.Fit]", truth: Any) -> outputs.Writers:
    eml, recovery = fits["eml"], bj.plot.recovery
    scatters = {f"recovery_{method}.png": functools.partial(recovery, fit, truth) for method, fit in fits.items()}
    stills = scatters | {
        "behaviour.png": lambda: bj.plot.behaviour(eml),
        "convergence.png": lambda: bj.plot.convergence(eml),
        "ridges.png": lambda: bj.plot.ridges(eml),
    }
    return {name: outputs.figure(make) for name, make in stills.items()} | {
        "behaviour.gif": outputs.animation(lambda: bj.plot.animate_behaviour(eml)),
        "ridges.gif": outputs.animation(lambda: bj.plot.animate_ridges(eml)),
    }

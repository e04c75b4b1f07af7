"""Where results go, and the files that go with them: tables, figures and the report."""

import os
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any

import bandit_jax as bj
from bandit_jax.cli import terminal
from bandit_jax.cli.declaring import flag
from bandit_jax.cli.options import Out
from bandit_jax.errors import BanditError

Writer = Callable[[Path], Any]
Writers = dict[str, Writer]
REPORT = "report.html"


@dataclass
class Output:
    """The folder for a fit, a comparison or a study, and what to add to it."""

    out: Out = None
    report: Annotated[bool, flag("--report", f"Add {REPORT}, one page that needs no network.")] = False
    plots: Annotated[bool, flag("--plots", "Add the figures, in plots/.")] = False

    def require_folder(self, **wanted: bool) -> None:
        """Raises if files were asked for, these too, with nowhere to put them."""
        for name, asked in ({"report": self.report, "plots": self.plots} | wanted).items():
            if asked and self.out is None:
                raise BanditError(f"--{name} writes files, so it needs --out DIR.")

    def check(self, kind: Any, extras: Collection[str], overwrite: bool, protected: Collection[Path] = ()) -> None:
        """Raises unless a result of this class can be saved, with these further files."""
        from bandit_jax.inference.results import Table

        if self.out is not None:
            tables = [f"{name}.csv" for name, value in vars(kind).items() if isinstance(value, Table)]
            check_folder(self.out, kind.kind, [*tables, *extras, *[REPORT] * self.report], overwrite, protected)

    def extras(self, result: Any, **for_report: Any) -> Writers:
        files = figures(bj.plot.figures(result)) if self.plots else {}
        return files | ({REPORT: lambda path: _write_report(result, path, for_report)} if self.report else {})

    def save(self, result: Any, extras: Writers, overwrite: bool, protected: Collection[Path] = ()) -> None:
        from bandit_jax.storage import save

        if self.out is not None:
            announce(save(result, self.out, overwrite, extras, protected))


def check_folder(
    out: str, kind: str, names: Collection[str], overwrite: bool, protected: Collection[Path] = ()
) -> None:
    """Raises now, and not after the work, if these files can't be written."""
    from bandit_jax.storage.files import Folder

    folder = Folder(out, f"{kind}.json")
    folder.check(names, overwrite, protected)
    nearest = next(path for path in (folder.path, *folder.path.absolute().parents) if path.exists())
    if not (nearest.is_dir() and os.access(nearest, os.W_OK)):
        raise BanditError(f"Can't write {out}: {nearest} is not a folder that you may write to.")


def save_files(
    kind: str, out: str, files: Writers, info: dict[str, Any], overwrite: bool, protected: Collection[Path] = ()
) -> None:
    from bandit_jax.storage import saving

    announce(saving.save_files(kind, out, files, info, overwrite, protected))


def announce(path: object) -> None:
    terminal.tell(f"Saved to {path}")


def table(make: Callable[[], Any]) -> Writer:
    from bandit_jax.storage.tables import write_table

    return lambda path: write_table(make(), path)


def figure(make: Callable[[], Any]) -> Writer:
    return lambda path: make().savefig(path, dpi=150)


def figures(makers: Mapping[str, Callable[[], Any]]) -> Writers:
    return {f"plots/{stem}.png": figure(make) for stem, make in makers.items()}


def animation(make: Callable[[], Any]) -> Writer:
    return lambda path: make().save(path, writer="pillow")


def _write_report(result: Any, path: Path, options: dict[str, Any]) -> None:
    from bandit_jax.report import render

    path.write_text(render(result, **options), encoding="utf-8")

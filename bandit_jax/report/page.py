"""Fills the page, and writes it without harming another file."""

import os
from pathlib import Path
from typing import Any

import jinja2

from bandit_jax.data import printable
from bandit_jax.errors import BanditError, unknown
from bandit_jax.inference.comparison import Comparison
from bandit_jax.inference.fitted import Fit
from bandit_jax.inference.results import Result
from bandit_jax.report import of_comparison, of_fit, of_study
from bandit_jax.report.blocks import Page
from bandit_jax.storage.files import PathLike, explained, write_file
from bandit_jax.studies.study import Study

SIGNATURE = b'<meta name="generator" content="bandit_jax report">'
HEAD_BYTES = 256  # the template has the signature within these
CHECK_OPTIONS = ("task", "payoffs", "n_simulations", "seed")


def render(result: Result, **check_options: Any) -> str:
    """The report's HTML. `check_options` are those of `Fit.check`; a comparison applies them to its best model."""
    for name in check_options:
        if name not in CHECK_OPTIONS:
            raise unknown("option of a report", name, CHECK_OPTIONS)
    page = _page(result, {name: value for name, value in check_options.items() if value is not None})
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("bandit_jax.report", "templates"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    return environment.get_template("page.html.jinja").render(page=page)


def write_report(result: Result, path: PathLike, overwrite: bool = False, **check_options: Any) -> Path:
    """Writes the report, all or nothing, and returns its path. A folder stands for `report.html` in it.

    An earlier report is replaced only with `overwrite`, and any other file never.
    """
    target = Path(path).expanduser()
    with explained(target):
        if target.is_dir() or os.fspath(path).endswith(("/", os.sep)):
            target /= "report.html"
    _check_free(target, overwrite)
    content = render(result, **check_options).encode("utf-8", "backslashreplace")
    _check_free(target, overwrite)  # drawing takes seconds
    write_file(target, lambda temporary: temporary.write_bytes(content))
    return target


def _page(result: Result, check_options: dict[str, Any]) -> Page:
    if isinstance(result, Fit):
        return of_fit.page(result, check_options)
    if isinstance(result, Comparison):
        return of_comparison.page(result, check_options)
    if not isinstance(result, Study):
        raise BanditError(f"A report is of a Fit, a Comparison or a Study, not of a {type(result).__name__}.")
    if check_options:
        raise BanditError(f"A study's report has no predictive check, so it takes no {' or '.join(check_options)}.")
    return of_study.page(result)


def _check_free(path: Path, overwrite: bool) -> None:
    if not os.path.lexists(path):
        return
    if not _is_report(path):
        raise BanditError(f"{printable(path)} is not a report of ours, and won't be replaced. Choose another name.")
    if not overwrite:
        raise BanditError(f"{printable(path)} is an earlier report. To replace it, pass overwrite=True / --overwrite.")


def _is_report(path: Path) -> bool:
    if not path.is_file():
        return False
    with explained(path), path.open("rb") as file:
        return SIGNATURE in file.read(HEAD_BYTES)

"""The list of commands, and what becomes of their errors."""

import gc
import sys
from collections.abc import Sequence
from typing import Annotated

import typer

from bandit_jax.cli import terminal, user_code
from bandit_jax.cli.commands import bench, check, compare, demo, fit, models, recover, report, simulate
from bandit_jax.cli.declaring import with_groups
from bandit_jax.errors import BanditError
from bandit_jax.version import __version__

PROGRAM = "bandit-jax"
COMMANDS = (
    demo.demo,
    check.check,
    fit.fit,
    compare.compare,
    report.report,
    simulate.simulate,
    recover.recover,
    models.models,
    bench.bench,
)
FAILED, INTERRUPTED = 1, 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Runs a command line, the process's own unless one is given, and returns its exit code."""
    arguments = list(sys.argv[1:] if arguments is None else arguments) or ["--help"]
    terminal.escape_what_cannot_be_encoded()
    try:
        with terminal.plain_warnings():
            return typer.main.get_command(build()).main(arguments, PROGRAM, standalone_mode=False) or 0
    except (KeyboardInterrupt, typer.Abort):
        return INTERRUPTED
    except Exception as error:
        if (message := _message(error)) is None:
            raise
        terminal.tell(f"Error: {message}")
        return getattr(error, "exit_code", FAILED)


def run() -> None:
    """The process's entry point."""
    # Importing JAX and tracing make millions of objects that live to the end, and little garbage.
    gc.set_threshold(500_000)
    code = main()
    gc.freeze()
    sys.exit(code)


def build() -> typer.Typer:
    """The program. It uses no rich, which is slow to import and would read users' text as markup."""
    app = typer.Typer(
        add_completion=False,
        rich_markup_mode=None,
        pretty_exceptions_enable=False,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
    )
    app.callback()(_program)
    for command in COMMANDS:
        app.command()(with_groups(command))
    return app


def _show_version(wanted: bool) -> None:
    if wanted:
        terminal.show(f"{PROGRAM} {__version__}")
        raise typer.Exit


def _program(
    version: Annotated[
        bool, typer.Option("--version", help="Show the version and exit.", callback=_show_version, is_eager=True)
    ] = False,
) -> None:
    """Fit reinforcement-learning models to choices in bandit tasks."""


def _message(error: Exception) -> str | None:
    """What to tell the user, or None for a bug, which keeps its traceback."""
    if isinstance(error, BanditError):
        return str(error)
    if hasattr(error, "format_message"):  # a usage error, whose class moves between versions of typer
        command = getattr(getattr(error, "ctx", None), "command_path", PROGRAM)
        return f"{error.format_message()}\nSee '{command} --help'."
    if isinstance(error, MemoryError) or "RESOURCE_EXHAUSTED" in str(error):
        return "There is not enough memory for this. Try fewer subjects or trials at a time."
    if isinstance(error, OSError):
        return f"{error.filename}: {error.strerror}." if error.filename else str(error)
    return user_code.blame(error)

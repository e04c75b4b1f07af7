"""Which column plays which role."""

from dataclasses import asdict, dataclass

import pandas as pd

from bandit_jax.data import cells
from bandit_jax.data.files import bids_subject
from bandit_jax.data.header import USUAL_NAMES
from bandit_jax.data.options import Column, Options
from bandit_jax.data.table import Table
from bandit_jax.data.text import listed, option
from bandit_jax.errors import DataError, QuestionError

BLOCK_NAMES = ("session", "run", "block")  # from the longest stretch to the shortest


@dataclass(frozen=True)
class Roles:
    """Columns by role, spelled as in the table."""

    subject: str | None
    choice: str
    reward: tuple[str, ...]
    trial: str | None
    reset: str | None
    block: tuple[str, ...]
    state: str | None
    answered: str | None
    offered: tuple[str, ...]
    forced: str | None
    forgone: tuple[str, ...]

    def filled(self) -> dict[str, list[str]]:
        """The roles that some column plays."""
        return {role: [name] if isinstance(name, str) else list(name) for role, name in asdict(self).items() if name}

    def columns(self, *but: str) -> set[str]:
        """The columns that play a role, other than the roles named."""
        return {name for role, names in self.filled().items() if role not in but for name in names}


def with_file_columns(table: Table, options: Options) -> Table:
    """Adds `file` where there are several or an option names it, and BIDS's `sub` where an option names that."""
    asked = {name.casefold() for name in [*options.named_columns(), *(each.column for each in options.keep)]}
    wanted: dict[str, list[str | None]] = {}
    if len(table.files) > 1 or "file" in asked:
        wanted["file"] = list(table.files)
    if "sub" in asked:
        wanted["sub"] = [bids_subject(name) for name in table.files]
    for name, values in wanted.items():
        if any(values) and not table.matches(name):
            table = table.with_column(name, pd.Categorical(values)[table.origin_codes()])
    return table


def assign_roles(table: Table, options: Options) -> Roles:
    """The columns that the options name, and the usual ones for the roles that they leave open."""
    taken = {name.casefold() for name in options.named_columns()}

    def named(role: str, name: Column) -> str | None:
        return table.find(name, role) if name else None

    def several(role: str, names: tuple[str, ...]) -> tuple[str, ...]:
        return tuple(table.find(name, role) for name in names)

    def found(role: str, name: Column) -> str | None:
        return _usual(table, role, taken) if name is None else named(role, name)

    reset = named("reset", options.reset)
    roles = Roles(
        subject=found("subject", options.subject),
        choice=_needed(table, "choice", found("choice", options.choice)),
        reward=several("reward", options.reward) or (_needed(table, "reward", found("reward", None)),),
        trial=found("trial", options.trial),
        reset=reset,
        block=() if options.block is False else several("block", options.block) or _usual_blocks(table, reset),
        state=named("state", options.state),
        answered=named("answered", options.answered),
        offered=several("offered", options.offered),
        forced=named("forced", options.forced),
        forgone=several("forgone", options.forgone),
    )
    _refuse_double_roles(roles)
    for column in sorted(roles.columns("block")):
        table.require_everywhere(column)
    return roles


def _usual(table: Table, role: str, taken: set[str]) -> str | None:
    found = [column for name in USUAL_NAMES[role] if name not in taken for column in table.matches(name)]
    if len(found) > 1:
        found = [column for column in found if not cells.is_empty(table.frame[column]).all()] or found
    if len(found) > 1:
        raise QuestionError(
            f"{table.name} has several columns that could be the {role}: {listed(found)}. "
            f"Name one, as in {option(role, found[0])}."
        )
    return table.find(found[0], role) if found else None


def _needed(table: Table, role: str, column: str | None) -> str:
    if column is None:
        raise DataError(
            f"{table.name} has no {role} column of a usual name ({', '.join(USUAL_NAMES[role])}). "
            f"Its columns are {listed(list(table.frame.columns), 30)}. Name it with {option(role, 'COLUMN')}."
        )
    return column


def _usual_blocks(table: Table, reset: str | None) -> tuple[str, ...]:
    if reset:
        return (reset,)
    found = [column for name in BLOCK_NAMES for column in table.matches(name)]
    return tuple(column for column in found if table.frame[column].notna().any())


def _refuse_double_roles(roles: Roles) -> None:
    names = [name for name in (roles.subject, roles.trial, roles.choice, *roles.reward) if name]
    twice = [name for name in names if names.count(name) > 1]
    if twice:
        raise DataError(f"Column {listed(twice[:1])} is given for more than one of subject, trial, choice and reward.")

"""`read`: from whatever the user has to checked trials."""

import os
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from typing import Any

from bandit_jax.data import questions
from bandit_jax.data.choices import Choices, find_choices
from bandit_jax.data.covariates import constant_columns, with_participants
from bandit_jax.data.dataset import Data
from bandit_jax.data.files import read_files
from bandit_jax.data.frames import from_arrays, from_frame
from bandit_jax.data.header import Expected
from bandit_jax.data.options import Options
from bandit_jax.data.ordering import find_order, find_resets
from bandit_jax.data.outcomes import Rewards, find_forced, find_forgone, find_rewards, find_states
from bandit_jax.data.roles import Roles, assign_roles, with_file_columns
from bandit_jax.data.subjects import find_subjects, store_ids
from bandit_jax.data.table import Table, without_blanks
from bandit_jax.data.text import listed, option, quoted
from bandit_jax.errors import DataError

Names = str | Sequence[str] | None


def read(
    source: Any = None,
    *,
    subject: str | bool | None = None,
    choice: Any = None,
    reward: Any = None,
    trial: str | bool | None = None,
    reset: str | bool | None = None,
    block: Names | bool = None,
    state: str | bool | None = None,
    missing: object = None,
    answered: str | None = None,
    reward_scale: float | str | None = None,
    arms: object = None,
    offered: Names = None,
    choice_is: str = "label",
    forced: str | None = None,
    forgone: Names = None,
    no_feedback: bool = False,
    sheet: str | None = None,
    keep: Names | Mapping[str, object] = None,
    participants: object = None,
) -> Data:
    """Reads a table with a row per trial.

    Columns are named in any letter case. For `subject`, `trial`, `reset`, `block` and `state`,
    False or "none" says that there is none.

    Args:
        source: A path, several paths, a glob, a folder, a pandas or polars frame, or arrays of
            subjects x trials as `(choices, rewards)` or as a dict of named arrays.
        subject: The column of IDs. Without one, each file is a subject.
        choice: The column of choices or, with no `source`, their array.
        reward: The column of rewards, several that are added or, with no `source`, their array.
        trial: The column of trial numbers. Without one, the order of the rows holds.
        reset: Values start afresh whenever this column changes within a subject.
        block: The column, or columns, within which trial numbers count.
        state: The column of interleaved problems, each with values of its own.
        missing: Choice codes that mean no answer, besides empty cells, NA and the like.
        answered: A column that is empty where the trial was missed.
        reward_scale: Rewards are divided by this.
        arms: The choice labels that are arms, in order.
        offered: The columns that name the arms on offer.
        choice_is: "label" if the choice names an arm, "position" if it picks one of `offered`.
        forced: A column that is true on trials that were no free choice.
        forgone: The column with the unchosen arm's outcome, or one per arm or per offered column.
        no_feedback: Whether an answered trial may have no reward, and so teach nothing.
        sheet: The workbook's sheet.
        keep: The rows to use, as "COLUMN=VALUE", "COLUMN!=VALUE" or a dict.
        participants: A path or frame with a row per subject, to join on to the covariates.

    Raises:
        QuestionError: The table could be read in two ways. The message names the option that settles it.
        DataError: The table can't be read as it stands.
    """
    given = dict(locals())
    if source is None:
        if choice is None or reward is None or isinstance(choice, str):
            raise DataError("Give a path or a data frame to read, or arrays as read(choice=..., reward=...).")
        source, given["choice"], given["reward"] = (choice, reward), None, None
    options = Options.of(given)
    return _interpret(*_rows_to_use(source, options), options, participants)


def _rows_to_use(source: Any, options: Options) -> tuple[Table, int]:
    """The table of trials, and how many rows `keep` left out of it."""
    always_filled = Expected.in_trials(options).identifiers | {(options.trial or "trial").casefold()}
    whole = with_file_columns(without_blanks(_load(source, options), always_filled), options)
    if whole.frame.empty:
        raise DataError(f"There are no trials in {whole.name}.")
    table = whole.keep(options.keep)
    return table, len(whole.frame) - len(table.frame)


def _load(source: Any, options: Options) -> Table:
    if isinstance(source, Mapping):
        return from_arrays(source)
    if isinstance(source, str | os.PathLike):
        source = [source]
    if not isinstance(source, list | tuple | set | Iterator):
        return from_frame(source)
    items = sorted(source, key=str) if isinstance(source, set | Iterator) else source
    if all(isinstance(item, str | os.PathLike) for item in items):
        return read_files(items, Expected.in_trials(options), options.sheet)
    if len(items) != 2 or any(hasattr(item, "columns") or isinstance(item, str | os.PathLike) for item in items):
        raise DataError("A list must hold paths, or two arrays: choices and rewards. Concatenate data frames first.")
    return from_arrays({"choice": items[0], "reward": items[1]})


def _interpret(table: Table, n_dropped: int, options: Options, participants: object) -> Data:
    roles = assign_roles(table, options)
    if roles.subject is None and options.subject is None:
        questions.ask_about_subjects(table, roles)
    subjects = find_subjects(table, roles.subject)
    store_ids(table, roles.subject, subjects)
    choices = find_choices(table, roles, options)
    answered = choices.chosen >= 0
    rewards = find_rewards(table, roles, options, answered)
    if options.reset is None:
        questions.ask_about_resets(table, roles, subjects)
    order = find_order(table, roles, subjects)
    reset = find_resets(table, roles.reset, subjects, order)
    if options.state is None:
        questions.ask_about_states(table, roles, subjects, order, reset, answered)
    state, states = find_states(table, roles.state, answered)
    by_row = rewards._asdict() | {
        "choice": choices.chosen,
        "state": state,
        "offered": choices.offered(),
        "forced": find_forced(table, roles.forced),
        "forgone": find_forgone(table, roles, options, choices),
    }
    by_trial: dict[str, Any] = {name: order.arrange(rows) for name, rows in by_row.items() if rows is not None}
    covariates = constant_columns(table, roles, subjects)
    notes = choices.notes + _notes(table, roles, choices, rewards)
    if participants is not None:
        covariates, absences = with_participants(covariates, participants, subjects.ids, roles.subject)
        notes += absences
    frame = table.frame.copy(deep=False)
    frame.index = range(len(frame))
    return Data(
        subjects=subjects.ids,
        offsets=subjects.offsets,
        arms=choices.arms,
        reset=reset,
        states=states,
        covariates=covariates,
        table=frame,
        row=order.rows,
        reading=_record(table, replace(roles, block=order.blocks), options, n_dropped, notes),
        **by_trial,
    )


def _notes(table: Table, roles: Roles, choices: Choices, rewards: Rewards) -> list[str]:
    """What is odd, but too often right to be worth a question."""
    notes = []
    if len(choices.arms) > 2 and choices.arms[0] in ("0", "-1"):
        paid = rewards.reward[choices.chosen == 0]
        if len(paid) and not paid.any():
            lowest = choices.arms[0]
            notes.append(f"Arm {quoted(lowest)} never pays. If it means no answer, give {option('missing', lowest)}.")
    if rewards.loss is not None and not rewards.loss.any():
        notes.append(f"{listed(roles.reward)} are added, and hold no negative number. Losses need their minus sign.")
    if roles.answered and table.frame[roles.answered].notna().all():
        notes.append(f"Column {quoted(roles.answered)} marks a missed trial only where it is empty.")
    return notes


def _record(table: Table, roles: Roles, options: Options, n_dropped: int, notes: list[str]) -> dict[str, object]:
    return {
        "source": table.name,
        "n_files": len(table.files),
        "sheet": options.sheet,
        "columns": roles.filled(),
        "choice_is": "position" if options.by_position else "label",
        "missing": list(options.missing or ()),
        "reward_scale": options.reward_scale,
        "keep": [str(condition) for condition in options.keep],
        "rows_dropped": n_dropped,
        "notes": notes,
    }

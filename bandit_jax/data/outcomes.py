"""What each row paid, and what else it showed."""

from typing import NamedTuple

import numpy as np

from bandit_jax.data import cells
from bandit_jax.data.choices import Choices, columns_named_after
from bandit_jax.data.limits import MAX_STATES
from bandit_jax.data.options import Options
from bandit_jax.data.roles import Roles
from bandit_jax.data.table import Table
from bandit_jax.data.text import listed, option, quoted
from bandit_jax.errors import DataError, QuestionError

_FORCED = {"1": True, "yes": True, "y": True, "forced": True, "0": False, "no": False, "n": False, "free": False}


class Rewards(NamedTuple):
    """The fields of `Data` that have these names, in the order of the rows."""

    reward: np.ndarray
    loss: np.ndarray | None
    feedback: np.ndarray | None


def find_rewards(table: Table, roles: Roles, options: Options, answered: np.ndarray) -> Rewards:
    """The scaled sum of the reward columns. An empty cell beside a filled one counts as 0."""
    total, loss, shown = _sum(table, roles.reward, answered)
    if options.reward_scale != 1:
        with np.errstate(over="ignore"):
            total /= options.reward_scale
            loss = None if loss is None else loss / options.reward_scale
    table.refuse(np.isinf(total), roles.reward[0], "which is infinite once it is summed and scaled.")
    unshown = answered & ~shown
    if not options.no_feedback:
        advice = (
            f"though the trial was answered. If it showed no outcome, as in a test phase, give "
            f"{option('no_feedback', True)}. If its choice means no answer, give {option('missing', 'CODE')}."
        )
        table.refuse(unshown, roles.reward[0], advice, QuestionError)
    if not shown.any():
        raise DataError(f"{table.name} has no reward in {listed(roles.reward)} on any answered trial.")
    return Rewards(total, loss, ~unshown if unshown.any() else None)


def _sum(
    table: Table, columns: tuple[str, ...], answered: np.ndarray
) -> tuple[np.ndarray, np.ndarray | None, np.ndarray]:
    """The columns' sum, the sum of their negative entries if there are several, and where any is filled."""
    (total, shown), *others = (_paid(table, column, answered) for column in columns)
    if not others:
        return total, None, shown
    loss = np.minimum(total, 0)
    for values, filled in others:
        with np.errstate(over="ignore"):
            total += values
            loss += np.minimum(values, 0)
        shown |= filled
    return total, loss, shown


def _paid(table: Table, column: str, answered: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    values = table.numbers(column, answered)
    filled = answered & ~np.isnan(values)
    paid = np.where(filled, values, 0.0)
    paid += 0.0  # -0.0 would change the fingerprint
    return paid, filled


def find_forgone(table: Table, roles: Roles, options: Options, choices: Choices) -> np.ndarray | None:
    """Rows x arms, the scaled outcomes of the unchosen arms, NaN where none was shown."""
    if not roles.forgone:
        return None
    answered = choices.chosen >= 0
    forgone = np.full((len(answered), len(choices.arms)), np.nan)
    for column, arm in zip(roles.forgone, _forgone_arms(table, roles, options, choices)):
        shown = answered & (arm >= 0) & (arm != choices.chosen)
        forgone[shown, np.broadcast_to(arm, shown.shape)[shown]] = table.numbers(column, shown)[shown]
    return forgone / options.reward_scale


def _forgone_arms(table: Table, roles: Roles, options: Options, choices: Choices) -> list[np.ndarray]:
    """The arm that each forgone column speaks of, on every row or row by row."""
    count, offers = len(roles.forgone), choices.offers
    if count == 1 and offers is None and len(choices.arms) == 2:
        return [1 - choices.chosen]
    if count == 1 and offers is not None and offers.shape[1] == 2:
        return [np.where(offers[:, 0] == choices.chosen, offers[:, 1], offers[:, 0])]
    if offers is not None and count == offers.shape[1]:
        return list(offers.T)
    if count != len(choices.arms):
        raise DataError(
            f"forgone (--forgone) takes a column for each of the {len(choices.arms)} arms, or for each offered "
            f"column, or a single one where just one arm goes unchosen. It was given {listed(roles.forgone)}."
        )
    named = columns_named_after(choices.arms, roles.forgone)
    if named is None and not options.arms and not cells.are_integers(choices.arms):
        raise QuestionError(
            f"{table.name}: which of the arms {listed(choices.arms)} does each of {listed(roles.forgone)} belong to? "
            f"List the arms in the order of those columns, as in {option('arms', choices.arms)}."
        )
    return [np.asarray(arm) for arm in (range(count) if named is None else np.argsort(named))]


def find_forced(table: Table, column: str | None) -> np.ndarray | None:
    """True on the rows that were no free choice."""
    if column is None:
        return None
    coded = cells.encode(table.frame[column])
    meanings = [_FORCED.get(text.casefold()) for text in coded.labels]
    unknown = coded.translate([meaning is None for meaning in meanings], False, bool)
    table.refuse(
        unknown, column, "but forced (--forced) takes 1 and 0, true and false, yes and no, or forced and free."
    )
    return coded.translate(meanings, False, bool)


def find_states(table: Table, column: str | None, answered: np.ndarray) -> tuple[np.ndarray | None, tuple[str, ...]]:
    """Each row's interleaved problem, and the problems' labels."""
    if column is None:
        return None, ()
    series = table.frame[column]
    for rows in (series.iloc[: MAX_STATES * 10], series):  # a glance spares spelling out millions of wrong values
        coded = cells.encode(rows)
        if len(coded.labels) > MAX_STATES:
            raise DataError(
                f"{table.name}: column {quoted(column)} has more values than the limit of {MAX_STATES:,} states. "
                f"Is it the wrong column? If no problems are interleaved, give {option('state', False)}."
            )
    table.refuse(answered & (coded.codes < 0), column, "but an answered trial needs its state.")
    positions = {text: index for index, text in enumerate(cells.in_order(coded.labels))}
    return coded.translate([positions[text] for text in coded.labels], 0, np.int16), tuple(positions)

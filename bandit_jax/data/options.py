"""The reader's options in one form, whether they came from Python or the command line."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from bandit_jax.data.cells import label
from bandit_jax.data.limits import MAX_ARMS
from bandit_jax.data.text import listed, quoted
from bandit_jax.errors import DataError

# A column's name, False for "there is none", or None for "find out".
Column = str | Literal[False] | None


class Condition(NamedTuple):
    """Keeps the rows whose cell in `column` is, or is not, among `values`. None stands for an empty cell."""

    column: str
    values: tuple[str | None, ...]
    among: bool

    def __str__(self) -> str:
        return f"{self.column}{'=' if self.among else '!='}{'|'.join(value or '' for value in self.values)}"


@dataclass(frozen=True)
class Options:
    """The options of `read`, checked."""

    subject: Column
    choice: str | None
    reward: tuple[str, ...]
    trial: Column
    reset: Column
    block: tuple[str, ...] | Literal[False]
    state: Column
    missing: tuple[str, ...] | None
    answered: str | None
    reward_scale: float
    arms: tuple[str, ...]
    offered: tuple[str, ...]
    by_position: bool
    forced: str | None
    forgone: tuple[str, ...]
    no_feedback: bool
    sheet: str | None
    keep: tuple[Condition, ...]

    @classmethod
    def of(cls, given: Mapping[str, Any]) -> "Options":
        """Options from the keyword arguments of `read`."""
        missing = _codes(given["missing"])
        return cls(
            subject=_column("subject", given["subject"]),
            choice=_name("choice", given["choice"]),
            reward=_names("reward", given["reward"]),
            trial=_column("trial", given["trial"]),
            reset=_column("reset", given["reset"]),
            block=False if _says_none(given["block"]) else _names("block", given["block"]),
            state=_column("state", given["state"]),
            missing=tuple(code for code in missing if code is not None) if missing else None,
            answered=_name("answered", given["answered"]),
            reward_scale=_scale(given["reward_scale"]),
            arms=_arms(given["arms"], missing),
            offered=_names("offered", given["offered"]),
            by_position=_by_position(given["choice_is"], _names("offered", given["offered"])),
            forced=_name("forced", given["forced"]),
            forgone=_names("forgone", given["forgone"]),
            no_feedback=bool(given["no_feedback"]),
            sheet=_name("sheet", given["sheet"]),
            keep=_conditions(given["keep"]),
        )

    def named_columns(self) -> list[str]:
        """Every column that was given a role."""
        single = (self.subject, self.choice, self.trial, self.reset, self.state, self.answered, self.forced)
        return [name for name in (*single, *self.reward, *(self.block or ()), *self.offered, *self.forgone) if name]


def _several(value: object) -> list[Any]:
    if value is None:
        return []
    return list(value) if isinstance(value, Iterable) and not isinstance(value, str) else [value]


def _says_none(value: object) -> bool:
    values = _several(value)
    return len(values) == 1 and (values[0] is False or str(values[0]).casefold() == "none")


def _names(role: str, value: object) -> tuple[str, ...]:
    values = _several(value)
    for each in values:
        if isinstance(each, bool) or not isinstance(each, str | int) or not str(each).strip():
            raise DataError(f"{role} takes a name, not {quoted(each)}.")
    names = tuple(str(each).strip() for each in values)
    if len(set(names)) < len(names):
        raise DataError(f"{role} names a column twice: {listed(names)}.")
    return names


def _name(role: str, value: object) -> str | None:
    names = _names(role, value)
    if len(names) > 1:
        raise DataError(f"{role} takes one name, not {listed(names)}.")
    return names[0] if names else None


def _column(role: str, value: object) -> Column:
    return False if _says_none(value) else _name(role, value)


def _codes(value: object) -> list[str | None]:
    values = _several(value)
    if len(values) == 1 and isinstance(values[0], str):
        values = values[0].split(",")
    return [label(each) for each in values]


def _arms(value: object, missing: list[str | None]) -> tuple[str, ...]:
    codes = _codes(value)
    arms = tuple(code for code in codes if code is not None and code not in missing)
    if len(arms) < len(codes):
        raise DataError("arms includes a label that means no answer: an empty one, NA, or one of the missing codes.")
    if arms and not 2 <= len(set(arms)) == len(arms) <= MAX_ARMS:
        raise DataError(f"arms takes 2 to {MAX_ARMS} different labels, not {listed(arms)}.")
    return arms


def _scale(value: Any) -> float:
    try:
        scale = 1.0 if value is None else float(value)
    except (TypeError, ValueError):
        scale = math.nan
    if not 0 < scale < math.inf:
        raise DataError(f"reward_scale (--reward-scale) must be a number above 0, not {quoted(value)}.")
    return scale


def _by_position(choice_is: object, offered: tuple[str, ...]) -> bool:
    meaning = str(choice_is or "label").casefold()
    if meaning not in ("label", "position"):
        raise DataError(f"choice_is (--choice-is) must be 'label' or 'position', not {quoted(choice_is)}.")
    if len(offered) == 1 or (meaning == "position" and not offered):
        raise DataError("offered (--offered) needs two columns or more, one for each arm on offer.")
    return meaning == "position"


def _conditions(keep: object) -> tuple[Condition, ...]:
    if isinstance(keep, Mapping):
        terms = [(str(name), True, each) for name, value in keep.items() for each in _several(value) or [None]]
    else:
        terms = [_term(str(text)) for text in _several(keep)]
    grouped: dict[tuple[str, bool], list[str | None]] = {}
    for name, among, value in terms:
        grouped.setdefault((name.strip(), among), []).append(label(value))
    return tuple(Condition(name, tuple(values), among) for (name, among), values in grouped.items())


def _term(text: str) -> tuple[str, bool, object]:
    name, equals, value = text.partition("=")
    if not equals or not name.strip("! "):
        raise DataError(f"keep (--keep) takes COLUMN=VALUE or COLUMN!=VALUE, not {quoted(text)}.")
    return name.removesuffix("!"), not name.endswith("!"), value

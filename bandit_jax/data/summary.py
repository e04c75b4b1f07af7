"""A few lines on what the data holds and how it was read."""

from typing import TYPE_CHECKING, Any

import numpy as np

from bandit_jax.data.text import counted, listed, printable

if TYPE_CHECKING:
    from bandit_jax.data.dataset import Data

CHUNK_TRIALS = 2**20


def describe(data: "Data") -> str:
    """The lines, each with its heading."""
    reading: dict[str, Any] = data.reading
    counts, lowest, highest = _tally(data)
    lines = [
        ("Source", _source(reading)),
        ("Columns", _columns(reading)),
        ("Subjects", _subjects(data)),
        ("Arms", _arms(data, counts[1:])),
        ("Missed", _missed(int(counts[0]), len(data.choice), reading)),
        ("Resets", "none" if data.reset is None else f"{np.count_nonzero(data.reset):,} within subjects"),
        ("States", f"{len(data.states):,}: {listed(data.states)}" if data.states else ""),
        ("Rewards", _rewards(data, lowest, highest)),
        ("Forced", "" if data.forced is None else counted(int(data.forced.sum()), "trial")),
        ("Covariates", listed(list(data.covariates.columns))),
        *(("Note", note) for note in reading.get("notes", ())),
    ]
    return "\n".join(f"{heading + ':':<12}{printable(text)}" for heading, text in lines if text)


def _tally(data: "Data") -> tuple[np.ndarray, float, float]:
    """How often nothing and each arm was chosen, and the rewards' range. Chunks keep the temporaries small."""
    counts = np.zeros(data.n_arms + 1, dtype=np.int64)
    lowest, highest = np.inf, -np.inf
    for start in range(0, len(data.choice), CHUNK_TRIALS):
        chunk = slice(start, start + CHUNK_TRIALS)
        choice, reward = data.choice[chunk], data.reward[chunk]
        counts += [np.count_nonzero(choice == arm) for arm in range(-1, data.n_arms)]
        shown = choice >= 0 if data.feedback is None else (choice >= 0) & data.feedback[chunk]
        reward = reward if shown.all() else reward[shown]
        lowest, highest = reward.min(initial=lowest), reward.max(initial=highest)
    return counts, lowest, highest


def _source(reading: dict[str, Any]) -> str:
    source = reading.get("source", "")
    if reading.get("sheet"):
        source += f", sheet {reading['sheet']}"
    if reading.get("keep"):
        source += f", where {' and '.join(reading['keep'])} ({counted(reading['rows_dropped'], 'row')} left out)"
    return source


def _columns(reading: dict[str, Any]) -> str:
    columns = reading.get("columns", {})
    parts = [f"{role} = {(' + ' if role == 'reward' else ', ').join(names)}" for role, names in columns.items()]
    if columns and "subject" not in columns and reading.get("n_files"):
        parts.append("a subject per file")
    if columns and "trial" not in columns:
        parts.append("trials in the order of the rows")
    if reading.get("choice_is") == "position":
        parts.append("choices are positions")
    return "; ".join(parts)


def _subjects(data: "Data") -> str:
    lengths = np.diff(data.offsets)
    if not len(lengths):
        return "none"
    fewest = "" if lengths.min() == lengths.max() else f"{lengths.min():,} to "
    return f"{data.n_subjects:,}, with {fewest}{counted(lengths.max(), 'trial')} each, {len(data.choice):,} in all"


def _arms(data: "Data", counts: np.ndarray) -> str:
    shares = counts / max(counts.sum(), 1)
    arms = ", ".join(f"{listed([arm])} ({share:.0%})" for arm, share in zip(data.arms, shares))
    return f"{data.n_arms}: {arms}{'' if data.offered is None else '; only some on offer at a time'}"


def _missed(count: int, total: int, reading: dict[str, Any]) -> str:
    missed = f"{counted(count, 'trial')} ({count / total:.1%})" if count else "none"
    return f"{missed}; no answer is coded {listed(reading['missing'])}" if reading.get("missing") else missed


def _rewards(data: "Data", lowest: float, highest: float) -> str:
    text = f"{lowest:.6g} to {highest:.6g}" if lowest <= highest else "none"
    if data.reading.get("reward_scale", 1) != 1:
        text += f", after division by {data.reading['reward_scale']:g}"
    if data.feedback is not None:
        text += f"; {counted(len(data.feedback) - int(np.count_nonzero(data.feedback)), 'trial')} without feedback"
    return text if data.forgone is None else f"{text}; unchosen arms' outcomes shown"

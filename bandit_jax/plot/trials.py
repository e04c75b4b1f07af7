"""One subject's values and choice probabilities, trial by trial."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import is_color_like
from matplotlib.lines import Line2D
from matplotlib.ticker import MaxNLocator
from scipy.ndimage import gaussian_filter1d

from bandit_jax.data import Data
from bandit_jax.data.text import listed, quoted
from bandit_jax.engine.playback import AFTER, PROBABILITY
from bandit_jax.errors import BanditError
from bandit_jax.inference import signals
from bandit_jax.inference.fitted import Fit
from bandit_jax.plot.canvas import Movie, Plot, finish, panels
from bandit_jax.plot.inputs import require
from bandit_jax.plot.marks import evenly, key
from bandit_jax.plot.style import GREY, GUIDE, label, series_style, styled
from bandit_jax.studies.simulation import Simulation

MOST_TRIALS, MOST_STATES, MOST_RESETS, N_FRAMES = 1000, 6, 40, 25
SMOOTHING = 0.03  # the kernel's SD, as a share of the block
VALUE, CHANCE = "Value after the update", "Choice probability"
CHOSEN: dict[str, Any] = {"marker": "o", "markersize": 3.8, "markeredgewidth": 0, "linestyle": "none", "alpha": 0.75}
UNCHOSEN: dict[str, Any] = CHOSEN | {"markersize": 2.4, "alpha": 0.3}


class Played(NamedTuple):
    """One subject's trials, and by name the trials x arms that the model makes of them."""

    model: str
    data: Data
    signals: dict[str, np.ndarray]


@styled
def behaviour(
    sim_or_fit: Simulation | Fit,
    subject: Any = None,
    colours: Sequence[Any] | None = None,
    states: Sequence[Any] | None = None,
) -> Plot:
    """One subject's values and choice probabilities over trials, as points with a smooth line per arm.

    Args:
        sim_or_fit: A simulation, shown at its true parameters, or a fit, shown at its estimates.
        subject: An ID; the first subject's unless set.
        colours: One for each arm.
        states: The interleaved states to show; the first six unless set.
    """
    return _draw(_replay(sim_or_fit, subject), colours, states)[0]


@styled
def animate_behaviour(
    sim_or_fit: Simulation | Fit,
    subject: Any = None,
    colours: Sequence[Any] | None = None,
    states: Sequence[Any] | None = None,
) -> Movie:
    """`behaviour`, as it unfolds over the trials."""
    played = _replay(sim_or_fit, subject)
    figure, lines = _draw(played, colours, states)
    return Movie(figure, _revealer(lines), (evenly(len(played.data.choice), N_FRAMES) + 1).tolist())


def _revealer(lines: Sequence[Line2D]) -> Callable[[int], None]:
    whole = [np.array(line.get_xydata()).T for line in lines]

    def reveal(last: int) -> None:
        for line, (trial, values) in zip(lines, whole):
            line.set_data(trial[trial <= last], values[trial <= last])

    return reveal


def _replay(source: Simulation | Fit, subject: Any) -> Played:
    require(source, "plot.behaviour", Simulation, Fit)
    position, condition = _position(source.data, subject), None
    if isinstance(source, Fit):
        agent, held, natural = source.agent()
        if "condition" in source.arrays:
            condition = source.arrays["condition"][slice(*source.data.offsets[position : position + 2])]
    else:
        agent, held = source.source.agent, source.source.held
        natural = source.truth[[parameter.name for parameter in agent.free]].to_numpy().T
    data, own = source.data.select([position]), natural[:, [position]]
    if np.isnan(own).any() or not (data.choice >= 0).any():
        raise BanditError(f"Subject {quoted(data.subjects[0])} has no answered trials or no estimates. Choose another.")
    found = signals.replay(agent, held, own, data, condition)
    values = signals.arm_values(found, AFTER, data.n_arms)
    chances = found[PROBABILITY] if data.offered is None else np.where(data.offered, found[PROBABILITY], np.nan)
    return Played(agent.model.name, data, ({} if values is None else {VALUE: values}) | {CHANCE: chances})


def _position(data: Data, subject: Any) -> int:
    if subject is None:
        return 0
    found = np.flatnonzero(data.subjects.astype(str) == str(subject))
    if not len(found):
        raise BanditError(f"There is no subject {quoted(subject)}. The IDs are {listed(data.subjects.tolist())}.")
    return int(found[0])


def _arm_styles(n_arms: int, colours: Sequence[Any] | None) -> list[dict[str, Any]]:
    if colours is None:
        return [series_style(arm) | {"marker": ""} for arm in range(n_arms)]
    if isinstance(colours, str) or len(colours) < n_arms or not all(map(is_color_like, colours)):
        raise BanditError(f"colours must list a colour for each of the {n_arms} arms, such as 'teal' or '#0072B2'.")
    return [{"color": colour} for colour in colours[:n_arms]]


def _by_state(data: Data, wanted: Sequence[Any] | None) -> tuple[dict[str, np.ndarray], str]:
    """The trials of each state that is shown, under its title, and a note on those that aren't."""
    if data.state is None:
        if wanted is not None:
            raise BanditError("This data has no interleaved states to choose from.")
        return {"": np.arange(len(data.choice))}, ""
    codes = {data.states[code] if data.states else str(code + 1): code for code in np.unique(data.state)}
    names = list(codes)[:MOST_STATES] if wanted is None else [str(name) for name in np.atleast_1d(wanted)]
    if not names or not set(names) <= set(codes):
        raise BanditError(f"states must name some of this subject's states: {listed(list(codes))}.")
    note = f"{len(names)} of {len(codes)} states are shown; choose with `states`." if len(names) < len(codes) else ""
    return {f"State {label(name)}": np.flatnonzero(data.state == codes[name]) for name in names}, note


def _draw(played: Played, colours: Sequence[Any] | None, states: Sequence[Any] | None) -> tuple[Plot, list[Line2D]]:
    data, styles = played.data, _arm_styles(played.data.n_arms, colours)
    shown, left_out = _by_state(data, states)
    cells = [(title, trials, name) for title, trials in shown.items() for name in played.signals]
    columns = 1 if len(shown) == 1 else len(played.signals)
    figure, axes = panels(len(cells), (8 / columns, 2.3), columns)
    resets, lines = np.flatnonzero([] if data.reset is None else data.reset), []
    marked = resets if len(resets) <= MOST_RESETS else resets[:0]
    for own, (title, trials, name) in zip(axes, cells):
        trials = trials[evenly(len(trials), MOST_TRIALS)]
        lines += _arms(own, trials, played.signals[name][trials], data.choice[trials], resets, styles)
        own.set(title=title, xlabel="Trial", ylabel=name, xlim=np.array([-0.01, 1.01]) * (len(data.choice) + 1))
        own.set_ylim((-0.04, 1.04) if name == CHANCE else own.get_ylim())
        own.xaxis.set_major_locator(MaxNLocator("auto", integer=True, steps=[1, 2, 5, 10]))
        for reset in marked:
            own.axvline(reset + 0.5, **GUIDE)
    thinned = max(map(len, shown.values())) > MOST_TRIALS
    notes = [left_out, f"Thinned to {MOST_TRIALS:,} evenly spaced trials a panel." if thinned else ""]
    keys = [(key(**style), f"Arm {label(arm)}") for style, arm in zip(styles, data.arms)]
    keys += [(key(color=GREY, **CHOSEN), "chosen"), (key(color=GREY, **UNCHOSEN), "not chosen")]
    keys += [(key(**GUIDE), "new block")] if len(marked) else []
    return finish(figure, f"Subject {label(data.subjects[0])}, model {label(played.model)}", notes, keys), lines


def _arms(
    axes: Axes, trials: np.ndarray, values: np.ndarray, choice: np.ndarray, resets: np.ndarray, styles: Sequence[dict]
) -> list[Line2D]:
    lines, number = [], trials + 1.0
    starts = np.flatnonzero(np.diff(np.searchsorted(resets, trials, side="right"))) + 1
    for arm, (own, style) in enumerate(zip(values.T, styles)):
        for which, marker in (choice != arm, UNCHOSEN), (choice == arm, CHOSEN):
            lines += axes.plot(number[which], own[which], color=style["color"], **marker)
        smooth = np.concatenate([_smooth(block) for block in np.split(own, starts)])
        broken = np.insert(number, starts, number[starts]), np.insert(smooth, starts, np.nan)
        lines += axes.plot(*broken, zorder=3, **style)
    return lines


def _smooth(values: np.ndarray) -> np.ndarray:
    """A moving average with Gaussian weights, over the values that are there."""
    known = np.isfinite(values)
    both = np.array([np.where(known, values, 0), known])
    total, weight = gaussian_filter1d(both, max(SMOOTHING * len(values), 1), mode="constant")
    return total / np.where(weight > 0, weight, np.nan)

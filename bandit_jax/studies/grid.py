"""A study's design: its cells, all checked before any work starts."""

import hashlib
import itertools
import json
import math
from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

import numpy as np

from bandit_jax.data.limits import MAX_TRIALS
from bandit_jax.engine.checks import check_model
from bandit_jax.engine.devices import find_hardware
from bandit_jax.errors import BanditError, import_extra, require_count, unknown
from bandit_jax.inference import problem
from bandit_jax.inference.estimates import HIERARCHICAL
from bandit_jax.inference.fitted import Fit
from bandit_jax.inference.fitting import check_size
from bandit_jax.inference.options import Options
from bandit_jax.models.agent import Agent, Constraints, bind, scalar_parameters
from bandit_jax.models.catalogue import get_model
from bandit_jax.models.interface import Model
from bandit_jax.studies import simulation
from bandit_jax.studies.populations import Source
from bandit_jax.tasks import Task, get_task

FIT_OPTIONS = (
    "prior_mean",
    "prior_sd",
    "covariance",
    "fixed",
    "restarts",
    "tolerance",
    "max_iterations",
    "chains",
    "draws",
    "warmup",
    "precision",
)
SETTINGS = ("model", "task", "population", "effect", "n_subjects", "n_trials")
MOST_CELLS = 10_000


class Cell(NamedTuple):
    """One combination of settings.

    Attributes:
        labels: Its value of each of `SETTINGS`, as tables show it.
        effect: For each free parameter, the difference between groups or the correlation; None without a predictor.
        candidates: The agents, with their held values, that model recovery fits.
    """

    labels: dict[str, Any]
    source: Source
    task: Task
    effect: np.ndarray | None
    candidates: tuple[tuple[Agent, np.ndarray], ...]

    @property
    def key(self) -> str:
        """Depends on the cell's own settings alone, whatever else the grid holds."""
        source, labels = self.source, self.labels
        numbers: list[Any] = [source.mean, source.root, source.held, [] if self.effect is None else self.effect]
        text = [labels["model"], labels["task"], labels["n_subjects"], labels["n_trials"]]
        text += [[f"{value + 0.0:.9g}" for value in np.ravel(own)] for own in numbers]
        return hashlib.sha256(json.dumps(text).encode()).hexdigest()[:16]


class Grid(NamedTuple):
    """Everything that decides a replication's result."""

    cells: list[Cell]
    methods: tuple[str, ...]
    seed: int
    predictor: str
    group_share: float
    options: Options


def several(name: str, value: Any) -> list[Any]:
    """One value, or a list of them, as a list."""
    values = list(value) if isinstance(value, list | tuple | range | np.ndarray) else [value]
    if not values:
        raise BanditError(f"{name} is an empty list.")
    return values


def build(
    axes: Mapping[str, Any],
    method: Any,
    compare: Any,
    seed: int,
    predictor: str,
    group_share: float,
    given: Mapping[str, Any],
) -> Grid:
    """The grid over `axes`, which has an entry for each of `SETTINGS`."""
    populations = several("population", axes["population"])
    fits = [own for own in populations if isinstance(own, Fit)]
    if fits and axes["task"] is None:
        raise BanditError("A fit doesn't say what the arms pay. Give the `task` that its subjects played.")
    usual = (fits[0].data.n_subjects, int(np.median(np.diff(fits[0].data.offsets)))) if fits else (100, 200)
    sizes = [
        [require_count(name, own, most=most) for own in several(name, default if axes[name] is None else axes[name])]
        for name, default, most in zip(("n_subjects", "n_trials"), usual, (10**8, MAX_TRIALS))
    ]
    models = [get_model(own) for own in several("model", axes["model"] or (fits[0].agent()[0].model if fits else "q"))]
    rivals = [get_model(own) for own in (models if compare is True else several("compare", compare) if compare else [])]
    rivals = list(dict.fromkeys(models + rivals)) if rivals else []
    if len(rivals) == 1 or len({own.name for own in rivals}) < len(rivals):
        raise BanditError("compare needs two models or more, with different names.")
    methods = tuple(str(own).lower() for own in several("method", method))
    options = _options(methods, models + rivals, given)
    if predictor not in ("group", "symptom"):
        raise unknown("predictor", predictor, ["group", "symptom"])
    if not (isinstance(group_share, float) and 0 < group_share < 1):
        raise BanditError(f"group_share must lie between 0 and 1, not {group_share!r}.")
    tasks = [get_task(own) for own in several("task", axes["task"])]
    lists: list[list[Any]] = [models, tasks, list(enumerate(populations)), _effects(axes["effect"]), *sizes]
    require_count("The number of cells", math.prod(map(len, lists)), most=MOST_CELLS)
    grid = Grid([], methods, require_count("seed", seed, least=0), predictor, group_share, options)
    grid.cells.extend(_cell(grid, rivals, *settings) for settings in itertools.product(*lists))
    for name, values in ("method", methods), *zip(SETTINGS, zip(*(cell.labels.values() for cell in grid.cells))):
        if len(set(values)) < len(methods if name == "method" else lists[SETTINGS.index(name)]):
            raise BanditError(f"{name} lists the same value twice.")
    return grid


def _options(methods: Sequence[str], models: Sequence[Model], given: Mapping[str, Any]) -> Options:
    settings = [p.name for model in models for p in model.parameters if p.default is not None]
    for name in set(given) - {*FIT_OPTIONS, *settings}:
        raise unknown("setting", name, [*SETTINGS, "method", "replications", "seed", *FIT_OPTIONS, *settings])
    for method in methods:
        Options.of(method, {})
    if "nuts" in methods:
        import_extra("numpyro", "nuts")
    # Each option applies to the methods that have a use for it.
    options = Options.of(
        min(methods, key=lambda method: (method not in HIERARCHICAL, method == "mle")), given, settings
    )
    find_hardware(None, options.precision)
    known = {name for model in models for name in scalar_parameters(model, 64)}
    for name in set(options.fixed) - known:
        raise unknown("parameter in `fixed`:", name, [p.name for model in models for p in model.parameters])
    return options


def _effects(effect: Any) -> list[dict[str, float] | None]:
    if effect is None:
        return [None]
    if not all(isinstance(own, Mapping) and own for own in several("effect", effect)):
        raise BanditError(
            f"effect must be a dict such as {{'logit_alpha': 0.5}} or {{'logit_alpha': [0, 0.5]}}, not {effect!r}."
        )
    return [
        dict(zip(own, values))
        for own in several("effect", effect)
        for values in itertools.product(*(several("effect", value) for value in own.values()))
    ]


def _cell(
    grid: Grid,
    rivals: Sequence[Model],
    model: Model,
    task: Task,
    numbered: tuple[int, Any],
    effect: Any,
    n_subjects: int,
    n_trials: int,
) -> Cell:
    def fixed_of(model: Model) -> dict[str, float]:
        return {
            name: value for name, value in grid.options.fixed.items() if name in scalar_parameters(model, task.n_arms)
        }

    require_count("n_subjects x n_trials", n_subjects * n_trials, most=simulation.MOST_TRIALS_IN_ALL)
    number, population = numbered
    source = simulation.checked_source(model, task, population, n_trials, fixed_of(model), {})
    candidates = []
    for rival in rivals:
        simulation.check_suits(rival, task)
        own = (source.agent, source.held) if rival == model else bind(rival, task.n_arms, Constraints(fixed_of(rival)))
        check_model(own[0])
        candidates.append(own)
    for agent, method in itertools.product([source.agent, *(own for own, _ in candidates)], grid.methods):
        grid.options.hierarchy(agent, method, np.ones((1, 1, 1)), [task.reward_size])
        if method in HIERARCHICAL or effect:
            try:
                check_size(method, n_subjects, 2 if effect else 1, problem.blocks(agent, grid.options.covariance))
            except BanditError as error:
                raise BanditError(f"n_subjects = {n_subjects} with the model {agent.model.name!r}: {error}") from error
    if effect and grid.predictor == "group" and not 2 <= round(grid.group_share * n_subjects) <= n_subjects - 2:
        raise BanditError(
            f"n_subjects = {n_subjects} and group_share = {grid.group_share:g} leave a group with under 2 subjects."
        )
    labels = {
        "model": model.name,
        "task": task.name,
        "population": f"fit {number + 1}" if isinstance(population, Fit) else _label(population) or "default",
        "effect": _label(effect),
        "n_subjects": n_subjects,
        "n_trials": n_trials,
    }
    return Cell(labels, source, task, _effect_sizes(effect, source, grid.predictor), tuple(candidates))


def _label(values: Mapping[str, Any] | None) -> str:
    def shown(value: Any) -> str:
        if isinstance(value, Mapping):
            value = value["mean"], value["sd"]
        return (
            f"~ N({float(value[0]):g}, {float(value[1]):g})"
            if np.ndim(value)
            else f"= {value:g}"
            if isinstance(value, int | float | np.number)
            else f"= {value!r}"
        )

    return ", ".join(f"{name} {shown(value)}" for name, value in (values or {}).items())


def _effect_sizes(effect: Mapping[str, float] | None, source: Source, predictor: str) -> np.ndarray | None:
    if effect is None:
        return None
    names = [parameter.linked_name for parameter in source.agent.free]
    for name, value in effect.items():
        if name not in names:
            raise unknown("parameter in `effect`, which is on the scale of estimation:", name, names)
        if not (isinstance(value, int | float | np.number) and abs(value) < (1 if predictor == "symptom" else np.inf)):
            kind = (
                "a correlation between -1 and 1" if predictor == "symptom" else "a finite difference between the groups"
            )
            raise BanditError(f"effect must be {kind}, not {value!r}.")
    return np.array([effect.get(name, 0.0) for name in names], float)

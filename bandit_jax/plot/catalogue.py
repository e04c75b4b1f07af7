"""Which plots apply to a result."""

from collections.abc import Callable
from functools import partial

from bandit_jax.inference.comparison import Comparison
from bandit_jax.inference.fitted import Fit
from bandit_jax.inference.results import Result
from bandit_jax.plot import estimates, grids, iterations, ranking, relations, series
from bandit_jax.plot.canvas import Plot
from bandit_jax.plot.inputs import require
from bandit_jax.studies.study import Study

Makers = dict[str, Callable[[], Plot]]


def figures(result: Result) -> Makers:
    """The plots that apply to a fit, comparison or study, by file stem. Each is drawn when it is called."""
    require(result, "plot.figures", Fit, Comparison, Study)
    if isinstance(result, Comparison):
        return {"comparison": partial(ranking.comparison, result)}
    return _of_fit(result) if isinstance(result, Fit) else _of_study(result)  # type: ignore[arg-type]


def _of_fit(fit: Fit) -> Makers:
    applies: dict[Callable[[Fit], Plot], bool] = {
        estimates.subjects: True,
        estimates.population: True,
        relations.effects: len(relations.effects_of(fit)) > 0,
        relations.correlations: len(fit.correlations) > 0,
        iterations.convergence: len(fit.trace) > 0,
        iterations.ridges: len(fit.trace) > 0,
    }
    return {plot.__name__: partial(plot, fit) for plot, wanted in applies.items() if wanted}


def _of_study(study: Study) -> Makers:
    if (table := study.table).empty:
        return {}
    made: Makers = {f"recovery_{measure}": partial(grids.study, study, measure) for measure in grids.GUIDES}
    if table["n_trials"].nunique() > 1:
        made["needed_r"] = partial(grids.needed, study)
    if len(study.trade_offs):
        made["trade_offs"] = partial(grids.trade_offs, study)
    if len(study.power):
        made["power"] = partial(grids.power, study)
        if (along := grids.size_for_power(study)) and (study.power["kind"] == "power").any():
            made["needed_power"] = partial(grids.needed, study, "power", along=along)
    cells = study.confusion[[name for name in series.factors(study) if name != "model"]].drop_duplicates()
    for k, cell in enumerate(cells.to_dict("records")):
        made["confusion" if len(cells) == 1 else f"confusion_{k + 1}"] = partial(grids.confusion, study, **cell)
    return made

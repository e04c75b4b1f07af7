"""The report of a recovery study."""

from bandit_jax import plot
from bandit_jax.data.text import counted
from bandit_jax.plot.grids import size_for_power
from bandit_jax.report import methods
from bandit_jax.report.blocks import Block, Facts, Page, Text, alerts, picture, table
from bandit_jax.studies.study import Study

MOST_MATRICES = 6
ERRORS = "A column that ends in _mcse is a Monte Carlo standard error."


def page(study: Study) -> Page:
    """The whole report."""
    makers = plot.figures(study)
    matrices = [name for name in makers if name.startswith("confusion")]

    def pictures(*names: str) -> list[Block]:
        return [picture(makers[name]()) for name in names if name in makers]

    def needed(measure: str, title: str, along: str | None) -> list[Block]:
        if f"needed_{measure}" not in makers:
            return []
        sizes = study.needed(measure, along=along).astype({"needed": "Int64", "interpolated": "Int64"})
        return pictures(f"needed_{measure}") + table(sizes, title, "A blank means that the grid ends too soon.")

    design = methods.design_of(study)
    thinned = f"The first {MOST_MATRICES} of {len(matrices)} cells are drawn." if len(matrices) > MOST_MATRICES else ""
    sections: dict[str, list[Block]] = {
        "Design": [Facts(list(design.items()))],
        "Parameter recovery": [
            *pictures("recovery_r", "recovery_bias", "recovery_rmse", "recovery_coverage"),
            *table(study.table, "Subjects' parameters", ERRORS),
            *needed("r", "Trials needed for r ≥ 0.8", "n_trials"),
            *table(study.population, "The population's means and SDs", ERRORS),
        ],
        "Trade-offs": pictures("trade_offs") + table(study.trade_offs, "Correlations between errors"),
        "Power": [
            *pictures("power"),
            *table(study.power, "Power and false positives", ERRORS),
            *needed("power", "Sizes needed for 80% power", size_for_power(study)),
        ],
        "Model recovery": pictures(*matrices[:MOST_MATRICES]) + table(study.confusion, "Chosen models", thinned),
        "Diagnostics": table(study.failures, "Failed fits", "They count in every other table too."),
        "Methods": methods.section(methods.of_study(study), study.info),
    }
    cells = counted(len(study.info["design"]["cells"]), "cell")
    lead = Text(f"{cells}, with {counted(study.replications, 'replication')} each.")
    return Page("Recovery study", [lead, *alerts(_warnings(study))], sections)


def _warnings(study: Study) -> list[str]:
    failures = study.failures
    found = [] if study.complete else ["This study is unfinished: these are the replications so far."]
    if len(failures) and (failed := failures["n_failed"].sum()):
        found.append(f"{failed:,} of {failures['replications'].sum():,} fits failed to converge.")
    return found

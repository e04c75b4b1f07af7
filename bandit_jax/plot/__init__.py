"""Figures of simulations, fits, comparisons and studies.

Each function returns a matplotlib figure that pyplot doesn't keep. End a notebook cell with it, or call its
`savefig` or `show`.
"""

from bandit_jax.plot.catalogue import figures
from bandit_jax.plot.estimates import population, subjects
from bandit_jax.plot.grids import confusion, needed, power, study, trade_offs
from bandit_jax.plot.iterations import animate_ridges, convergence, ridges
from bandit_jax.plot.predictive import check
from bandit_jax.plot.ranking import comparison
from bandit_jax.plot.relations import correlations, effects
from bandit_jax.plot.throughput import bench
from bandit_jax.plot.trials import animate_behaviour, behaviour
from bandit_jax.plot.truth import recovery

__all__ = [
    "animate_behaviour", "animate_ridges", "behaviour", "bench", "check", "comparison", "confusion", "convergence",
    "correlations", "effects", "figures", "needed", "population", "power", "recovery", "ridges", "study", "subjects",
    "trade_offs",
]  # fmt: skip

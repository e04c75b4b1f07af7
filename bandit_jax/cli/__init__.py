"""The `bandit-jax` command: arguments in, exit code out.

Modules here import the rest of the package inside their functions, or reach it through `bj`, which is lazy.
That keeps JAX and pandas out of `--help` and of mistakes in the options.
"""

from bandit_jax.cli.app import main, run

__all__ = ["main", "run"]

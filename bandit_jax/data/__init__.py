"""Files, frames and arrays to checked trials."""

from bandit_jax.data.dataset import MISSED, Data
from bandit_jax.data.reader import read
from bandit_jax.data.text import printable

__all__ = ["MISSED", "Data", "printable", "read"]

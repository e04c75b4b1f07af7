"""Refuses, with the reason, a result that a plot can't show."""

from typing import Any

from bandit_jax.errors import BanditError


def require(result: Any, plot: str, *kinds: type) -> None:
    """Raises unless `result` is of one of these kinds."""
    if not isinstance(result, kinds):
        wanted = " or a ".join(kind.__name__ for kind in kinds)
        raise BanditError(f"{plot} takes a {wanted}, not a {type(result).__name__}.")

"""Results on disk: CSV, JSON and plain arrays, written so that a crash loses nothing."""

from bandit_jax.storage.saving import save

__all__ = ["save"]

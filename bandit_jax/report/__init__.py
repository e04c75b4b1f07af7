"""A fit, comparison or study as one HTML file that needs no network."""

from bandit_jax.report.page import render, write_report

__all__ = ["render", "write_report"]

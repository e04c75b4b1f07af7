"""The manual states the limits that the code has."""

from pathlib import Path

from bandit_jax.data import limits


def test_every_limit_is_stated():
    page = (Path(__file__).resolve().parents[2] / "docs" / "data.md").read_text(encoding="utf-8")
    stated = {name: f"{value:,}" in page for name, value in vars(limits).items() if name.startswith("MAX_")}
    assert stated == dict.fromkeys(stated, True)

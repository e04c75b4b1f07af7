"""`python -m bandit_jax`, the same as `bandit-jax`."""

from bandit_jax.cli import run

if __name__ == "__main__":
    run()

"""`python -m bandit_jax`, the same as `bandit-jax`."""

import sys

from bandit_jax.cli import main

if __name__ == "__main__":
    sys.exit(main())

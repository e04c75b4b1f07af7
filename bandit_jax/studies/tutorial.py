"""The data behind the figures of Suthaharan, Corlett and Ang (2021), simulated by their R package twochoiceRL."""

from dataclasses import replace
from importlib import resources

import pandas as pd

from bandit_jax.data import Data, read

# The paper's correlations between estimates and truth, for log_beta and logit_alpha.
PAPER_CORRELATIONS = {"mle": (0.787, 0.827), "map": (0.846, 0.873), "eml": (0.924, 0.917)}


def tutorial_data() -> tuple[Data, pd.DataFrame]:
    """The paper's 100 subjects x 200 trials, and their true parameters."""
    folder = resources.files(__package__) / "tutorial_data"
    with resources.as_file(folder / "trials.csv") as trials, resources.as_file(folder / "truth.csv") as truth:
        data, true = read(trials), pd.read_csv(truth).set_axis(["subject", "log_beta", "logit_alpha"], axis=1)
    return replace(data, reading=data.reading | {"source": "the tutorial's data (twochoiceRL)"}), true

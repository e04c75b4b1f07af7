"""Simulated trials as a table that `fit` reads back, and the options that it then needs."""

from typing import TYPE_CHECKING

import bandit_jax as bj

if TYPE_CHECKING:
    import pandas as pd

RARE_ARM = 0.05  # the reader may take a rarer choice for the code of a missed trial


def per_arm_columns(data: "bj.Data") -> "pd.DataFrame":
    """What `Data.to_frame` leaves out: the arms on offer, and unchosen arms' outcomes."""
    import numpy as np
    import pandas as pd

    columns: dict[str, np.ndarray] = {}
    if data.offered is not None:
        columns |= {f"offered_{k + 1}": np.where(data.offered[:, k], arm, "") for k, arm in enumerate(data.arms)}
    if data.forgone is not None:
        columns |= {f"forgone_{k + 1}": data.forgone[:, k] for k in range(data.n_arms)}
    return pd.DataFrame(columns)


def reading_options(data: "bj.Data") -> list[str]:
    """The options with which `fit` reads the table as this data."""
    import numpy as np

    shares = np.bincount(data.choice + 1, minlength=data.n_arms + 1)[1:] / len(data.choice)
    numbers = range(1, data.n_arms + 1)
    needed = [
        (data.reset, ["--reset", "block"]),
        (data.state, ["--state", "state"]),
        (data.loss, ["--reward", "gain", "--reward", "loss"]),
        (data.forced, ["--forced", "forced"]),
        (data.feedback, ["--no-feedback"]),
        (data.offered, [word for k in numbers for word in ("--offered", f"offered_{k}")]),
        (data.forgone, [word for k in numbers for word in ("--forgone", f"forgone_{k}")]),
    ]
    words = [word for field, own in needed if field is not None for word in own]
    return [*words, "--arms", ",".join(data.arms)] if shares.min() < RARE_ARM else words


def command_line(*words: object) -> str:
    """A line to paste. Double quotes work in every shell."""
    return " ".join(f'"{word}"' if set(str(word)) & set(" ()&;'") else str(word) for word in ("bandit-jax", *words))

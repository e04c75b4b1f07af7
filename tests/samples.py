"""Small data sets with every kind of structure."""

import numpy as np
import pandas as pd

import bandit_jax as bj


def random_data(seed, n_arms, lengths=(60, 41, 1), structured=False):
    """Random choices and rewards. If `structured`, also missed, forced and silent trials, resets, states and offers."""
    rng, n = np.random.default_rng(seed), sum(lengths)
    choice = rng.integers(n_arms, size=n).astype(np.int8)
    gain, loss = rng.choice([0, 0.5, 1, 2.5], n), rng.choice([0, 0, -0.4, -3], n)
    fields = {}
    if structured:
        chosen = np.eye(n_arms, dtype=bool)[choice]
        fields = {
            "loss": loss,
            "reset": rng.random(n) < 0.05,
            "state": rng.integers(3, size=n).astype(np.int16),
            "states": ("a", "b", "c"),
            "offered": chosen | np.roll(chosen, 1, axis=1) | (rng.random((n, n_arms)) < 0.5),
            "forced": rng.random(n) < 0.1,
            "feedback": rng.random(n) < 0.9,
            "forgone": np.where(~chosen & (rng.random((n, n_arms)) < 0.6), rng.normal(size=(n, n_arms)), np.nan),
        }
        choice[rng.random(n) < 0.1] = -1
    offsets = np.cumsum([0, *lengths])
    return bj.Data(
        np.arange(len(lengths)), offsets, tuple("abcdefghijklmnopqrstuvwxyz"[:n_arms]), choice, gain + loss, **fields
    )


def by_subject(data):
    """The choices and rewards of equally long subjects, (subjects, trials)."""
    return data.choice.reshape(data.n_subjects, -1), data.reward.reshape(data.n_subjects, -1)


def two_groups(seed, effect, n_subjects=40, n_trials=60):
    """A frame in which patients' logit_alpha is higher by `effect`, with an age that matters to nothing."""
    rng, patient = np.random.default_rng(seed), np.arange(n_subjects) % 2
    truth = {"log_beta": rng.normal(0.5, 0.5, n_subjects), "logit_alpha": rng.normal(-1 + effect * patient, 0.7)}
    about = pd.DataFrame({"subject": np.arange(1, n_subjects + 1), "group": np.array(["control", "patient"])[patient]})
    frame = bj.simulate(n_trials=n_trials, seed=seed, parameters=truth).data.to_frame()
    return frame.merge(about.assign(age=rng.integers(18, 70, n_subjects)))

"""The built-in models by name, and the parts that each can take."""

import functools
from collections.abc import Callable
from dataclasses import replace

from bandit_jax.errors import BanditError, unknown
from bandit_jax.models import parts
from bandit_jax.models.adaptive_rates import EWA, KALMAN, PEARCE_HALL, ucb
from bandit_jax.models.gains_and_losses import GAIN_LOSS, ORL, PVL_DELTA, forget_gains_and_losses
from bandit_jax.models.heuristics import RANDOM, WSLS
from bandit_jax.models.interface import Model
from bandit_jax.models.q_learning import Q

Part = Callable[[Model], Model]

MODELS = {model.name: model for model in (Q, RANDOM, WSLS, PEARCE_HALL, EWA, KALMAN, GAIN_LOSS, PVL_DELTA, ORL)}

# Parts are applied in the order of these tables, however the user wrote them.
CHOICE_PARTS: dict[str, Part] = {
    "sticky": parts.sticky,
    "kernel": parts.kernel,
    "bias": parts.bias,
    "lapse": parts.lapse,
}
LEARNING_PARTS: dict[str, Part] = {
    "fictitious": parts.fictitious,
    "forgone": parts.forgone,
    "dual": parts.dual,
    "forget": parts.forget,
}
PARTS_OF: dict[str, dict[str, Part]] = {
    "q": LEARNING_PARTS | CHOICE_PARTS,
    "random": {"sticky": parts.sticky, "kernel": parts.kernel},
    "wsls": {},
    "pearce_hall": {"forget": parts.forget} | CHOICE_PARTS,
    "ewa": CHOICE_PARTS,
    "kalman": {"ucb": ucb} | CHOICE_PARTS,
    "gain_loss": {"forget": forget_gains_and_losses} | CHOICE_PARTS,
    "pvl_delta": {"forget": parts.forget} | CHOICE_PARTS,
    "orl": {"bias": parts.bias, "lapse": parts.lapse},
}
PURPOSES = {
    "fictitious": "reuses the fixed learning rate of 'q'",
    "forgone": "extends the delta rule of 'q'",
    "dual": "splits the fixed learning rate of 'q'",
    "forget": "needs values that nothing else moves while they go unchosen",
    "ucb": "needs the uncertainty that 'kalman' tracks",
    "sticky": "needs a softmax with no perseveration of its own",
    "kernel": "needs a softmax with no perseveration of its own",
    "bias": "needs a softmax with no bias of its own",
    "lapse": "can't be told from the model's own noise",
}


def get_model(model: str | Model) -> Model:
    """The model that a name such as `"q+dual+sticky"` stands for. A `Model` is returned as it is."""
    if isinstance(model, Model):
        return model
    if not isinstance(model, str):
        raise BanditError(f"model must be a name such as 'q+dual' or a bj.Model, not {model!r}.")
    words = [word.strip().lower() for word in model.split("+")]
    for word in words:
        if word not in MODELS and word not in PURPOSES:
            raise unknown("model or part", word, [*MODELS, *PURPOSES])
        if words.count(word) > 1:
            raise BanditError(f"{model!r} names {word!r} twice.")
    bases = [word for word in words if word in MODELS]
    if len(bases) > 1:
        raise BanditError(f"{' and '.join(map(repr, bases))} are whole models and can't combine. Compare them instead.")
    if not bases:
        base = "kalman" if "ucb" in words else "q"
        raise BanditError(f"{model!r} names no whole model, only parts. Did you mean '{base}+{model}'?")
    return _combine(bases[0], frozenset(words) - {bases[0]})


@functools.cache  # the same object each time, so that its compiled code is found again
def _combine(base: str, wanted: frozenset[str]) -> Model:
    available = PARTS_OF[base]
    for part in sorted(wanted - set(available)):
        takes = f"takes {', '.join(available)}" if available else "takes no parts"
        raise BanditError(f"{base!r} can't combine with {part!r}, which {PURPOSES[part]}. {base!r} {takes}.")
    model = MODELS[base]
    for name, add in available.items():
        if name in wanted:
            model = replace(add(model), name=f"{model.name}+{name}")
    return model


def is_built_in(model: Model) -> bool:
    """Whether the model's name alone brings it back."""
    try:
        return get_model(model.name) == model
    except BanditError:
        return False

"""What a model is: equations for one subject on one trial."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from types import SimpleNamespace
from typing import NamedTuple

from jax import Array

from bandit_jax.errors import BanditError
from bandit_jax.models.parameters import Parameter

Params = SimpleNamespace
State = dict[str, Array]


class Trial(NamedTuple):
    """What happened on one answered trial.

    Attributes:
        choice: The chosen arm's index.
        chosen: Per arm, whether it was chosen.
        reward: What it paid, gain and loss together.
        gain: The part of the reward above zero.
        loss: The part below zero, as a negative number.
        offered: Per arm, whether it was on offer.
        shown: Per arm, whether it was not chosen and its outcome was shown all the same.
        forgone: Per arm, that outcome, or 0.
    """

    choice: Array
    chosen: Array
    reward: Array
    gain: Array
    loss: Array
    offered: Array
    shown: Array
    forgone: Array


class Facts(NamedTuple):
    """What a model may want to know of the data before it is fitted."""

    n_arms: int
    median_reward_size: float
    has_forgone: bool


@dataclass(frozen=True, repr=False)
class Model:
    """A model of choice. Simulation, every estimator and trial-wise signals all come from this.

    Attributes:
        name: What results call it.
        parameters: Made with `rate`, `positive`, `real` or `Parameter`.
        start: `(p, n_arms)` to the first state, a dict of numbers and per-arm arrays.
        logits: `(p, state, offered)` to each arm's log probability, up to a constant.
        update: `(p, state, trial)` to the entries of the state that change. Other entries, such as
            a prediction error, are reported as signals.
        lapse: The parameter, if any, that is the share of choices made at random among the arms on offer.
        habits: Entries of the state that follow choices alone, and so change without feedback too.
        check: `(facts)` to the reason why the model doesn't suit the data, or None.
        equations: The rule in a line or two, for listings and reports.
        source: The paper to cite.
    """

    name: str
    parameters: Sequence[Parameter]
    start: Callable[[Params, int], State]
    logits: Callable[[Params, State, Array], Array]
    update: Callable[[Params, State, Trial], State]
    lapse: str | None = None
    habits: Sequence[str] = ()
    check: Callable[[Facts], str | None] | None = None
    equations: str = ""
    source: str = ""

    def __post_init__(self) -> None:
        object.__setattr__(self, "parameters", tuple(self.parameters))
        object.__setattr__(self, "habits", tuple(self.habits))
        if not all(isinstance(parameter, Parameter) for parameter in self.parameters):
            raise BanditError(f"Model {self.name!r}: make each parameter with bj.rate, bj.positive or bj.real.")
        names = [parameter.name for parameter in self.parameters]
        for name in names:
            if names.count(name) > 1:
                raise BanditError(f"Model {self.name!r} has two parameters named {name!r}.")
        if self.lapse is not None and self.lapse not in names:
            raise BanditError(f"Model {self.name!r}: lapse={self.lapse!r} must name one of its parameters.")

    def __repr__(self) -> str:
        return f"Model({self.name!r}: {', '.join(parameter.name for parameter in self.parameters)})"

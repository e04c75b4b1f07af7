"""What a task is: what each arm would pay one subject on one trial."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

from jax import Array

from bandit_jax.errors import require_count


def no_world(key: Array, state: Array) -> tuple[()]:
    """The start of a task that remembers nothing between trials."""
    return ()


@dataclass(frozen=True, repr=False)
class Task:
    """A bandit task.

    Attributes:
        name: What results call it.
        n_arms: How many arms there are.
        pay: `(world, key, t, chosen)` to `(payoffs, world)`: what each arm would pay on trial `t`, counted from 0
            within a block and state, and the world for the next trial. `chosen` is True for the chosen arm.
            Payoffs may be two rows, of gains and of losses.
        start: `(key, state)` to the world at the start of a block: any arrays that `pay` needs to remember.
        n_states: Interleaved problems, each with a world of its own. `state` is the problem's index.
        n_blocks: The trials are split into this many blocks, and values start afresh in each.
        shows_forgone: Whether subjects see what the other arms would have paid.
        reward_size: About how much better a good arm pays. Default populations scale with it.
        longest: The most trials that a block can have, if there is a limit.
    """

    name: str
    n_arms: int
    pay: Callable[[Any, Array, Array, Array], tuple[Array, Any]]
    start: Callable[[Array, Array], Any] = no_world
    n_states: int = 1
    n_blocks: int = 1
    shows_forgone: bool = False
    reward_size: float = 1.0
    longest: int | None = None

    def __post_init__(self) -> None:
        require_count("n_arms", self.n_arms, 2, 64)
        require_count("n_states", self.n_states, 1, 1000)
        require_count("n_blocks", self.n_blocks)

    def __repr__(self) -> str:
        return f"Task({self.name})"

    def in_blocks(self, n_blocks: int) -> "Task":
        """The same task in blocks, each with a new world and fresh values."""
        return replace(self, name=f"{self.name} in {n_blocks} blocks", n_blocks=n_blocks)

    def with_forgone(self) -> "Task":
        """The same task with every arm's outcome shown."""
        return replace(self, name=f"{self.name} with forgone outcomes", shows_forgone=True)

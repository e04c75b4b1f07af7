"""Bandit tasks to simulate."""

import ast
from typing import Any

from bandit_jax.errors import BanditError, unknown
from bandit_jax.tasks.bandits import bernoulli, gaussian, iowa, pairs, restless, reversal, table
from bandit_jax.tasks.interface import Task

__all__ = ["Task", "bernoulli", "gaussian", "get_task", "iowa", "pairs", "restless", "reversal", "table"]

TASKS: dict[str, Any] = {make.__name__: make for make in (gaussian, bernoulli, reversal, restless, pairs, iowa)}


def get_task(task: str | Task | None) -> Task:
    """The task that text such as `"reversal(every=20, blocks=2)"` stands for; the tutorial's for None.

    Besides a task's own arguments, the text may give `blocks=N` and `forgone=True`. It is parsed, never run.
    """
    if isinstance(task, Task):
        return task
    name = str(task or "gaussian").partition("(")[0].strip().lower()
    if name not in TASKS:
        raise unknown("task", name, TASKS)
    try:
        call: Any = ast.parse(task.strip() if task and "(" in task else "task()", mode="eval").body
        options = {keyword.arg: ast.literal_eval(keyword.value) for keyword in call.keywords}
        n_blocks, forgone = options.pop("blocks", 1), options.pop("forgone", False)
        made = TASKS[name](*map(ast.literal_eval, call.args), **options)
    except BanditError:
        raise
    except (SyntaxError, ValueError, TypeError, AttributeError) as error:
        raise BanditError(
            f"Can't read the task {task!r} ({error}). Write it like 'gaussian(means=[1, -1], sd=2)'."
        ) from error
    made = made if n_blocks == 1 else made.in_blocks(n_blocks)
    return made.with_forgone() if forgone else made

"""`bandit-jax models`."""

import inspect
import math
import textwrap
from typing import Annotated

import bandit_jax as bj
from bandit_jax.cli import inputs, terminal
from bandit_jax.cli.declaring import argument

WIDTH = 110


def models(
    names: Annotated[list[str] | None, argument("MODEL", "Only these: q+dual, say, or FILE.py.")] = None,
) -> None:
    """List the models, their parts and the tasks."""
    if names:
        inputs.require(*map(inputs.file_of, names))
        return terminal.show(*(_model(inputs.model(name)) for name in names))
    from bandit_jax.models.catalogue import MODELS, PURPOSES

    terminal.show(
        "MODELS, with each parameter's range and the scale on which it is estimated",
        *map(_model, MODELS.values()),
        "PARTS, which join a model with +, as in q+dual+sticky",
        *map(_part, PURPOSES),
        "TASKS, as in --task 'reversal(every=20)'. Each also takes blocks=N and forgone=True",
        *map(_task, bj.tasks.TASKS),
    )


def _model(model: "bj.Model") -> str:
    from bandit_jax.models.catalogue import PARTS_OF

    settings = [f"{p.name} = {p.default:g}" for p in model.parameters if p.default is not None]
    return _entry(
        model.name,
        parameters="; ".join(_parameter(p) for p in model.parameters if p.default is None),
        settings="; ".join(settings),
        equations=model.equations,
        parts=", ".join(PARTS_OF.get(model.name, ())),
        source=model.source,
    )


def _part(name: str) -> str:
    """What the part adds to the first model that takes it."""
    from bandit_jax.models.catalogue import PARTS_OF

    takers = [model for model, parts in PARTS_OF.items() if name in parts]
    base, joined = bj.get_model(takers[0]), bj.get_model(f"{takers[0]}+{name}")
    return _entry(
        f"+{name}",
        parameters="; ".join(_parameter(p) for p in joined.parameters if p not in base.parameters),
        equations=joined.equations.removeprefix(base.equations).lstrip("; "),
        joins=", ".join(takers),
        source=joined.source.removeprefix(base.source).lstrip("; "),
    )


def _task(name: str) -> str:
    make = bj.tasks.TASKS[name]
    arguments = ", ".join(f"{p.name}={p.default}" for p in inspect.signature(make).parameters.values())
    return _entry(name, arguments=arguments, about=" ".join((make.__doc__ or "").split()))


def _parameter(parameter: "bj.Parameter") -> str:
    span = f"in ({parameter.low:g}, {parameter.high:g}) as {parameter.linked_name}"
    span = "unbounded" if math.isinf(parameter.low) and math.isinf(parameter.high) else span
    return f"{parameter.name} {span}{', one per arm after the first' if parameter.per_arm else ''}"


def _entry(title: str, **facts: str) -> str:
    lines = [
        textwrap.fill(text, WIDTH, initial_indent=f"  {heading:<12}", subsequent_indent=" " * 14)
        for heading, text in facts.items()
        if text
    ]
    return "\n".join([title, *lines])

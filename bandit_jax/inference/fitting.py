"""`bj.fit`: from data, a model and options to a `Fit`."""

import inspect
import warnings
from dataclasses import replace
from typing import Any

import jax
import numpy as np
import pandas as pd

from bandit_jax import progress
from bandit_jax.data import Data, read
from bandit_jax.data.text import listed
from bandit_jax.engine.batch import Chunked
from bandit_jax.engine.devices import find_hardware
from bandit_jax.engine.search import STARTS_PER_CALL, first_guess
from bandit_jax.errors import BanditError, FitWarning, import_extra
from bandit_jax.inference import design as designs
from bandit_jax.inference import estimates, problem, sequences, shared, tables, walls
from bandit_jax.inference import population as pop
from bandit_jax.inference.cautions import cautions
from bandit_jax.inference.em import EMState
from bandit_jax.inference.estimates import HIERARCHICAL, Estimates, Status
from bandit_jax.inference.fitted import Fit
from bandit_jax.inference.frames import cholesky
from bandit_jax.inference.options import Options
from bandit_jax.inference.population import Population
from bandit_jax.models.catalogue import get_model, is_built_in
from bandit_jax.models.interface import Model
from bandit_jax.version import __version__

MOST_INTEGRATED = 12


def fit(data: Any, model: str | Model = "q", method: str = "emq", **options: Any) -> Fit:
    """Estimates each subject's parameters and, with a hierarchical method, the population's.

    Args:
        data: From `bj.read` or `bj.simulate`, or anything that `bj.read` takes without options.
        model: A name such as `"q+dual+sticky"`, or a `bj.Model`.
        method: `"emq"`, `"eml"`, `"map"`, `"mle"` or `"nuts"`.
        **options: Those of `bj.Options`, and the model's settings, such as `q0=0.5`.
    """
    model, method = get_model(model), str(method).lower()
    for name in set(options) & {
        *inspect.signature(read).parameters,
        *(p.name for p in model.parameters if p.default is None),
    }:
        place = (
            f"bj.read(..., {name}=...)" if name in inspect.signature(read).parameters else f"fixed={{{name!r}: ...}}"
        )
        raise BanditError(f"{name} is not an option of bj.fit. Did you mean {place}?")
    checked = Options.of(method, options, [p.name for p in model.parameters if p.default is not None])
    if method == "nuts":
        import_extra("numpyro", "nuts")
    result = _Job(as_data(data), model, method, checked).run()
    if not result.converged:
        warnings.warn(
            " ".join([f"The fit of {model.name!r} has not converged.", *result.warnings]), FitWarning, stacklevel=2
        )
    return result


def versions() -> dict[str, str]:
    """What a result records of the software that made it."""
    return {"bandit_jax": __version__, "jax": jax.__version__, "numpy": np.__version__}


def as_data(data: Any) -> Data:
    """Data as it is, a simulation's data, or whatever `read` makes of it."""
    if isinstance(data, Data):
        return data
    return own if isinstance(own := getattr(data, "data", None), Data) else read(data)


def check_size(method: str, n_subjects: int, n_terms: int, blocks: tuple[int, ...]) -> None:
    """Raises if a population can't be estimated from this many subjects, or over this many parameters."""
    needed = n_terms + 1 + max(map(blocks.count, blocks))
    if n_subjects < needed:
        raise BanditError(
            f"Too few subjects for a population: {n_subjects} answered any trial, and method {method!r} needs "
            f"{needed} or more here. Use method 'map', or an earlier fit as `prior`."
        )
    if method != "eml" and len(blocks) > MOST_INTEGRATED:
        raise BanditError(
            f"Method {method!r} integrates over at most {MOST_INTEGRATED} parameters a subject, and this model has "
            f"{len(blocks)}. Fix or share some, or use method 'eml'."
        )


class _Job:
    """One fit, from its checks to its result."""

    def __init__(self, data: Data, model: Model, method: str, options: Options) -> None:
        self.data, self.model, self.method, self.options = data, model, method, options
        hardware, n = find_hardware(options.device, options.precision), data.n_subjects
        within, self.condition = problem.conditions(data, options.within)
        agent, held = problem.checked_agent(model, data, options.constraints, within)
        if not agent.free:
            raise BanditError("Every parameter is fixed or shared. Leave one to estimate, or use bj.log_likelihood.")
        design = designs.from_formula(options.covariates, data) if options.covariates else designs.intercept_only(n)
        arranged, _ = sequences.arrange(data, condition=self.condition)
        n_trials, blocks = sequences.count_choices(arranged), problem.blocks(agent, options.covariance)
        if not n_trials.any():
            raise BanditError("No subject has an answered trial that was a free choice.")
        if method in HIERARCHICAL and options.prior is None:
            check_size(method, int((n_trials > 0).sum()), len(design.terms), blocks)
        self.about = tables.Description(agent, design, within, blocks, data.subjects, n_trials)
        self.batch, self.plan = Chunked(agent, held, arranged, hardware), options.plan(method, len(blocks))
        self.reward_size = sequences.reward_size(arranged.trials.reward)
        self.hierarchy, self.start = options.hierarchy(agent, method, design.rows[None], [self.reward_size])
        if options.prior is not None:
            self.start = self._earlier_population(options.prior)
        self.is_shared = np.isnan(held)
        self.shared = [parameter for parameter, own in zip(agent.held, self.is_shared) if own]

    def run(self) -> Fit:
        # Without an EM, progress is the subjects that are through each round of starts.
        alone = self.method not in HIERARCHICAL or self.plan.held_population
        rounds = -(-self.plan.search.restarts // STARTS_PER_CALL) + (self.method == "emq")
        total, unit = (rounds * self.data.n_subjects, "searches") if alone and not self.shared else (None, "iterations")
        with progress.bar(f"Fitting {self.model.name} by {self.method}", self.options.progress, total, unit) as bar:

            def report(state: EMState) -> None:
                bar.set_postfix_str(f"log evidence {state.trace[state.iteration - 1, 0]:.2f}", refresh=False)
                bar.update()

            self.batch.tick = bar.update if total else None
            group = self._estimate_shared(report)
            found = estimates.estimate(self.batch, self.hierarchy, self.start, self.plan, report)
        self._check_finite(found)
        if self.method == "nuts":
            found, group = self._sample(found, group)
        return self._result(found, group)

    def _earlier_population(self, earlier: Fit) -> Population:
        names, theirs = problem.labels(self.about.agent, self.about.within).linked, earlier.parameters
        if "prior:mean" not in earlier.arrays:
            raise BanditError("prior needs a fit with an estimated population: one by 'emq', 'eml' or 'nuts'.")
        ranges = [(p.low, p.high) for p in self.about.agent.free] == [(p.low, p.high) for _, _, p in theirs]
        if names != [linked for _, linked, _ in theirs] or not ranges:
            raise BanditError(
                f"The prior is over {listed([own[1] for own in theirs])}, and this model has {listed(names)}. "
                "Their names and bounds must match."
            )
        return Population(earlier.arrays["prior:mean"][None, :, None], earlier.arrays["prior:covariance"][None])

    def _hold(self, x: np.ndarray) -> None:
        self.batch.held[self.is_shared] = [parameter.to_natural(value) for parameter, value in zip(self.shared, x)]

    def _estimate_shared(self, report: Any) -> shared.Shared:
        if not self.shared:
            return shared.Shared(np.empty(0), np.empty(0), True)

        def objective(x: np.ndarray) -> float:
            self._hold(x)
            found = estimates.estimate(self.batch, self.hierarchy, self.start, self.plan, report)
            if found.uncertainty is not None:  # what the M-step climbs
                return found.log_evidence.sum() - len(self.about.design.terms) * pop.log_normaliser(found.population)[0]
            if self.method == "emq":
                return found.log_evidence.sum()
            prior = pop.as_prior(self.hierarchy, found.population)
            offset, agent = np.nan_to_num(found.x - prior.mean), self.about.agent
            natural = sum(
                own.log_density(p.to_natural(x)).sum() for p, own, x in zip(agent.free, agent.priors, found.x) if own
            )
            return found.log_lik.sum() + natural - 0.5 * np.einsum("in,ijn,jn->", offset, prior.precision, offset)

        centre, unit = np.array([parameter.locate(self.reward_size) for parameter in self.shared]).T
        group = shared.maximise(objective, centre, unit)
        self._hold(group.x)
        return group

    def _check_finite(self, found: Estimates) -> None:
        broken = found.status == Status.NOT_FINITE
        if broken.sum() > (self.about.n_trials > 0).sum() / 2 or (broken.any() and self.method == "nuts"):
            x = first_guess(pop.as_prior(self.hierarchy, self.start), self.hierarchy.centre)[0][:, 0]
            at = ", ".join(f"{p.name} = {p.to_natural(value):.3g}" for p, value in zip(self.about.agent.free, x))
            raise BanditError(
                f"Model {self.model.name!r}: the likelihood or its derivatives are not finite at the start ({at}) for "
                f"subjects {listed(self.data.subjects[broken].tolist(), 3)}. Look for a division by zero, or a log "
                "or square root of 0 or less, also in the unused branch of a jnp.where; or set the parameters' bounds "
                "and `typical` values."
            )

    def _sample(self, start: Estimates, group: shared.Shared) -> tuple[Estimates, shared.Shared]:
        from bandit_jax.inference import nuts

        own = self.options
        sampling = nuts.Sampling(own.chains, own.draws, own.warmup, own.seed)
        agent, held = problem.with_shared_free(self.about.agent, self.batch.held, own.shared)
        with progress.bar("Sampling", own.progress, own.chains * (own.draws + own.warmup), "draws") as bar:
            found = nuts.sample(
                self.batch, self.hierarchy, start, (agent, held, group.x, group.se), sampling, bar.update
            )
        assert found.draws is not None
        group = shared.Shared(found.draws["shared"].mean(axis=(0, 1)), found.draws["shared"].std(axis=(0, 1)), True)
        self._hold(group.x)
        return replace(found, log_lik=self.batch.evaluate(found.x, order=0).value), group

    def _result(self, found: Estimates, group: shared.Shared) -> Fit:
        about, made = self.about, tables.build(self.about, found)
        if self.shared:
            rows = [
                {
                    "parameter": p.linked_name,
                    "mean": x,
                    "mean_se": se,
                    "sd": 0.0,
                    "natural": p.name,
                    "median": float(p.to_natural(x)),
                }
                for p, x, se in zip(self.shared, group.x, group.se)
            ]
            made["population"] = pd.concat([made["population"], pd.DataFrame(rows)], ignore_index=True)
        estimated, names = found.uncertainty is not None, problem.labels(about.agent, about.within)
        n_population = len(pop.coordinates(about.blocks, len(about.design.terms)).tangent) if estimated else 0
        info: dict[str, Any] = {
            "model": self.model.name,
            "built_in": is_built_in(self.model),
            "equations": self.model.equations,
            "source": self.model.source,
            "method": self.method,
            "settings": self.options.record(),
            "seed": int(self.options.seed),
            "log_evidence": None
            if self.method == "mle"
            else float(found.log_evidence[np.isfinite(found.log_evidence)].sum()),
            "parameters": [
                {
                    "name": p.name,
                    "natural": natural,
                    "linked": linked,
                    "low": repr(float(p.low)),
                    "high": repr(float(p.high)),
                }
                for p, natural, linked in zip(about.agent.free, *names)
            ],
            "held": {parameter.name: float(value) for parameter, value in zip(about.agent.held, self.batch.held)},
            "covariates": [str(name) for name in about.design.covariates],
            "terms": list(about.design.terms),
            "levels": list(about.within.levels),
            "n_group_parameters": n_population + len(self.shared),
            "population_converged": bool(found.converged.all()),
            "shared_converged": group.converged,
        }
        if found.draws is not None:
            info["sampler"] = _sampler_summary(made, found.draws)
        mixed = "sampler" not in info or info["sampler"]["r_hat"] <= 1.05
        info["converged"] = bool(
            found.converged.all() and group.converged and mixed and (found.status != Status.NOT_CONVERGED).all()
        )
        info["warnings"] = cautions(
            made, info, self.hierarchy.unit[:, 0], np.any(walls.excess(self.hierarchy, found.population)[:2], axis=0)[0]
        )
        info["versions"] = versions()
        return Fit(made, info, self.data, self.model, self._arrays(found))

    def _arrays(self, found: Estimates) -> dict[str, np.ndarray]:
        arrays, design = {}, self.about.design
        if self.condition is not None:
            arrays["condition"] = self.condition
        if found.uncertainty is not None:  # for a new subject, whose covariates are unknown
            means = found.population.coefficients[0] @ design.rows
            arrays["prior:mean"] = means.mean(axis=1)
            arrays["prior:covariance"] = found.population.covariance[0] + np.atleast_2d(np.cov(means, ddof=0))
        if found.covariance is not None and found.draws is None:
            arrays["subjects:root"] = cholesky(found.covariance)
        if (draws := found.draws) is not None:
            posterior = dict(zip(("mean", "sd"), tables.population_draws(design, draws)))
            posterior |= {"x": draws["x"], "effect": draws["coefficients"] @ design.to_terms}
            posterior |= (
                {"covariance": draws["covariance"]} if len(set(self.about.blocks)) < len(self.about.blocks) else {}
            )
            posterior |= {parameter.linked_name: draws["shared"][..., k] for k, parameter in enumerate(self.shared)}
            arrays |= {f"posterior:{name}": values for name, values in posterior.items()}
            arrays |= {f"sample_stats:{name}": draws[name] for name in ("diverging", "n_steps", "energy")}
        for values in arrays.values():
            values.flags.writeable = False
        return arrays


def _sampler_summary(made: dict[str, pd.DataFrame], draws: dict[str, np.ndarray]) -> dict[str, Any]:
    both = pd.concat([made[name][["r_hat", "ess"]] for name in ("subjects", "population")])
    chains, count = draws["diverging"].shape
    figures = {"r_hat": float(both["r_hat"].max()), "ess": float(both["ess"].min())}
    return {"chains": chains, "draws": count, "divergences": int(draws["diverging"].sum())} | figures

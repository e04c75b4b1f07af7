"""The options of a fit, checked."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from typing import Any

import numpy as np

from bandit_jax.engine.trust_region import Limits
from bandit_jax.errors import BanditError, require_count, unknown
from bandit_jax.inference import population as pop
from bandit_jax.inference import problem
from bandit_jax.inference.em import Schedule
from bandit_jax.inference.estimates import HIERARCHICAL, METHODS, Plan, default_search
from bandit_jax.inference.fitted import Fit
from bandit_jax.inference.population import Hierarchy, Population
from bandit_jax.inference.problem import PerParameter
from bandit_jax.models import priors as natural
from bandit_jax.models.agent import Agent, Constraints


@dataclass(frozen=True)
class Options:
    """The keyword arguments of `bj.fit`. Parameters go by their natural names unless it says otherwise.

    Attributes:
        covariates: A formula such as `"~ group + age"` for the population's means.
        within: A column, such as a condition or a visit, whose levels get parameters of their own in each subject.
        vary: The parameters that differ by `within`; all of them unless set.
        covariance: `"diagonal"`, or `"full"` to estimate the parameters' correlations.
        prior_mean: On the scale of estimation: one number, one per parameter, or a dict by names such as `log_beta`.
            It is the prior under `map` and where EM starts otherwise. 0 unless set.
        prior_sd: Likewise; 5 unless set.
        prior: An earlier hierarchical `Fit`, whose population serves as the prior and is not estimated again.
        priors: For `map`, priors on the natural scale, such as `{"alpha": "beta(2, 2)"}`.
        fixed: Values to hold parameters at. A model's settings, such as `q0`, are set here too.
        free: Settings to estimate.
        tied: Parameters that take the value of another, such as `{"alpha_loss": "alpha_gain"}`.
        bounds: Narrower ranges, such as `{"beta": (0, 20)}`.
        shared: Group-level parameters, with one estimated value for all subjects.
        restarts: Starts of the search for each subject's best mode. It grows with the model unless set.
        radius: The first trust radius.
        max_radius: The largest trust radius.
        optimizer: An optax optimiser to use in place of the trust region.
        tolerance: EM stops this close to its fixed point, in population SDs.
        max_iterations: The most EM iterations.
        chains: For `nuts`.
        draws: For `nuts`, per chain.
        warmup: For `nuts`, per chain.
        seed: Shifts the starts and seeds the sampler.
        device: `"cpu"`, `"gpu"`, `"gpu:1"` or JAX devices; a GPU if there is one, unless set.
        precision: `"float64"`, or `"float32"` for faster passes over the trials.
        progress: Whether to show a progress bar; in terminals and notebooks unless set.
    """

    covariates: str | None = None
    within: str | None = None
    vary: Sequence[str] = ()
    covariance: str = "diagonal"
    prior_mean: PerParameter = None
    prior_sd: PerParameter = None
    prior: Fit | None = None
    priors: Mapping[str, natural.Prior | str] = field(default_factory=dict)
    fixed: Mapping[str, float] = field(default_factory=dict)
    free: Sequence[str] = ()
    tied: Mapping[str, str] = field(default_factory=dict)
    bounds: Mapping[str, Sequence[float]] = field(default_factory=dict)
    shared: Sequence[str] = ()
    restarts: int | None = None
    radius: float = 1.0
    max_radius: float = 5.0
    optimizer: Any = None
    tolerance: float = 1e-4
    max_iterations: int = 200
    chains: int = 4
    draws: int = 1000
    warmup: int = 500
    seed: int = 0
    device: Any = None
    precision: str = "float64"
    progress: bool | None = None

    @classmethod
    def of(cls, method: str, given: Mapping[str, Any], settings: Sequence[str] = ()) -> "Options":
        """From keyword arguments, where None means the default. Those named in `settings` are fixed values."""
        given, known = (
            {name: value for name, value in given.items() if value is not None},
            [f.name for f in fields(cls)],
        )
        for name in ("priors", "fixed", "tied", "bounds"):
            if not isinstance(given.get(name, {}), Mapping):
                raise BanditError(f"{name} must be a dict by parameter name, not {given[name]!r}.")
        for name in [name for name in given if name not in known]:
            if name not in settings:
                raise unknown("option", name, [*known, *settings])
            given["fixed"] = {**given.get("fixed", {}), name: given.pop(name)}
        given |= {name: [given[name]] for name in ("vary", "free", "shared") if isinstance(given.get(name), str)}
        options = cls(**given)
        options._check_numbers()
        options._check_against(method)
        return options

    @property
    def constraints(self) -> Constraints:
        priors = {name: natural.parse(prior) for name, prior in self.priors.items()}
        return Constraints(self.fixed, self.free, self.tied, self.bounds, priors, self.shared, self.vary)

    def plan(self, method: str, n_parameters: int) -> Plan:
        limits = Limits(self.radius, self.max_radius)
        search = default_search(method, n_parameters, self.restarts, self.seed, limits, self.optimizer)
        tolerance = max(self.tolerance, 1e-3) if self.precision == "float32" or self.optimizer else self.tolerance
        return Plan(method, search, Schedule(tolerance, self.max_iterations), held_population=self.prior is not None)

    def hierarchy(
        self, agent: Agent, method: str, design: Any, reward_sizes: Sequence[float], xp: Any = np
    ) -> tuple[Hierarchy, Population]:
        """The hierarchy of data sets with this design and rewards of these sizes, and the population to start from."""
        hierarchy = pop.hierarchy_of(agent, design, problem.blocks(agent, self.covariance), reward_sizes, xp)
        mean, sd = problem.starting_prior(agent, method, self.prior_mean, self.prior_sd, *agent.locate(reward_sizes))
        return hierarchy, pop.starting_population(hierarchy, mean.T, sd.T, xp)

    def record(self) -> dict[str, Any]:
        """The options in values that JSON can hold."""

        def plain(value: Any) -> Any:
            if isinstance(value, Mapping):
                return {name: plain(own) for name, own in value.items()}
            if isinstance(value, list | tuple):
                return [plain(own) for own in value]
            if isinstance(value, np.ndarray | np.generic):
                return plain(value.tolist())
            is_plain = isinstance(value, str | int | None) or (isinstance(value, float) and np.isfinite(value))
            return value if is_plain else str(value)

        record = {f.name: getattr(self, f.name) for f in fields(self) if f.name != "progress"}
        prior = self.prior and f"the population of {self.prior.data.n_subjects} earlier subjects"
        return plain(record | {"prior": prior, "optimizer": self.optimizer and "optax"})

    def _check_numbers(self) -> None:
        limits = {
            "max_iterations": (1, 10_000),
            "chains": (1, 64),
            "draws": (4, 10**6),
            "warmup": (0, 10**6),
            "seed": (0, None),
        }
        for name, (least, most) in (limits | ({} if self.restarts is None else {"restarts": (1, 500)})).items():
            require_count(name, getattr(self, name), least, most)
        for name in ("radius", "max_radius", "tolerance"):
            if not (isinstance(value := getattr(self, name), int | float) and 0 < value < np.inf):
                raise BanditError(f"{name} must be a positive number, not {value!r}.")
        if self.radius > self.max_radius:
            raise BanditError(f"radius ({self.radius:g}) must not exceed max_radius ({self.max_radius:g}).")
        if self.optimizer is not None and not hasattr(self.optimizer, "update"):
            raise BanditError("optimizer must be an optax optimiser, such as optax.lbfgs().")

    def _check_against(self, method: str) -> None:
        if method not in METHODS:
            raise unknown("method", method, METHODS)
        if not isinstance(self.prior, Fit | None):
            raise BanditError("prior takes an earlier fit. For priors on the natural scale, use `priors`.")
        estimated = method in HIERARCHICAL and self.prior is None
        normal = self.prior_mean is not None or self.prior_sd is not None
        if not estimated and (self.covariates or self.covariance != "diagonal"):
            option = "covariates" if self.covariates else "covariance"
            raise BanditError(f"{option} needs an estimated population: method 'emq', 'eml' or 'nuts', and no `prior`.")
        if self.priors and method != "map":
            raise BanditError("priors on the natural scale need method 'map'. The other methods take `bounds`.")
        if normal and method == "mle":
            raise BanditError("Method 'mle' has no prior, so it takes neither prior_mean nor prior_sd. Use 'map'.")
        if self.prior and method in ("mle", "nuts"):
            raise BanditError("prior needs method 'emq', 'eml' or 'map'.")
        if self.prior and (normal or self.priors):
            raise BanditError("prior replaces prior_mean, prior_sd and priors: give only one.")
        if self.vary and not self.within:
            raise BanditError("vary names the parameters that differ by `within`, which is not set.")

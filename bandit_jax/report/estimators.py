"""Each estimator in the words of a paper."""

from collections.abc import Mapping, Sequence
from typing import Any

from bandit_jax.data.text import counted

Settings = Mapping[str, Any]

LAPLACE = "95% intervals came from the curvature at that point, on the scale of estimation."
EM = "expectation-maximisation (Dempster et al., 1977; Huys et al., 2011)"
INTEGRATED = (
    "posterior was integrated numerically by an adaptive lattice rule, with more nodes where its estimated error was "
    "large. Estimates are posterior means on the scale of estimation, with 95% quantile intervals"
)
WIDENED = "widened for the uncertainty of the population (Kass and Steffey, 1989)."
SCALED = "For an unbounded parameter that scales with the rewards, a default prior's SD scales with them too."


def describe(method: str, settings: Settings, unbounded: bool, names: Sequence[str] = ()) -> str:
    """How `method` estimates under these settings. `names` are the parameters, where they are known."""
    scaled = f" {SCALED}" if unbounded and (method == "nuts" or settings["prior_sd"] is None) else ""
    if settings.get("prior"):
        prior = f"The prior was {settings['prior']}, held fixed."
        return f"{prior} Each subject's {INTEGRATED}." if method == "emq" else f"{prior} {_mode(settings)}"
    if method == "mle":
        return (
            f"Each subject's parameters were estimated by maximum likelihood, {_search(settings)}. {LAPLACE} "
            "Subjects whose likelihood has no finite maximum were marked as such."
        )
    if method == "map":
        return f"{_priors(settings, names)}{scaled} {_mode(settings)}"
    return _sampled(settings) + scaled if method == "nuts" else _by_em(method, settings)


def joined(items: Sequence[object]) -> str:
    """Items as in a sentence: a, b and c."""
    words = [str(item) for item in items]
    return " and ".join(filter(None, [", ".join(words[:-1]), *words[-1:]]))


def assigned(values: Any) -> str:
    """A setting that is one number, a list or a dict."""
    if isinstance(values, Mapping):
        return joined([f"{name} = {assigned(value)}" for name, value in values.items()])
    if isinstance(values, list):
        return f"({', '.join(map(assigned, values))})"
    return f"{values:g}" if isinstance(values, float) else str(values)


def _search(settings: Settings) -> str:
    how = "an optax optimiser" if settings.get("optimizer") else "a trust-region Newton method"
    starts = "several starts" if settings["restarts"] is None else counted(settings["restarts"], "start")
    return f"using {how} with automatic derivatives from {starts}"


def _mode(settings: Settings) -> str:
    return f"Each subject's estimate is the posterior mode (maximum a posteriori), found {_search(settings)}. {LAPLACE}"


def _normal(settings: Settings) -> str:
    def figure(name: str, default: int) -> str:
        value = settings[name]
        rest = f" (otherwise {default})" if isinstance(value, Mapping) else ""
        return str(default) if value is None else assigned(value) + rest

    return f"mean {figure('prior_mean', 0)} and SD {figure('prior_sd', 5)}"


def _priors(settings: Settings, names: Sequence[str]) -> str:
    normal = f"independent normal priors on the scale of estimation, with {_normal(settings)}."
    if not (natural := settings.get("priors")):
        return f"The parameters had {normal}"
    given = joined([f"{prior} for {name}" for name, prior in natural.items()])
    others = f" The other parameters had {normal}" if set(names) - set(natural) else ""
    return f"The priors on the natural scale, where their modes were sought with no Jacobian, were {given}.{others}"


def _population(settings: Settings) -> str:
    if settings["covariance"] == "full":
        spread = "a full covariance matrix"
    elif settings.get("within"):
        spread = "correlations between the conditions of each parameter, and none between parameters"
    else:
        spread = "no correlations between parameters"
    return f"On the scale of estimation, subjects were taken to come from a normal population with {spread}."


def _by_em(method: str, settings: Settings) -> str:
    e_step = (
        f"In the E-step, each subject's {INTEGRATED} {WIDENED}"
        if method == "emq"
        else "The E-step used Laplace's approximation about each subject's posterior mode (Suthaharan et al., 2021), "
        f"found {_search(settings)}. Estimates are those modes, with 95% intervals from the curvature there, {WIDENED}"
    )
    coarse = settings["precision"] == "float32" or settings.get("optimizer")
    tolerance = max(settings["tolerance"], 1e-3 if coarse else 0)
    limit = counted(settings["max_iterations"], "iteration")
    return (
        f"{_population(settings)} It was estimated by {EM}, started from {_normal(settings)}. {e_step} The M-step "
        "divided by the number of subjects less the number of terms in the mean. EM was to stop at an estimated "
        f"{tolerance:g} population SDs from its fixed point, or after {limit}."
    )


def _sampled(settings: Settings) -> str:
    correlated = settings["covariance"] == "full" or settings.get("within")
    return (
        f"{_population(settings)} Its means had normal priors with SD 5 about each parameter's typical value, and its "
        f"SDs half-normal priors with scale 3{'; its correlations had an LKJ prior with shape 2' if correlated else ''}"
        ". The joint posterior was sampled, in a non-centred form, by the No-U-Turn sampler (Hoffman and Gelman, 2014) "
        f"of NumPyro (Phan et al., 2019), started near a fit by {EM}. There were {counted(settings['chains'], 'chain')}"
        f" of {counted(settings['draws'], 'draw')} after {counted(settings['warmup'], 'warm-up iteration')}. Estimates "
        "are posterior means on the scale of estimation, with 95% quantile intervals."
    )

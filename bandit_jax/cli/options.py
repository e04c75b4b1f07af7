"""The options that several commands take. Each is named as in Python, and left to the library's default unless set."""

from dataclasses import dataclass
from typing import Annotated, Any

import bandit_jax as bj
from bandit_jax.cli import inputs, parsing
from bandit_jax.cli.declaring import argument, flag, given, option

# The library's own lists come with JAX.
METHODS = ("emq", "eml", "map", "mle", "nuts")
PRECISIONS = ("float64", "float32")

MODEL_HELP = "A name such as q or q+dual+sticky, or FILE.py[:NAME] with a bj.Model."
METHOD_HELP = "emq (the default), eml, map, mle or nuts."
TASK_HELP = "Text such as 'reversal(every=20)', FILE.py[:NAME] with a bj.Task, or a CSV file of payoffs."
POPULATION_HELP = "Mean and SD, as in log_beta=1,1; one value for all, as in alpha=0.3; or a saved fit's folder."

Several = list[str] | None
Files = Annotated[list[str], argument("FILE", "Tables with a row per trial: files, folders or patterns.")]
Model = Annotated[str | None, option("NAME", f"{MODEL_HELP} Default: q.")]
Method = Annotated[str | None, option("NAME", METHOD_HELP)]
PayingTask = Annotated[str | None, option("TEXT", f"Pays the arms in predictive checks. {TASK_HELP}")]
Device = Annotated[str | None, option("NAME", "cpu, gpu or gpu:N. A GPU if there is one, unless set.")]
Quiet = Annotated[bool, flag("--quiet", "Show no progress bar.")]
Overwrite = Annotated[bool, flag("--overwrite", "Replace earlier results.")]
Out = Annotated[str | None, option("DIR", "The folder for the results. Without it, they are only printed.")]


@dataclass
class Reading:
    """The options of `bj.read`."""

    subject: Annotated[str | None, option("COLUMN", "The subjects' IDs; 'none' if a file is one person.")] = None
    choice: Annotated[str | None, option("COLUMN", "The choices.")] = None
    reward: Annotated[Several, option("COLUMN", "The rewards. Repeat it to add gains and losses.")] = None
    trial: Annotated[str | None, option("COLUMN", "The trial numbers; 'none' for the order of the rows.")] = None
    reset: Annotated[str | None, option("COLUMN", "Values start afresh when it changes; or 'none'.")] = None
    block: Annotated[Several, option("COLUMN", "Trial numbers count within it. May repeat.")] = None
    state: Annotated[str | None, option("COLUMN", "Interleaved problems, each with its values; or 'none'.")] = None
    missing: Annotated[Several, option("CODES", "Choices that mean no answer: --missing=-1.")] = None
    answered: Annotated[str | None, option("COLUMN", "Is empty where the trial was missed.")] = None
    reward_scale: Annotated[float | None, option("X", "Rewards are divided by this.")] = None
    arms: Annotated[Several, option("LABELS", "The choices that are arms, in order: 1,2,3.")] = None
    offered: Annotated[Several, option("COLUMN", "Names an arm on offer. Repeat it for each.")] = None
    choice_is: Annotated[str | None, option("KIND", "label, or position among the offered columns.")] = None
    forced: Annotated[str | None, option("COLUMN", "Is true on trials that were no free choice.")] = None
    forgone: Annotated[Several, option("COLUMN", "The unchosen arm's outcome, or one per arm.")] = None
    no_feedback: Annotated[bool, flag("--no-feedback", "Answered trials with no reward teach nothing.")] = False
    sheet: Annotated[str | None, option("NAME", "The workbook's sheet.")] = None
    keep: Annotated[Several, option("COLUMN=VALUE", "The rows to use; != leaves rows out.")] = None
    participants: Annotated[str | None, option("FILE", "A table of covariates, with a row per subject.")] = None

    def read(self, files: list[str]) -> "bj.Data":
        inputs.require(*files, self.participants)
        return bj.read(files, **given(**vars(self)))


@dataclass
class Settings:
    """Values that a model holds fixed."""

    fixed: Annotated[Several, option("NAME=X", "Holds a parameter or setting: alpha=0.3.")] = None
    q0: Annotated[float | None, option("X", "The value that arms start with.")] = None
    threshold: Annotated[float | None, option("X", "For wsls: a reward above this is a win.")] = None
    noise: Annotated[float | None, option("X", "For kalman: the noise in the rewards.")] = None
    associability0: Annotated[float | None, option("X", "For pearce_hall: the first associability.")] = None
    experience0: Annotated[float | None, option("X", "For ewa: the first experience weight.")] = None

    def arguments(self) -> dict[str, Any]:
        return given(**vars(self) | {"fixed": parsing.named("--fixed", self.fixed, parsing.number)})


@dataclass
class Estimation:
    """The options of `bj.fit` that `bj.recover` takes too."""

    prior_mean: Annotated[
        Several, option("X", "The prior under map, and EM's start: 0, or 1,0, or log_beta=1. Default: 0.")
    ] = None
    prior_sd: Annotated[Several, option("X", "Its SD, in the same forms. Default: 5.")] = None
    covariance: Annotated[str | None, option("KIND", "diagonal, or full for the parameters' correlations.")] = None
    restarts: Annotated[int | None, option("N", "Starts of the search for each subject's best mode.")] = None
    tolerance: Annotated[float | None, option("X", "EM stops this close to its fixed point, in SDs.")] = None
    max_iterations: Annotated[int | None, option("N", "The most EM iterations.")] = None
    chains: Annotated[int | None, option("N", "For nuts.")] = None
    draws: Annotated[int | None, option("N", "For nuts, per chain.")] = None
    warmup: Annotated[int | None, option("N", "For nuts, per chain.")] = None
    precision: Annotated[str | None, option("KIND", "float64 (the default), or float32 for speed.")] = None
    seed: Annotated[int | None, option("N", "Seeds the random numbers. Default: 0.")] = None
    device: Device = None

    def arguments(self) -> dict[str, Any]:
        parsed = {
            "prior_mean": parsing.per_parameter("--prior-mean", self.prior_mean),
            "prior_sd": parsing.per_parameter("--prior-sd", self.prior_sd),
            "covariance": self.covariance and parsing.one_of("--covariance", self.covariance, ("diagonal", "full")),
            "precision": self.precision and parsing.one_of("--precision", self.precision, PRECISIONS),
        }
        return given(**vars(self) | parsed)


@dataclass
class Fitting:
    """The other options of `bj.fit`."""

    covariates: Annotated[str | None, option("FORMULA", "Moves the population's means: '~ group + age'.")] = None
    within: Annotated[str | None, option("COLUMN", "Conditions or visits with parameters of their own.")] = None
    vary: Annotated[Several, option("NAMES", "The parameters that differ by --within. Default: all.")] = None
    shared: Annotated[Several, option("NAMES", "Parameters with one value for all subjects.")] = None
    free: Annotated[Several, option("NAMES", "Settings to estimate, such as q0.")] = None
    tied: Annotated[Several, option("NAME=OTHER", "A parameter takes the value of another.")] = None
    bounds: Annotated[Several, option("NAME=LOW,HIGH", "A narrower range: beta=0,20.")] = None
    priors: Annotated[Several, option("NAME=PRIOR", "For map, on the natural scale: 'alpha=beta(2,2)'.")] = None
    prior: Annotated[str | None, option("DIR", "An earlier fit, whose population is the prior.")] = None
    radius: Annotated[float | None, option("X", "The first trust radius.")] = None
    max_radius: Annotated[float | None, option("X", "The largest trust radius.")] = None
    optimizer: Annotated[str | None, option("NAME", "trust-region (the default), or lbfgs from optax.")] = None

    def arguments(self) -> dict[str, Any]:
        """As far as text gives them. `with_objects` does the rest."""
        inputs.require(self.prior)
        parsed = {
            **{name: parsing.items(getattr(self, name)) for name in ("vary", "shared", "free")},
            "tied": parsing.named("--tied", self.tied, parsing.word),
            "bounds": parsing.named("--bounds", self.bounds, parsing.pair),
            "priors": parsing.named("--priors", self.priors, parsing.word),
            "optimizer": self.optimizer and parsing.one_of("--optimizer", self.optimizer, ("trust-region", "lbfgs")),
        }
        return given(**vars(self) | parsed)


def method_argument(method: str | None) -> dict[str, Any]:
    return {} if method is None else {"method": parsing.one_of("--method", method, METHODS)}


def with_objects(arguments: dict[str, Any]) -> dict[str, Any]:
    """The arguments of a fit, with the earlier fit and the optimiser in place of their names."""
    objects = dict(arguments)
    if "prior" in objects:
        objects["prior"] = inputs.saved_fit(objects["prior"])
    if objects.pop("optimizer", None) == "lbfgs":
        import optax

        objects["optimizer"] = optax.lbfgs()
    return objects

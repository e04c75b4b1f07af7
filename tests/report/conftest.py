from plot.examples import awkward, comparison, fit, mle, model_recovery, sim, study  # noqa: F401

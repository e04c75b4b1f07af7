"""`emq` beside `eml`, and both `emq` and `nuts` beside a plain NumPyro model."""

import time

import jax
import jax.numpy as jnp
import numpy as np

import bandit_jax as bj
from benchmarks import textbook
from benchmarks.engine import by_subject, population
from benchmarks.harness import Targets, in_fresh_process, side_by_side


def fit_once(n_subjects, method):
    bj.fit(bj.simulate(n_subjects, 200).data, method=method)


def emq(targets):
    for n in (100, 20_000):
        data = bj.simulate(n, 200).data
        exact, laplace = side_by_side(
            *(lambda m=m, data=data: bj.fit(data, method=m) for m in ("emq", "eml")), repeats=7
        )
        peaks = [in_fresh_process(fit_once, n, method)[1] for method in ("emq", "eml")]
        print(
            f"  {n} subjects: {exact.later * 1e3:.1f} ms against {laplace.later * 1e3:.1f} ms; "
            f"{peaks[0] / 1e6:.0f} MB against {peaks[1] / 1e6:.0f} MB"
        )
        targets.between(f"emq's time over eml's, {n} subjects", exact.later / laplace.later, high=3)
        targets.between(f"emq's memory over eml's, {n} subjects", peaks[0] / peaks[1], high=2)


def plain_numpyro(data, draws):
    """The usual non-centred model. Returns the seconds without compilation, and the draws of the means and SDs."""
    import numpyro
    from numpyro import distributions as dist
    from numpyro.infer import MCMC, NUTS

    def model(choice, reward):
        mean = numpyro.sample("mean", dist.Normal(0, 5).expand([2]))
        sd = numpyro.sample("sd", dist.HalfNormal(3).expand([2]))
        z = numpyro.sample("z", dist.Normal(0, 1).expand([len(choice), 2]))
        numpyro.factor("choices", jax.vmap(textbook.q_log_likelihood)(mean + sd * z, choice, reward).sum())

    compiling = []
    jax.monitoring.register_event_duration_secs_listener(
        lambda name, seconds, **_: compiling.append(seconds * ("backend_compile" in name))
    )
    with jax.enable_x64(True):
        start, sampler = time.perf_counter(), MCMC(NUTS(model), num_warmup=500, num_samples=draws, progress_bar=False)
        sampler.run(jax.random.key(0), *map(jnp.asarray, by_subject(data)))
        found = jax.device_get(sampler.get_samples())
    return time.perf_counter() - start - sum(compiling), np.hstack([found["mean"], found["sd"]])


def nuts(targets):
    from numpyro.diagnostics import effective_sample_size

    data, count = bj.tutorial_data()[0], 2000
    seconds, draws = plain_numpyro(data, count)
    effective = effective_sample_size(draws[None]).min()
    to_400 = seconds * (500 + count * 400 / effective) / (500 + count)
    (exact,) = side_by_side(lambda: bj.fit(data))
    (sampled,) = side_by_side(lambda: bj.fit(data, method="nuts", chains=1, draws=count, warmup=500), repeats=1)
    for fit in exact.result, sampled.result:
        np.testing.assert_allclose(population(fit), draws.mean(axis=0), atol=0.04)
    rate = sampled.result.population["ess"].min() / sampled.later
    print(
        f"  plain: {effective:.0f} effective draws in {seconds:.1f} s, so 400 in {to_400:.1f} s; "
        f"emq {exact.later * 1e3:.0f} ms"
    )
    print(
        f"  nuts, one chain: {rate:.0f} effective draws a second; "
        f"first call {sampled.first:.1f} s, later {sampled.later:.1f} s"
    )
    targets.between("emq against plain NumPyro to 400 effective draws", to_400 / exact.later, 100)
    targets.between("effective draws a second, nuts over plain NumPyro", rate / (effective / seconds), 2)


if __name__ == "__main__":
    Targets.main(emq, nuts)

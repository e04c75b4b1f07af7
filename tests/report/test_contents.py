"""What a report says."""

import html
import re
from dataclasses import replace

import pytest
from plot.examples import repeated

import bandit_jax as bj
from bandit_jax.inference import nuts
from bandit_jax.inference.results import number
from bandit_jax.models import catalogue
from bandit_jax.plot.canvas import Plot
from bandit_jax.report import methods, of_fit, references, render


@pytest.fixture(autouse=True)
def undrawn(monkeypatch):
    """Drawing takes most of a report's time, and the browser's test looks at the pictures."""
    blank = Plot(figsize=(0.1, 0.1)).png()
    monkeypatch.setattr(Plot, "png", lambda self, dpi: blank)


def sections(page):
    """Each section's text by its ID, and that above them as `lead`."""
    parts = {"lead": page.partition("<main>")[0]} | dict(re.findall(r'<section id="(.*?)">(.*?)</section>', page, re.S))
    return {name: " ".join(html.unescape(re.sub("<[^>]*>", " ", own)).split()) for name, own in parts.items()}


def changed(fit, settings=None, **info):
    return replace(fit, _info=fit.info | info | {"settings": fit.settings | (settings or {})})


def test_a_fit(awkward):
    found = sections(render(awkward))
    assert list(found) == ["lead", "data", "estimates", "effects", "diagnostics", "predictive-checks", "methods"]
    assert "choice = choice" in found["data"] and "16, with 60 trials each" in found["data"]
    assert f"<script> 60 ok {number(awkward.subjects['beta'][0])}" in found["estimates"]
    assert f"group[T.<script>] {number(awkward.effects['estimate'][1])}" in found["effects"]
    assert f"converged after {len(awkward.trace) - 1} iterations" in found["diagnostics"]
    assert "one step ahead" in found["predictive-checks"] and "one step ahead" in found["methods"]
    for said in "formula ~ group", "full covariance", "Laplace", "Huys, Q. J. M.", *awkward.info["versions"].values():
        assert said in found["methods"]


def test_with_a_task_the_model_plays_on_its_own(mle):
    found = sections(render(mle, task="gaussian", payoffs=None, n_simulations=10))
    assert "by simulation" in found["predictive-checks"] and "10 simulations" in found["methods"]
    assert "one step ahead" not in " ".join(found.values())
    assert "no finite optimum" in found["lead"] and "no finite optimum" in found["diagnostics"]
    assert "effects" not in found


def test_a_loaded_model_of_one_s_own_says_why_it_has_no_checks(fit, tmp_path):
    changed(fit, model="<mine>", built_in=False, converged=False).save(tmp_path)
    found = sections(render(bj.load(tmp_path)))
    assert "<mine> is a model of your own" in found["predictive-checks"]
    assert "were checked" not in found["methods"]
    assert "has not converged" in found["lead"] and "did not converge" in found["methods"]


def test_quality_flags_are_the_same_in_chunks(fit, monkeypatch):
    many = repeated(fit, 50)
    many = replace(many, data=replace(many.data, choice=0 * many.data.choice))
    monkeypatch.setattr(of_fit, "QUALITY_CHUNK", 20)
    assert dict(of_fit.diagnostics(many)[0].items)["Quality flags"] == "50 one arm only"


def test_a_comparison(comparison):
    found = sections(render(comparison))
    assert "The best by iBIC is $x_1$" in found["lead"]
    assert f"<script> 2 {number(comparison.table['ibic'][1])}" in found["comparison"]
    assert "Of the best model, $x_1$" in found["predictive-checks"]
    for said in "q0 = 3", "q0 = 0", "Rigoux, L.", "leave-one-subject-out":
        assert said in found["methods"]


def test_a_study(model_recovery):
    found = sections(render(replace(model_recovery, _info=model_recovery.info | {"complete": False})))
    assert "unfinished" in found["lead"] and "Subjects 10 and 40" in found["design"]
    assert number(model_recovery.table["r"][0]) in found["parameter-recovery"]
    assert "false positives" in found["power"] and "$x_1$" in found["model-recovery"]
    assert "4 data sets (seed 0)" in found["methods"] and "groups of 50% and 50%" in found["methods"]


SAMPLER = {"chains": 2, "draws": 300, "divergences": 3, "r_hat": 1.004, "ess": 512.0}


@pytest.mark.parametrize(
    ("method", "settings", "said", "unsaid"),
    [
        ("mle", {"restarts": 7}, ["maximum likelihood", "7 starts"], ["prior", "population"]),
        ("map", {"prior_sd": 2.5}, ["posterior mode", "mean 0 and SD 2.5"], ["population"]),
        ("map", {"priors": {"alpha": "beta(2, 2)"}}, ["beta(2, 2) for alpha", "other parameters"], ["population"]),
        ("map", {"priors": {"alpha": "beta(2, 2)", "beta": "gamma(2, 1)"}}, ["no Jacobian"], ["normal"]),
        ("eml", {"optimizer": "optax"}, ["Laplace", "optax", "0.001 population SDs"], ["integrated", "Newton"]),
        ("emq", {"tolerance": 0.01}, ["integrated numerically", "0.01 population SDs"], ["Laplace"]),
        ("emq", {"prior": "the population of 9 earlier subjects"}, ["9 earlier subjects, held fixed"], ["M-step"]),
        ("nuts", {"chains": 2, "draws": 300}, ["2 chains of 300 draws", "1.004", "3 divergences"], ["M-step", "LKJ"]),
    ],
)
def test_methods_follow_the_method_and_its_settings(mle, method, settings, said, unsaid):
    text = methods.of_fit(changed(mle, settings, method=method, sampler=SAMPLER if method == "nuts" else None))[1]
    assert [words for words in said if words not in text] == []
    assert [words for words in unsaid if words in text] == []


def test_methods_state_the_sampler_s_own_priors(mle):
    text = methods.of_fit(changed(mle, {"covariance": "full"}, method="nuts"))[1]
    for said in f"SD {nuts.MEAN_PRIOR_SD:g} ", f"scale {nuts.SD_PRIOR_SCALE:g};", f"shape {nuts.LKJ_SHAPE:g}.":
        assert said in text


def test_every_built_in_model_s_sources_have_references():
    models = [bj.get_model(f"{name}+{part}") for name, parts in catalogue.PARTS_OF.items() for part in parts]
    sources = {source for model in [*models, *catalogue.MODELS.values()] for source in model.source.split("; ")}
    assert sources - set(references.WORKS) == set()


def test_refusals(fit, study, sim):
    with pytest.raises(bj.BanditError, match="Did you mean 'task'"):
        render(fit, tasks="gaussian")
    with pytest.raises(bj.BanditError, match="takes no task"):
        render(study, task="gaussian")
    with pytest.raises(bj.BanditError, match="not of a Simulation"):
        render(sim)

"""The plots of fits and comparisons hold the results' own numbers."""

import numpy as np
import pandas as pd
import pytest
from plot.examples import repeated, words

import bandit_jax as bj
from bandit_jax.plot import predictive


def marked(axes, marker):
    return np.vstack([line.get_xydata() for line in axes.lines if line.get_marker() == marker])


def ends(axes):
    """The left and right ends of the horizontal intervals."""
    return np.array(axes.collections[0].get_segments())[:, :, 0]


@pytest.mark.parametrize(("scale", "name"), [("linked", "logit_alpha"), ("natural", "alpha")])
def test_recovery(fit, sim, scale, name):
    axes = bj.plot.recovery(fit, sim.truth[::-1], scale).axes[1]
    true, estimate = sim.truth[name], fit.subjects[name]
    np.testing.assert_allclose(marked(axes, "o"), np.column_stack([true, estimate]))
    assert axes.get_xlim() == axes.get_ylim() and axes.get_aspect() == 1
    lines = {line.get_label(): line.get_xydata().T for line in axes.lines}
    np.testing.assert_array_equal(*lines["identity"])
    np.testing.assert_allclose(np.polyfit(*lines["fitted"], 1), np.polyfit(true, estimate, 1))
    row = fit.recovery(sim.truth).set_index("parameter").loc[name]
    assert axes.get_title("left") == f"bias {row.bias:.2f}, RMSE {row.rmse:.2f}, r {row.r:.3f}"


def test_recovery_shows_and_counts_subjects_with_no_finite_optimum(mle, fit, sim):
    figure = bj.plot.recovery({"alone": mle, "together": fit}, sim.truth)
    axes, endless = figure.axes[0], np.isinf(mle.subjects["log_beta_se"])
    assert 0 < endless.sum() == len(marked(axes, "x"))
    assert marked(axes, "x")[:, 1].max() == axes.get_ylim()[1] < mle.subjects["log_beta"].max()
    everyone, _, others = axes.get_title("left").splitlines()
    assert everyone.endswith(f"r {mle.recovery(sim.truth)['r'][0]:.3f}")
    assert others.endswith(f"r {mle.subjects['log_beta'][~endless].corr(sim.truth['log_beta']):.3f}")
    assert figure.axes[2].get_xlim() == axes.get_xlim()
    assert figure.axes[2].get_ylabel() == "Estimate by together"


def test_convergence(fit):
    evidence, means, sds = bj.plot.convergence(fit).axes
    np.testing.assert_array_equal(evidence.lines[0].get_ydata(), fit.trace["log_evidence"])
    np.testing.assert_array_equal(means.lines[0].get_ydata(), fit.trace["log_beta_mean"])
    np.testing.assert_array_equal(sds.lines[1].get_ydata(), fit.trace["logit_alpha_sd"])


def test_ridges_peak_at_each_iteration_s_mean(fit):
    axes = bj.plot.ridges(fit).axes[0]
    outlines = [ridge.get_paths()[0].vertices for ridge in axes.collections]
    iterations = [int(text.get_text()) for text in axes.get_yticklabels()]
    assert (iterations[0], iterations[-1]) == (0, len(fit.trace) - 1)
    peaks = [outline[outline[:, 1].argmax(), 0] for outline in outlines]
    np.testing.assert_allclose(peaks, fit.trace["log_beta_mean"][iterations], atol=1e-9)


def test_animated_ridges_add_one_a_frame(fit, tmp_path):
    movie, shown = bj.plot.animate_ridges(fit), []
    ridges = movie.figure.axes[0].collections
    movie.save(
        tmp_path / "a.gif", dpi=30, progress_callback=lambda *_: shown.append(sum(r.get_visible() for r in ridges))
    )
    assert shown == list(range(1, len(ridges) + 1))


def test_few_subjects_are_named(awkward):
    beta, alpha = bj.plot.subjects(awkward).axes
    assert [text.get_text() for text in beta.get_yticklabels()] == awkward.subjects["subject"].tolist()
    np.testing.assert_allclose(marked(alpha, "o")[:, 0], awkward.subjects["alpha"])
    np.testing.assert_allclose(ends(alpha), awkward.subjects[["alpha_lo", "alpha_hi"]])


def test_subjects_that_ran_off_are_marked_within_the_axes(mle):
    subjects = mle.subjects
    subjects.loc[subjects["status"].ne("ok").idxmax(), ["beta", "log_beta"]] = np.exp(25), 25
    mle = bj.Fit(mle.tables | {"subjects": subjects}, mle.info, mle.data, mle.definition, mle.arrays)
    axes = bj.plot.subjects(mle).axes[0]
    odd = marked(axes, "x")[:, 0]
    assert len(odd) == (mle.subjects["status"] != "ok").sum()
    assert odd.max() == axes.get_xlim()[1] < mle.subjects["beta"].max()


def test_population_is_the_fitted_normal(fit, mle):
    x, density = bj.plot.population(fit).axes[1].lines[-1].get_data()
    mean = np.trapezoid(x * density, x)
    sd = np.sqrt(np.trapezoid((x - mean) ** 2 * density, x))
    np.testing.assert_allclose([mean, sd], fit.population.loc[1, ["mean", "sd"]].astype(float), rtol=0.01)
    assert "estimated no population" in words(bj.plot.population(mle))


def test_shared_parameters_are_stated(sim):
    shared = bj.fit(sim.data, method="eml", shared=["beta"])
    figure = bj.plot.population(shared)
    assert len(figure.axes) == 1
    assert f"beta = {shared.population['median'][1]:.3g}" in words(figure)


def test_many_subjects_are_thinned_and_it_says_so(fit):
    many = repeated(fit, 20_000)
    figure = bj.plot.subjects(many)
    assert "200 of 20,000" in words(figure)
    assert marked(figure.axes[1], "o")[[0, -1], 0].tolist() == fit.subjects["alpha"].agg(["min", "max"]).tolist()
    figure = bj.plot.recovery(many, many.subjects[["log_beta"]])
    assert "3,000 of 20,000" in words(figure) and len(marked(figure.axes[0], "o")) == 3000


def test_effects_and_correlations(awkward):
    axes, row = bj.plot.effects(awkward).axes[1], awkward.effects.iloc[-1]
    assert marked(axes, "o").tolist() == [[row.estimate, 0]] and ends(axes).tolist() == [[row.lo, row.hi]]
    assert axes.texts[0].get_text() == f"p = {row.p:.3f}"
    (axes,) = bj.plot.correlations(awkward).axes
    np.testing.assert_array_equal(ends(axes), awkward.correlations[["lo", "hi"]])


def test_many_correlations_make_a_matrix(fit):
    names = [f"alpha[{k}]" for k in range(7)]
    first, second = np.triu_indices(7, 1)
    table = pd.DataFrame({"parameter": np.take(names, first), "other": np.take(names, second), "r": second / 10})
    parameters = [fit.info["parameters"][1] | {"linked": name} for name in names]
    wide = bj.Fit(fit.tables | {"correlations": table}, fit.info | {"parameters": parameters}, fit.data, None, {})
    matrix = bj.plot.correlations(wide).axes[0].images[0].get_array()
    np.testing.assert_array_equal(matrix[second - 1, first], table["r"])
    assert matrix.count() == len(table)


def test_comparison(comparison):
    delta, frequency, *_ = bj.plot.comparison(comparison).axes
    table = comparison.table
    assert [text.get_text() for text in delta.get_yticklabels()] == table["model"].tolist()
    np.testing.assert_allclose(np.diff(ends(delta))[:, 0], 2 * table["delta_ibic_se"])
    np.testing.assert_allclose([bar.get_width() for bar in frequency.patches], table["frequency"])


def test_check_says_how_it_was_made(fit, sim):
    assert "One step ahead" in words(bj.plot.check(fit))
    check = fit.check(task=sim.task, n_simulations=10)
    figure = bj.plot.check(check)
    assert "By simulation" in words(figure) and "One step ahead" not in words(figure)
    for axes, table in zip(figure.axes, (check.learning, check.arms, check.stay)):
        np.testing.assert_array_equal(marked(axes, "o")[:, 1], table["data"])


def test_check_of_very_many_trials_takes_some_subjects(fit, monkeypatch):
    monkeypatch.setattr(predictive, "MOST_TRIALS", 60 * 30)
    monkeypatch.setattr(predictive, "LEAST_SUBJECTS", 1)
    check, note = predictive.checked(repeated(fit, 29 * 31 + 1))  # every 31st subject: each of the 30 once
    assert "30 evenly spaced subjects of 900" in note
    pd.testing.assert_frame_equal(check.stay, fit.check().stay)


@pytest.mark.parametrize(
    ("plot", "message"),
    [
        ("convergence", "estimated no population"),
        ("ridges", "estimated no population"),
        ("animate_ridges", "estimated no population"),
        ("effects", "no effects"),
        ("correlations", "no correlations"),
        ("comparison", "takes a Comparison, not a Fit"),
        ("study", "takes a Study, not a Fit"),
    ],
)
def test_a_plot_that_does_not_apply_says_why(mle, plot, message):
    with pytest.raises(bj.BanditError, match=message):
        getattr(bj.plot, plot)(mle)

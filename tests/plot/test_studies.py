"""The plots of studies and benchmarks."""

import numpy as np
import pandas as pd
import pytest
from plot.examples import words

import bandit_jax as bj


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


@pytest.mark.parametrize(("plot", "table", "measure"), [("study", "table", "r"), ("power", "power", "power")])
def test_a_line_per_setting_over_the_size_that_varies(study, plot, table, measure):
    figure = getattr(bj.plot, plot)(study)
    assert [axes.get_title("left") for axes in figure.axes] == ["log_beta", "logit_alpha"]
    assert legend(figure) == ["effect logit_alpha = 0", "effect logit_alpha = 3"]
    rows = getattr(study, table).query("parameter == 'logit_alpha' and effect == 'logit_alpha = 3'")
    np.testing.assert_array_equal(figure.axes[1].lines[1].get_xydata(), rows[["n_subjects", measure]])


def test_one_size_makes_a_row_per_parameter(study):
    cell = {"n_subjects": 40, "effect": "logit_alpha = 0"}
    (axes,) = bj.plot.study(study, "bias", **cell).axes
    rows = study.table.query("n_subjects == 40 and effect == 'logit_alpha = 0'").head(2)
    np.testing.assert_array_equal(axes.lines[0].get_xdata(), rows["bias"])
    widths = np.diff(np.array(axes.collections[0].get_segments())[:, :, 0])[:, 0]
    np.testing.assert_allclose(widths, 2 * 1.96 * rows["bias_mcse"], rtol=1e-4)


@pytest.mark.parametrize(("powers", "answer"), [((0.6, 1), "20"), ((0.9, 1), "≤ 10"), ((0.1, 0.2), "> 40")])
def test_needed_states_the_crossing(study, powers, answer):
    power = study.power.assign(power=np.where(study.power["n_subjects"] == 10, *powers))
    (axes,) = bj.plot.needed(bj.Study(study.tables | {"power": power}, study.info), "power").axes
    assert axes.get_title("left") == f"logit_alpha\nneeds {answer} subjects"


def test_trade_offs(study):
    figure = bj.plot.trade_offs(study)
    assert [line.get_xdata()[0] for line in figure.axes[0].lines[:4]] == study.trade_offs["r"].tolist()
    assert "log_beta × logit_alpha" in words(figure)


def test_confusion_and_inversion(model_recovery):
    confusion, inversion = bj.plot.confusion(model_recovery, n_subjects=10).axes
    assert [text.get_text() for text in confusion.texts] == ["0.75", "0.25", "0.50", "0.50"]
    assert [text.get_text() for text in inversion.texts] == ["0.60", "0.33", "0.40", "0.67"]
    assert "never chosen" in words(bj.plot.figures(model_recovery)["confusion_2"]())


@pytest.mark.parametrize(
    ("plot", "options", "message"),
    [
        ("study", {"measure": "rsme"}, "Did you mean 'rmse'"),
        ("study", {"n_subjects": 11}, "no cell with n_subjects = 11"),
        ("needed", {}, "only one value of n_trials"),
        ("needed", {"measure": "power", "effect": "logit_alpha = 0"}, "Every effect here is 0"),
        ("confusion", {}, "compared no models"),
    ],
)
def test_refusals(study, plot, options, message):
    with pytest.raises(bj.BanditError, match=message):
        getattr(bj.plot, plot)(study, **options)


def test_bench():
    sizes = {"n_subjects": [1000, 10], "n_trials": 200, "subjects_per_second": [5e4, 2e3]}
    run = pd.DataFrame({"model": "q", "precision": "float64"} | sizes)
    figure = bj.plot.bench({"_old": run, "$new$": pd.concat([run, run.assign(model="wsls", precision="float32")])})
    assert legend(figure) == ["_old, float64", "$new$, float64", "$new$, float32"]
    assert [len(axes.lines) for axes in figure.axes] == [2, 1]
    assert figure.axes[0].lines[0].get_xydata().tolist() == [[10, 2e3], [1000, 5e4]]
    with pytest.raises(bj.BanditError, match="lacks the columns 'precision'"):
        bj.plot.bench({"run": run.drop(columns="precision")})
    with pytest.raises(bj.BanditError, match="no benchmark results"):
        bj.plot.bench({"run": run[:0]})

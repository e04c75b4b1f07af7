"""What holds for all figures: how they are shown, where their text lies, and that they leave matplotlib alone."""

import itertools

import matplotlib
import pytest
from matplotlib import pyplot
from plot.examples import AWKWARD, texts, words

import bandit_jax as bj


def test_figures_lists_what_applies(mle, awkward, comparison, study):
    assert list(bj.plot.figures(mle)) == ["subjects", "population"]
    assert list(bj.plot.figures(awkward))[2:] == ["effects", "correlations", "convergence", "ridges"]
    assert list(bj.plot.figures(comparison)) == ["comparison"]
    assert list(bj.plot.figures(study))[3:] == ["recovery_coverage", "trade_offs", "power", "needed_power"]


def test_text_stays_text_and_nothing_overlaps(awkward, comparison, model_recovery, mle, sim):
    before, open_figures = matplotlib.rcParams.copy(), pyplot.get_fignums()
    figures = [make() for result in (awkward, comparison) for make in bj.plot.figures(result).values()]
    figures += [bj.plot.behaviour(awkward, "$x_1$"), bj.plot.check(awkward), bj.plot.recovery({"$a$": mle}, sim.truth)]
    figures += [bj.plot.confusion(model_recovery, n_subjects=10), bj.plot.power(model_recovery)]
    assert dict.items(matplotlib.rcParams) == dict.items(before) and pyplot.get_fignums() == open_figures
    assert all(text in words(figures[0]) for text in AWKWARD)
    for figure in figures:
        figure.draw_without_rendering()
        assert not [text for text in texts(figure) if "$" in text.get_text() and text.get_parse_math()]
        boxes = [part.get_tightbbox() for part in (*figure.axes, *figure.legends, *figure.texts)]
        boxes = [box.padded(-0.5) for box in boxes if box.width > 1]
        assert all(figure.bbox.contains(*corner) for box in boxes for corner in box.corners()), figure.get_suptitle()
        assert not any(a.overlaps(b) for a, b in itertools.combinations(boxes, 2)), figure.get_suptitle()


@pytest.mark.parametrize("plot", ["ridges", "animate_ridges"])
def test_show_lends_the_figure_to_pyplot(fit, plot, monkeypatch):
    def window():
        shown.append(pyplot.gcf())
        shown[-1].canvas.draw()

    made, shown = getattr(bj.plot, plot)(fit), []
    monkeypatch.setattr(pyplot, "show", window)
    before = pyplot.get_fignums()
    made.show()
    assert shown == [made.figure] and pyplot.get_fignums() == before


def test_a_notebook_shows_each_once(fit, tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.delenv("MPLBACKEND", raising=False)
    short = bj.Fit(fit.tables | {"trace": fit.trace[:2]}, fit.info, fit.data, fit.definition, fit.arrays)
    sources = [
        f"import bandit_jax as bj; fit = bj.load({str(short.save(tmp_path))!r})",
        "bj.plot.ridges(fit)",
        "%matplotlib inline",
        "bj.plot.ridges(fit)",
        "bj.plot.ridges(fit).show()",
        "bj.plot.animate_ridges(fit)",
    ]
    notebook = nbformat.v4.new_notebook(cells=[nbformat.v4.new_code_cell(source) for source in sources])
    nbclient.execute(notebook, timeout=120)
    shown = [
        [kind for output in cell.outputs for kind in output.get("data", ()) if kind != "text/plain"]
        for cell in notebook.cells
    ]
    assert shown == [[], ["image/png"], [], ["image/png"], ["image/png"], ["text/html"]]
    assert "data:image/gif" in notebook.cells[-1].outputs[-1].data["text/html"]

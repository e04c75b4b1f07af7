"""One subject's behaviour."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image
from plot.examples import words

import bandit_jax as bj


def points(axes, arm):
    """The arm's points, chosen or not, in the order of the trials."""
    both = np.vstack([line.get_xydata() for line in axes.lines[3 * arm : 3 * arm + 2]])
    return both[both[:, 0].argsort(), 1]


def test_points_are_the_subject_s_signals(sim):
    values, probabilities = bj.plot.behaviour(sim, subject=3).axes
    trials = sim.trials(all_arms=True).query("subject == 3")
    for arm in range(2):
        own = trials[trials["arm"] == arm + 1]
        np.testing.assert_allclose(points(values, arm), own["value"])
        np.testing.assert_allclose(points(probabilities, arm), own["probability"])
        assert values.lines[3 * arm + 1].get_xdata().tolist() == own["trial"][own["choice"] == arm + 1].tolist()


def test_a_fit_is_shown_at_its_estimates_in_the_colours_asked_for(fit):
    axes = bj.plot.behaviour(fit, subject="2", colours=["teal", "gold"]).axes[1]
    np.testing.assert_allclose(points(axes, 0), fit.signals().query("subject == 2")["probability_1"])
    assert [line.get_color() for line in axes.lines] == 3 * ["teal"] + 3 * ["gold"]


def test_states_get_panels_and_lines_break_between_blocks(sim):
    trial = np.tile(np.arange(60), sim.data.n_subjects)
    data = replace(sim.data, reset=trial == 32, state=(trial % 8).astype(np.int16), states=tuple("abcdefgh"))
    figure = bj.plot.behaviour(replace(sim, data=data), states=["b", "h"])
    assert [axes.get_title("left") for axes in figure.axes] == 2 * ["State b"] + 2 * ["State h"]
    smooth = figure.axes[0].lines[2].get_xydata()
    assert smooth[:, 0].tolist() == [2, 10, 18, 26, 34, 34, 42, 50, 58]
    assert np.flatnonzero(np.isnan(smooth[:, 1])).tolist() == [4]
    assert "2 of 8 states" in words(figure)


def test_a_model_without_values_shows_probabilities_of_every_arm():
    played = bj.simulate(1, 60, model="wsls", task=bj.tasks.bernoulli([0.2, 0.5, 0.8]))
    (axes,) = bj.plot.behaviour(played).axes
    np.testing.assert_allclose(sum(points(axes, arm) for arm in range(3)), 1)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"subject": 99}, "no subject '99'"),
        ({"colours": ["red"]}, "each of the 2 arms"),
        ({"colours": ["red", "reddish"]}, "each of the 2 arms"),
        ({"states": ["a"]}, "no interleaved states"),
    ],
)
def test_refusals(sim, options, message):
    with pytest.raises(bj.BanditError, match=message):
        bj.plot.behaviour(sim, **options)


def test_the_animation_unfolds_into_a_gif(sim, tmp_path, monkeypatch):
    monkeypatch.setattr("bandit_jax.plot.trials.N_FRAMES", 4)
    movie, shown = bj.plot.animate_behaviour(sim), []
    line = movie.figure.axes[0].lines[2]
    movie.save(tmp_path / "a.gif", dpi=40, progress_callback=lambda *_: shown.append(len(line.get_xdata())))
    assert shown == [1, 21, 40, 60]
    with Image.open(tmp_path / "a.gif") as gif:
        assert (gif.format, gif.n_frames) == ("GIF", 4)

import numpy as np
import pandas as pd
import pytest
from samples import by_subject, random_data

import bandit_jax as bj
from bandit_jax.engine import devices

AT_RANDOM = {"model": "random", "population": {"bias_2": 0}}


def test_the_defaults_are_the_tutorials():
    sim = bj.simulate(2000)
    np.testing.assert_allclose(sim.truth[["log_beta", "logit_alpha"]].agg(["mean", "std"]), [[1, 0], [1, 1]], atol=0.07)
    rewards = sim.data.to_frame().groupby("choice")["reward"].agg(["mean", "std"])
    np.testing.assert_allclose(rewards, [[1, 2], [-1, 2]], atol=0.03)


def test_choices_follow_the_models_probabilities():
    trials = bj.simulate(500).trials(all_arms=True).query("arm == 2")
    chose, bins = trials["choice"].astype(int) == 2, (trials["probability"] * 5).astype(int).clip(0, 4)
    np.testing.assert_allclose(chose.groupby(bins).mean(), trials["probability"].groupby(bins).mean(), atol=0.02)


def test_trials_hold_the_value_after_the_update_and_the_probability_before():
    sim = bj.simulate(1, 60)
    first, second = sim.trials().head(2).itertuples()
    assert (first.probability, first.value) == pytest.approx((0.5, sim.truth["alpha"][0] * first.reward))
    lead = sim.truth["beta"][0] * first.value * (1 if second.choice == first.choice else -1)
    assert second.probability == pytest.approx(1 / (1 + np.exp(-lead)))


@pytest.mark.parametrize("task", ["gaussian", "pairs(blocks=2)"])
def test_a_subjects_data_depends_on_the_seed_and_its_number_alone(monkeypatch, task):
    many = bj.simulate(1500, 60, task=task).data
    monkeypatch.setattr(devices, "CPU_CHUNK_LANES", 256)
    for got, expected in zip(by_subject(bj.simulate(300, 60, task=task).data), by_subject(many)):
        np.testing.assert_array_equal(got, expected[:300])
    assert not np.array_equal(bj.simulate(1500, 60, seed=1, task=task).data.choice, many.choice)


def test_reversals_follow_their_schedule():
    choice, reward = by_subject(bj.simulate(20, 60, task=bj.tasks.reversal([1, 0], every=[10, 15]), **AT_RANDOM).data)
    np.testing.assert_array_equal(reward, choice == np.repeat([0, 1, 0], [10, 5, 45]))


def test_reversals_follow_runs_of_correct_choices():
    for choice, reward in zip(
        *by_subject(bj.simulate(5, 60, task="reversal([1, 0], after_correct=3)", **AT_RANDOM).data)
    ):
        best = run = 0
        for c, r in zip(choice, reward):
            assert r == (c == best)
            run = run + 1 if c == best else 0
            best, run = (1 - best, 0) if run == 3 else (best, run)


def test_pairs_are_interleaved_evenly_and_pay_their_own_odds():
    frame = bj.simulate(300, 60, task="pairs(blocks=2)", **AT_RANDOM).data.to_frame()
    assert (frame.groupby(["subject", "block", "state"], observed=True).size() == 10).all()
    np.testing.assert_allclose(
        frame.groupby(["state", "choice"], observed=True)["reward"].mean(), [0.8, 0.2, 0.7, 0.3, 0.6, 0.4], atol=0.03
    )


def test_ten_cards_of_an_iowa_deck_have_its_known_sum():
    frame = bj.simulate(
        5, 200, model="random", task="iowa", population={f"bias_{k}": 0 for k in (2, 3, 4)}
    ).data.to_frame()
    sums = frame.groupby(["subject", "choice"])["reward"].apply(lambda own: own[:20].sum()).unstack()
    np.testing.assert_allclose(sums, [[-5, -5, 5, 5]] * 5)
    assert set(frame["gain"].round(9)) == {0.5, 1}


def test_restless_payoffs_drift():
    data = bj.simulate(300, 60, task=bj.tasks.restless(2, sd=0).with_forgone(), **AT_RANDOM).data
    means = np.where(np.isnan(data.forgone), data.reward[:, None], data.forgone).reshape(300, 60, 2)
    assert (means[:, 1:] - 50 - 0.9836 * (means[:, :-1] - 50)).std() == pytest.approx(2.8, rel=0.02)


def test_a_table_pays_what_it_says():
    payoffs = pd.DataFrame(np.arange(120).reshape(60, 2))
    choice, reward = by_subject(bj.simulate(3, 60, task=bj.tasks.table(payoffs), **AT_RANDOM).data)
    np.testing.assert_array_equal(reward, 2 * np.arange(60) + choice)
    with pytest.raises(bj.BanditError, match="has 60"):
        bj.simulate(3, 61, task=bj.tasks.table(payoffs))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"n_subjects": 0}, "n_subjects"),
        ({"n_trials": 2.5}, "n_trials"),
        ({"n_subjects": 10**9}, "limit"),
        ({"population": {"beta": (1, 1)}}, "log_beta"),
        ({"population": {"log_beta": (1, -1)}}, "SD"),
        ({"task": "bernoulli([0.5, 1.5])"}, "from 0 to 1"),
        ({"task": "gaussian(__import__('os'))"}, "Can't read the task"),
        ({"task": "iowa", "model": "q+fictitious"}, "2 arms"),
    ],
)
def test_bad_settings_are_named(options, message):
    with pytest.raises(bj.BanditError, match=message):
        bj.simulate(**options)


@pytest.mark.parametrize(
    ("model", "task", "least"), [("q+dual", "reversal", 0.6), ("wsls", "gaussian", 0.9), ("q+sticky", "reversal", 0.6)]
)
def test_simulating_and_refitting_recovers_the_parameters(model, task, least):
    sim = bj.simulate(500, 200, model=model, task=task)
    recovery = bj.fit(sim.data, model).recovery(sim.truth.sample(frac=1, random_state=0))
    assert (recovery["r"][: len(sim.source.mean)] > least).all()
    assert 0.91 < recovery["coverage"].mean() < 0.985


def test_surrogates_keep_the_trial_structure_and_never_invent_payoffs():
    data = random_data(3, 3, structured=True)
    fit = bj.fit(data, method="map")
    with pytest.raises(bj.BanditError, match="unchosen arms"):
        fit.simulate()
    new, answered = fit.simulate(task="gaussian([1, 2, 3], sd=0)"), data.choice >= 0
    np.testing.assert_array_equal(new.choice >= 0, answered)
    np.testing.assert_array_equal(new.choice[data.forced], data.choice[data.forced])
    assert data.offered[answered, new.choice[answered]].all()
    np.testing.assert_array_equal(new.reward, (new.choice + 1) * data.feedback)


def test_payoff_columns_pay_the_surrogates():
    data = bj.simulate(5, 60, task="gaussian(forgone=True)").data
    payoffs = 10 * np.where(np.isnan(data.forgone), data.reward[:, None], data.forgone)
    frame = data.to_frame().assign(reward=10 * data.reward, left=payoffs[:, 0], right=payoffs[:, 1])
    fit = bj.fit(bj.read(frame, reward_scale=10), method="map")
    new = fit.simulate(payoffs=["left", "right"])
    np.testing.assert_allclose(10 * new.reward, payoffs[np.arange(300), new.choice])
    with pytest.raises(bj.BanditError, match="order of the arms"):
        fit.simulate(payoffs=["right", "left"])


@pytest.mark.parametrize("task", [None, "gaussian"])
def test_checks_pass_the_true_model_and_fail_a_wrong_one(task):
    data = bj.simulate(60, 60, population={"log_beta": (0, 0.3)}).data
    right, wrong = (bj.fit(data, model).check(task, n_simulations=60) for model in ("q", "wsls"))
    assert right.one_step_ahead == (task is None)
    inside = [own.learning.eval("lo <= data <= hi").mean() for own in (right, wrong)]
    assert inside[0] > 0.8 > 0.3 > inside[1]
    choice, reward = by_subject(data)
    stayed, high = choice[:, 1:] == choice[:, :-1], reward[:, :-1] > np.median(reward)
    np.testing.assert_allclose(right.stay["data"], [stayed[~high].mean(), stayed[high].mean()])

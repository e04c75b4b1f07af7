import json
from pathlib import Path

import jax
import numpy as np
import pandas as pd
import pytest

from bandit_jax.bench import cases, reference, timing

PASS = ("--quick", "--stage", "derivatives", "--subjects", 64, "--repeats", 1, "--quiet")


def test_a_quick_run_and_its_comparison(cli):
    assert "subjects_per_second" in cli.succeeds("bench", "--quick", "--subjects", 64, "--repeats", 1, "--out", "a")
    saved = json.loads(Path("a/bench.json").read_text())
    assert [row["stage"] for row in saved["results"]] == list(cases.STAGES)
    assert all(row["ok"] and row["compile_s"] > 0 and row["run_s"] > 0 for row in saved["results"])
    assert saved["machine"]["jax"] == jax.__version__
    assert len(list(Path("a").glob("*.png"))) == len(cases.STAGES)

    saved["results"] = [row | {"subjects_per_second": 2 * row["subjects_per_second"]} for row in saved["results"][:1]]
    Path("b.json").write_text(json.dumps(saved))
    assert "speedup" in cli.succeeds("bench", "--compare", "a", "b.json", "--out", "both")
    assert pd.read_csv("both/speedups.csv")["speedup"].tolist() == pytest.approx([2])

    saved["results"][0]["n_trials"] += 1
    Path("b.json").write_text(json.dumps(saved))
    assert "no case in common" in cli.fails("bench", "--compare", "a", "b.json")
    Path("b.json").write_text("[]")
    assert "b.json is damaged" in cli.fails("bench", "--compare", "a/bench.json", "b.json")


def test_the_error_of_float32_is_recorded(cli):
    cli.succeeds("bench", *PASS, "--precision", "float32", "--out", "out")
    assert 1e-9 < json.loads(Path("out/bench.json").read_text())["results"][0]["error"] < 1e-3


def test_a_wrong_answer_fails_the_run(cli, monkeypatch):
    right = reference.q_log_likelihood
    monkeypatch.setattr(reference, "q_log_likelihood", lambda *arrays: 1.001 * right(*arrays))
    outcome = cli("bench", *PASS)
    assert outcome.code == 1
    assert "1 of 1 answers differ" in outcome.err


def test_an_answer_that_is_no_number_is_never_close():
    assert np.isnan(reference.error([np.ones(2), np.array([np.nan])], [np.ones(2), np.ones(1)]))


def test_compiling_bypasses_the_persistent_cache():
    events = []

    def listen(event, **details):
        events.append(event)

    def uses_cache():
        events.clear()
        jax.jit(lambda x: x + 1)(1.0)
        return any("compilation_cache" in event and "disabled" not in event for event in events)

    jax.monitoring.register_event_listener(listen)
    try:
        assert uses_cache()
        with timing.without_compile_cache():
            assert not uses_cache()
        assert uses_cache()
    finally:
        jax.monitoring.unregister_event_listener(listen)


def test_options_replace_only_their_own_axis():
    planned = cases.plan(["fit"], {"n_subjects": [5, 7]})
    assert {(case.stage, case.n_subjects) for case in planned} == {("fit", 5), ("fit", 7)}
    assert {case.precision for case in planned} == {"float64", "float32"}

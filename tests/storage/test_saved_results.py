import csv
import dataclasses
import errno
import json
import os
import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from samples import two_groups

import bandit_jax as bj
from bandit_jax.storage import save
from bandit_jax.storage.tables import read_table, write_table

FIXTURES = Path(__file__).parent / "format_1"
AWKWARD = ["<script>", "=1+1", "$x_1$", "007", "'quoted", "NA", "-5", "a,b", "@x", "line\nbreak", " =1", "é"]


@pytest.fixture(scope="module")
def fit():
    frame = two_groups(0, effect=1, n_subjects=12).assign(email="private")
    data = dataclasses.replace(bj.read(frame), subjects=np.array(AWKWARD, object))
    return bj.fit(data, covariates="~ group")


@pytest.fixture(scope="module")
def other(fit):
    return bj.fit(fit.data, method="map")


def assert_same(loaded, result):
    assert loaded.info == result.info
    for name, table in result.tables.items():
        pd.testing.assert_frame_equal(loaded.tables[name], table, check_exact=True)


def contents(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_fit_comes_back_whole(fit, tmp_path):
    loaded = bj.load(fit.save(tmp_path / "new" / "out"))
    assert_same(loaded, fit)
    assert list(loaded.subjects["subject"]) == AWKWARD
    assert loaded.data.fingerprint() == fit.data.fingerprint()
    pd.testing.assert_frame_equal(loaded.signals(fit.data), fit.signals())
    assert_same(bj.load(loaded.save(tmp_path / "again")), fit)
    assert not any(b"private" in content for content in contents(tmp_path).values())


def test_a_comparison_comes_back_with_its_fits(fit, tmp_path):
    comparison = bj.compare(fit.data, {"=a": "q", "../b": "wsls"})
    loaded = bj.load(comparison.save(tmp_path))
    assert_same(loaded, comparison)
    assert_same(loaded.fits["../b"], comparison.fits["../b"])


def test_a_spreadsheet_finds_no_formula(fit, tmp_path):
    with (fit.save(tmp_path) / "subjects.csv").open(encoding="utf-8", newline="") as file:
        assert not [row for row in csv.reader(file) if row[0].strip().startswith(tuple("=+-@"))]


@settings(derandomize=True, deadline=None, max_examples=60)
@given(st.lists(st.tuples(st.text("=+-@'\",; \t\r\nNA0é", max_size=5), st.floats()), min_size=1, max_size=5))
def test_any_table_reads_back_exactly(tmp_path_factory, rows):
    table, path = pd.DataFrame(rows, columns=["=name", "x"]), tmp_path_factory.getbasetemp() / "table.csv"
    pd.testing.assert_frame_equal(read_table(path, write_table(table, path)), table, check_exact=True)


def test_replacing_results_takes_overwrite_and_spares_other_files(fit, other, tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    save(fit, tmp_path, extras={"figure.png": lambda path: path.write_text("old")})
    with pytest.raises(bj.BanditError, match="overwrite"):
        other.save(tmp_path)
    assert_same(bj.load(other.save(tmp_path, overwrite=True)), other)
    assert (tmp_path / "notes.txt").read_text() == "mine"
    assert not (tmp_path / "figure.png").exists()


def test_other_peoples_files_and_the_input_are_never_replaced(fit, tmp_path):
    (tmp_path / "subjects.csv").write_text("mine")
    with pytest.raises(bj.BanditError, match=r"subjects\.csv is not part of an earlier result"):
        fit.save(tmp_path, overwrite=True)
    assert contents(tmp_path) == {tmp_path / "subjects.csv": b"mine"}
    with pytest.raises(bj.BanditError, match="is an input"):
        save(fit, fit.save(tmp_path / "out"), overwrite=True, protected=[tmp_path / "out" / "subjects.csv"])


def test_a_full_disk_leaves_the_earlier_results(fit, other, tmp_path):
    def full(path):
        raise OSError(errno.ENOSPC, "No space left on device")

    before = contents(fit.save(tmp_path))
    with pytest.raises(bj.BanditError, match="No space left"):
        save(other, tmp_path, overwrite=True, extras={"last": full})
    assert contents(tmp_path) == before


@pytest.mark.parametrize("moves", range(8))
def test_a_kill_at_any_point_leaves_one_whole_result(fit, other, tmp_path, monkeypatch, moves):
    fit.save(tmp_path)
    left, replace = iter(range(moves)), os.replace

    def dying(*paths):
        if next(left, None) is None:
            raise KeyboardInterrupt
        replace(*paths)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(os, "replace", dying)
        other.save(tmp_path, overwrite=True)
    assert_same(bj.load(tmp_path), other)
    assert_same(bj.load(fit.save(tmp_path, overwrite=True)), fit)


@pytest.mark.parametrize("name", ["fit.json", "subjects.csv", "arrays.npz"])
def test_a_damaged_file_is_refused_by_name(fit, tmp_path, name):
    path = fit.save(tmp_path) / name
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(bj.BanditError, match=name):
        bj.load(tmp_path)


def edit(folder, change):
    manifest = json.loads((folder / "fit.json").read_text())
    (folder / "fit.json").write_text(json.dumps(manifest | change(manifest)))


def test_a_newer_format_is_refused(fit, tmp_path):
    edit(fit.save(tmp_path), lambda _: {"format_version": 2})
    with pytest.raises(bj.BanditError, match=r"fit\.json has format 2, from a newer"):
        bj.load(tmp_path)


def test_loading_evaluates_no_formula_and_leaves_the_folder_alone(fit, tmp_path):
    formula = f"~ I(open({str(tmp_path / 'ran')!r}, 'w'))"
    edit(fit.save(tmp_path / "out"), lambda old: {"settings": old["settings"] | {"covariates": formula}})
    loaded = bj.load(tmp_path / "out")
    assert len(bj.fit(loaded.data, prior=loaded).subjects) == len(loaded.signals()) / 60
    assert not (tmp_path / "ran").exists()
    (tmp_path / "thesis.txt").write_text("mine")
    edit(tmp_path / "out", lambda _: {"extras": ["../thesis.txt"]})
    with pytest.raises(bj.BanditError, match="outside its folder"):
        fit.save(tmp_path / "out", overwrite=True)


def test_a_users_model_is_asked_for_again(fit, tmp_path):
    mine = dataclasses.replace(bj.get_model("wsls"), name="q")
    bj.fit(fit.data, mine, "map").save(tmp_path)
    with pytest.raises(bj.BanditError, match="model=your_model"):
        bj.load(tmp_path).signals()
    assert "favoured" in bj.load(tmp_path, model=mine).signals()


def test_a_fit_of_format_1_still_opens():
    fit = bj.load(FIXTURES / "fit")
    assert (fit.model, fit.method, fit.data.n_subjects, len(fit.effects)) == ("q", "emq", 8, 4)
    signals = fit.signals()
    np.testing.assert_allclose(
        np.log(signals["probability"]).groupby(signals["subject"]).sum(), fit.subjects["log_lik"]
    )
    assert bj.fit(fit.data, prior=fit).converged


def test_a_study_of_format_1_still_opens_and_extends(tmp_path):
    saved = bj.load(FIXTURES / "study")
    assert (saved.replications, list(saved.table["parameter"][:2])) == (3, ["log_beta", "logit_alpha"])
    settings = {"n_subjects": 8, "n_trials": 60, "out": shutil.copytree(FIXTURES / "study", tmp_path / "study")}
    pd.testing.assert_frame_equal(bj.recover(**settings, replications=3).table, saved.table)
    assert bj.recover(**settings, replications=4).failures["replications"][0] == 4

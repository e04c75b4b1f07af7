"""Bad input gets one message that names the file, the line or the option."""

import gzip
import re
import zipfile

import numpy as np
import pandas as pd
import pytest

from bandit_jax.data import delimited, formats, limits, printable, read
from bandit_jax.errors import DataError

GOOD = "id,trial,choice,reward / 1,1,1,1 / 1,2,2,0"
OFFERED = {"offered": ["a", "b"]}


@pytest.mark.parametrize(
    ("text", "options", "message"),
    [
        ("", {}, "trials.csv is empty"),
        ("id,choice,reward", {}, "no trials in"),
        (b"\x00\x01\x02\x81\x8d" * 9, {}, "not text"),
        (b"\xd0\xcf\x11\xe0....", {}, "Save it as .xlsx"),
        (gzip.compress(GOOD.encode())[:-9], {}, "can't be read as gzip"),
        ("id,deck,reward / 1,1,1", {}, "no choice column.*'deck'.*--choice"),
        ("choice,reward,choice / 1,1,2 / 2,1,1", {}, "more than one column 'choice'"),
        (GOOD, {"reward": "points"}, "no column 'points' for reward"),
        (GOOD, {"reward": "choice", "choice": "choice"}, "more than one of"),
        (GOOD + " / 1,3,1,ten", {}, "trials.csv, line 4: column 'reward' holds 'ten', which is not a number"),
        ("Title /  / " + GOOD + " /  / 1,3,1,-inf", {}, "line 7.*not a finite number"),
        ('choice,reward,note / 1,1,"a / b" / 2,x,', {}, "line 4"),
        ('choice,reward / 1,"1,250" / 2,980', {}, "line 2.*decimals or thousands"),
        (GOOD + " / 1,3,1,1e300", {"reward_scale": 1e-300}, "line 4.*infinite"),
        (GOOD + " / 1,3,1,0,5", {}, "line 4: 5 cells, but the header has 4"),
        ("id,choice,reward / 1,1,0,5 / 1,2,1,5", {}, "line 2: 4 cells"),
        (GOOD + ' / 1,3,"1,0 / 1,4,1,1', {}, "line 4: a quotation mark"),
        (GOOD + " / 1,2,1,1", {}, "line 4: subject '1' has trial 2 twice.*line 3"),
        ("block,trial,choice,reward / 1,1,1,1 / 2,1,2,1 / 2,1,1,1", {"reset": "block"}, "in 'block' '2' twice"),
        ("run,trial,choice,reward / a,1,1,1 / b,1,2,1 / a,2,1,1", {"reset": False}, "order is unknown"),
        (GOOD + " / ,3,1,1", {}, "line 4: column 'id' is empty"),
        (GOOD + " / 1,,1,1", {}, "line 4: column 'trial' is empty"),
        (GOOD + " / Total,3,,1", {}, "line 4.*row of totals"),
        ("choice,reward,block / 1,1,1 / 2,1,", {"reset": "block"}, "line 3: column 'block' is empty"),
        ("choice,reward,pair / 1,1,1 / 2,1,", {"state": "pair"}, "line 3.*needs its state"),
        ("choice,reward / NA,1", {}, "no answered trial"),
        ("choice,reward / 1, / 2,", {"no_feedback": True}, "no reward"),
        (GOOD, {"arms": [1, 3]}, "line 3.*not among the arms"),
        ("a,b,choice,reward / 1,2,1,1 / 2,3,1,1", OFFERED, "line 3.*not on offer.*--choice-is position"),
        ("a,b,choice,reward / 1,2,0,1 / 2,,1,1", OFFERED | {"choice_is": "position"}, "line 3.*no arm was on offer"),
        ("choice,reward,f / 1,1,2 / 2,1,0", {"forced": "f"}, "line 2.*--forced"),
        ("choice,reward,f / 1,1,2 / 2,1,0 / 3,1,1", {"forgone": "f"}, "each of the 3 arms"),
        (GOOD, {"keep": "id=2"}, "No row.*holds '1'"),
        (GOOD, {"keep": "id"}, "COLUMN=VALUE"),
        (GOOD, {"sheet": "a"}, "is for Excel"),
        (GOOD, {"reset": True}, "reset takes a name"),
        (GOOD, {"subject": ["id", "trial"]}, "one name"),
        (GOOD, {"reward": ["reward", "reward"]}, "twice"),
        (GOOD, {"reward": ["reward", "REWARD"]}, "'reward' is given for more than one"),
        (GOOD, {"arms": [1, "1.0"]}, "different labels"),
        (GOOD, {"arms": [1, 2], "missing": 2}, "means no answer"),
        (GOOD, {"choice_is": "side"}, "--choice-is"),
        (GOOD, {"choice_is": "position"}, "--offered"),
        *[(GOOD, {"reward_scale": scale}, "--reward-scale") for scale in (0, -1, "x", np.inf, np.nan)],
    ],
)
def test_message(write, text, options, message):
    with pytest.raises(DataError, match=message):
        read(write(text), **options)


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ("choice,reward / 1,1 / 2,x", "b.csv, line 3"),
        ("choice,reward / 1,1 / 2,1,1", "b.csv, line 3"),
        ('choice,reward / 1,1 / 2,"1', "b.csv, line 3"),
        ("key,reward / 1,1", "b.csv has no column 'choice'"),
        ("choice,reward", "b.csv has no trials"),
    ],
)
def test_the_file_at_fault_is_named(write, tmp_path, second, message):
    for name, text in {"a": "choice,reward / 1,1 / 2,0", "b": second, "c": 'choice,reward / 1,"1"'}.items():
        write(text, f"{name}.csv")
    with pytest.raises(DataError, match=message):
        read(tmp_path)


def test_paths_that_give_no_files_or_one_twice(write, tmp_path):
    for source, message in [(tmp_path, "has no file"), (tmp_path / "a", "no file"), (tmp_path / "*", "No file match")]:
        with pytest.raises(DataError, match=message):
            read(source)
    with pytest.raises(DataError, match="2 times"):
        read([write(GOOD), tmp_path])


@pytest.mark.parametrize(
    ("source", "message"),
    [
        (None, "Give a path"),
        ([], "no files"),
        ({}, "no arrays"),
        (np.ones((2, 2)), "ndarray"),
        (pd.DataFrame(), "no trials"),
        ([pd.DataFrame(), pd.DataFrame()], "Concatenate"),
        ((np.ones((2, 3)), np.ones((3, 2))), "differ in shape"),
        ((np.ones((2, 2, 2)), np.ones((2, 2, 2))), "subjects x trials"),
        (([[1, 2], [1, 2]], [[1, 1], [np.inf, 1]]), "subject 2, trial 1"),
    ],
)
def test_sources_that_are_no_table(source, message):
    with pytest.raises(DataError, match=message):
        read(source)


def test_users_text_cannot_steer_a_terminal(write):
    assert printable("Zoë\x1b[2J\n\x9b\u202e") == r"Zoë\x1b[2J\n\x9b\u202e"
    with pytest.raises(DataError, match=re.escape(r"'\x1b[31m'")):
        read(write(GOOD + " / 1,3,1,\x1b[31m"))


def test_limits_on_arms_states_and_trials():
    many = np.arange(5_000)
    with pytest.raises(DataError, match=r"limit of 64 arms.*wrong column"):
        read((many, many))
    with pytest.raises(DataError, match="limit of 1,000 states"):
        read({"choice": many % 2, "reward": many, "s": many}, state="s")
    long = np.arange(limits.MAX_TRIALS + 1) % 2
    with pytest.raises(DataError, match="limit of 1,000,000"):
        read((long, long))
    assert read((1 + many % limits.MAX_ARMS, many)).choice.max() == limits.MAX_ARMS - 1


def test_limits_on_text(write, monkeypatch):
    with pytest.raises(DataError, match="more columns than the limit"):
        read(write("choice,reward" + ",a" * limits.MAX_COLUMNS))
    with pytest.raises(DataError, match="more cells than the limit"):
        read(write("choice,reward" + ",a" * 4_998 + "\n" * (delimited.MAX_CELLS // 5_000)))
    monkeypatch.setattr(formats, "MAX_UNPACKED_BYTES", 10**5)
    with pytest.raises(DataError, match="unpacks to more"):
        read(write(gzip.compress(b"1" * (10**5 + 1))))


def test_limits_on_workbooks(tmp_path, monkeypatch):
    book = pytest.importorskip("openpyxl").Workbook()
    book.active["XFD1"], book.active["A1000000"] = "choice", 1
    book.save(tmp_path / "sparse.xlsx")
    with pytest.raises(DataError, match="limit of 20,000,000 cells"):
        read(tmp_path / "sparse.xlsx")
    monkeypatch.setattr(formats, "MAX_WORKBOOK_BYTES", 10**5)
    with zipfile.ZipFile(tmp_path / "big.xlsx", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.writestr("xl/sharedStrings.xml", " " * 10**6)
    with pytest.raises(DataError, match="limit of 100,000 bytes"):
        read(tmp_path / "big.xlsx")


def test_limit_on_parquet(tmp_path, monkeypatch):
    pytest.importorskip("pyarrow")
    pd.DataFrame({"choice": np.ones(1_000)}).to_parquet(tmp_path / "a.parquet")
    monkeypatch.setattr(formats, "MAX_PARQUET_CELLS", 999)
    with pytest.raises(DataError, match="limit of 999 cells"):
        read(tmp_path / "a.parquet")

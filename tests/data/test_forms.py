"""Every form of one table gives the same trials."""

import gzip
import json

import numpy as np
import pandas as pd
import pytest

from bandit_jax.data import read
from bandit_jax.errors import DataError, QuestionError

FRAME = pd.DataFrame(
    {
        "subject": ["Zoë", "Zoë", "Zoë", "007", "007"],
        "trial": [1, 2, 3, 1, 2],
        "choice": ["left", "right", None, "right", "left"],
        "reward": [0.5, -1.25, None, 2.0, 0.0],
        "age": [20.5, 20.5, 20.5, 31.0, 31.0],
    }
)
CSV = FRAME.to_csv(index=False, lineterminator="\n")
R_TABLE = (
    '"subject" "trial" "choice" "reward" "age"\n"1" "Zoë" 1 "left" 0.5 20.5\n"2" "Zoë" 2 "right" -1.25 20.5\n'
    '"3" "Zoë" 3 NA NA 20.5\n"4" "007" 1 "right" 2 31\n"5" "007" 2 "left" 0 31\n'
)
TEXTS = {
    "commas": CSV,
    "semicolons and decimal commas": CSV.replace(",", ";").replace(".", ","),
    "tabs and decimal commas": CSV.replace(",", "\t").replace(".", ","),
    "quoted decimal commas": FRAME.to_csv(index=False, decimal=",", lineterminator="\n"),
    "windows lines": CSV.replace("\n", "\r\n"),
    "old mac lines": CSV.replace("\n", "\r"),
    "no last line end": CSV.rstrip(),
    "capitals": CSV.replace("subject,trial,choice", "SUBJECT,Trial,Choice"),
    "spaces around cells": CSV.replace(",", " , "),
    "empty rows": CSV.replace("\n", "\n\n,,,,\n  \n"),
    "empty columns": "".join(f",{line},,\n" for line in CSV.splitlines()),
    "separator after each row": CSV.replace("\n", ",\n").replace("age,", "age"),
    "title": 'Choice and reward by subject, "pilot\n\n' + CSV,
    "padded title": "Study 1,,,,\nSubject,all,,,\n" + CSV,
    "write.table": R_TABLE,
    "write.csv": '"",' + R_TABLE.replace(" ", ","),
}


def assert_is_the_table(data):
    assert data.subjects.tolist() == ["Zoë", "007"]
    assert data.offsets.tolist() == [0, 3, 5]
    assert data.arms == ("left", "right")
    assert data.choice.tolist() == [0, 1, -1, 1, 0]
    assert data.reward.tolist() == [0.5, -1.25, 0, 2, 0]
    assert data.covariates["age"].tolist() == [20.5, 31]
    assert (data.choice.dtype, data.reward.dtype, data.offsets.dtype) == (np.int8, np.float64, np.int64)


@pytest.mark.parametrize("form", TEXTS)
def test_text_layouts(write, form):
    assert_is_the_table(read(write(TEXTS[form].encode())))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "cp1252"])
def test_encodings(write, encoding):
    assert_is_the_table(read(write(CSV, encoding=encoding)))


def test_an_accent_far_down_a_windows_file(write):
    path = write("id,choice,reward / " + "a,1,1 / a,2,0 / " * 20_000 + "Jürgen,1,1", encoding="cp1252")
    assert read(path).subjects.tolist() == ["a", "Jürgen"]


def test_gzip_in_capitals(write):
    data = read(write(gzip.compress(CSV.encode()), "STUDY.CSV.GZ"))
    assert_is_the_table(data)
    assert data.covariates["file"].tolist() == ["STUDY", "STUDY"]


def test_pandas_frames_are_copied_and_their_index_is_read():
    frame = FRAME.copy()
    data = read(frame)
    frame.loc[0, "age"] = 99.0
    assert data.column("age")[0] == 20.5
    assert_is_the_table(data)
    assert_is_the_table(read(FRAME.set_index(["subject", "trial"])))
    assert_is_the_table(read(FRAME.convert_dtypes()))
    assert_is_the_table(read(FRAME.astype("category")))


def test_polars():
    polars = pytest.importorskip("polars")
    frame = polars.read_csv(CSV.encode())
    assert_is_the_table(read(frame))
    assert_is_the_table(read(frame.lazy()))


def test_parquet(tmp_path):
    pytest.importorskip("pyarrow")
    FRAME.to_parquet(tmp_path / "a.parquet")
    assert_is_the_table(read(tmp_path / "a.parquet"))


def test_workbook_with_notes_and_a_table_further_down(tmp_path):
    pytest.importorskip("openpyxl")
    with pd.ExcelWriter(tmp_path / "a.xlsx") as book:
        pd.DataFrame({"column": ["subject", "choice", "reward"]}).to_excel(book, sheet_name="codebook")
        FRAME.to_excel(book, sheet_name="data", startrow=4, startcol=2, index=False)
    assert_is_the_table(read(tmp_path / "a.xlsx"))


def test_workbook_with_two_tables(tmp_path):
    pytest.importorskip("openpyxl")
    path = tmp_path / "a.xlsx"
    with pd.ExcelWriter(path) as book:
        FRAME.assign(reward="x").to_excel(book, sheet_name="pilot", index=False)
        FRAME.to_excel(book, sheet_name="main", index=False)
    with pytest.raises(QuestionError, match=r"'pilot', 'main'.*--sheet"):
        read(path)
    with pytest.raises(DataError, match="no sheet 'other'"):
        read(path, sheet="other")
    with pytest.raises(DataError, match="sheet 'pilot', row 2"):
        read(path, sheet="pilot")
    assert_is_the_table(read(path, sheet="MAIN"))


def test_arrays():
    choice, reward = np.array([[0, 1, np.nan], [1, 1, 0]]), np.array([[1, 0, 5], [0, 1, 2]])
    for data in (
        read(choice=choice, reward=reward),
        read((choice, reward)),
        read({"choice": choice.tolist(), "reward": reward}),
        read(choice=np.ma.masked_invalid(choice), reward=reward),
    ):
        assert data.subjects.tolist() == [1, 2]
        assert data.choice.tolist() == [0, 1, -1, 1, 1, 0]
        assert data.reward.tolist() == [1, 0, 0, 0, 1, 2]


def test_arrays_of_unequal_lengths_and_of_one_subject():
    assert read(([["a", "b", None], ["b"]], [[1, 0, None], [1]])).offsets.tolist() == [0, 3, 4]
    assert read(([1, 2, 1], [0, 1, 1])).offsets.tolist() == [0, 3]


def test_a_file_per_subject(write, tmp_path):
    paths = [
        write("choice,reward / 1,1 / 2,0", "a.csv"),
        write('choice,reward / 2,"3" /  / 1,4 / 1,5', "b.csv"),
        write("Reward;CHOICE / 0,5;2", "c.CSV"),
    ]
    write("Notes", "README.txt")
    write("participant_id\tage / a\t3", "participants.tsv")
    for source in (tmp_path, paths, str(tmp_path / "?.*"), tmp_path.glob("?.*")):
        data = read(source)
        assert data.subjects.tolist() == data.covariates["file"].tolist() == ["a", "b", "c"]
        assert data.offsets.tolist() == [0, 2, 5, 6]
        assert data.reward.tolist() == [1, 0, 3, 4, 5, 0.5]


def test_files_of_one_name_stay_apart(write):
    paths = [write("choice,reward / 1,1 / 2,0", f"{folder}/log.csv") for folder in ("ann", "bob")]
    assert read(paths).subjects.tolist() == ["ann/log", "bob/log"]


def test_a_bids_folder_with_two_runs_a_person(write, tmp_path):
    for person in ("01", "02"):
        for run in (1, 2):
            write("choice\treward / 1\t1 / n/a\tn/a / 2\t0", f"sub-{person}/func/sub-{person}_run-{run}_events.tsv")
    with pytest.raises(QuestionError, match="--subject sub"):
        read(tmp_path)
    with pytest.raises(QuestionError, match="--reset file"):
        read(tmp_path, subject="sub")
    data = read(tmp_path, subject="sub", reset="file")
    assert data.subjects.tolist() == ["sub-01", "sub-02"]
    assert np.flatnonzero(data.reset).tolist() == [3, 9]
    assert read(tmp_path, subject="file").n_subjects == 4


def test_psychopy(write):
    path = write(
        "trials.thisN,key.keys,points,participant,session,date, / ,,,007,001,2024-01-02, / 0,f,1,007,001,2024-01-02, / "
        "1,None,,007,001,2024-01-02, / 2,j,0,007,001,2024-01-02, / ,,,007,001,2024-01-02,",
        encoding="utf-8-sig",
    )
    data = read(path, choice="key.keys", reward="points", keep="trials.thisN!=")
    assert (data.subjects.tolist(), data.arms, data.choice.tolist()) == (["007"], ("f", "j"), [0, -1, 1])


@pytest.mark.parametrize("suffix", ["csv", "json"])
def test_jspsych(write, suffix):
    rows = [{"task": "survey", "stimulus": '<p class="a">Hello,\nyou</p>', "response": {"Q0": "fine"}}]
    for key, points in [("f", 1), (None, None), ("j", 0)]:
        rows += [{"task": "fixation", "stimulus": "+"}]
        rows += [{"task": "choice", "stimulus": "<img>", "response": key, "reward": points}]
    text = json.dumps(rows) if suffix == "json" else pd.DataFrame(rows).to_csv(index=False, na_rep="null")
    data = read(write(text, f"p1.{suffix}"), keep=["task=choice"])
    assert (data.choice.tolist(), data.reward.tolist(), len(data.table)) == ([0, -1, 1], [1, 0, 0], 3)


@pytest.mark.parametrize("shuffled", [False, True])
def test_a_file_longer_than_the_blocks_that_it_is_read_in(tmp_path, shuffled):
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({"id": np.arange(300_000) // 100, "trial": np.arange(300_000) % 100})
    frame = frame.assign(choice=rng.integers(3, size=len(frame)), reward=rng.integers(9, size=len(frame)))
    frame = frame.astype({"choice": object})
    frame.loc[len(frame) - 1, "choice"] = "late"
    written = frame.sample(frac=1, random_state=0) if shuffled else frame
    written.to_csv(tmp_path / "long.csv", index=False)
    data = read(tmp_path / "long.csv", missing="late")
    assert data.subjects.tolist() == written["id"].unique().tolist()
    assert data.select(np.argsort(data.subjects)).choice.tolist() == [*frame["choice"][:-1], -1]


@pytest.mark.parametrize("top", ["", "\ufeff", "Title\n\n", 'A "title\n', "Étude\n"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n", "\r"])
def test_a_file_large_enough_to_be_parsed_from_disk(write, top, line_end):
    text = top + "id,choice,reward,note\n" + f"007,1,1,{'x' * 200}\n\n7,2,0,\n" * 25_000
    data = read(write(text.replace("\n", line_end).encode()))
    assert (data.subjects.tolist(), data.offsets.tolist()) == (["007", "7"], [0, 25_000, 50_000])
    with pytest.raises(DataError, match=f"line {75_002 + top.count(chr(10))}: 5 cells"):
        read(write((text + "7,1,0,5,x\n").replace("\n", line_end).encode()))


@pytest.mark.parametrize("last", [8, "007", "+7", "7.0", "NA", "x7"])
@pytest.mark.parametrize("separator", [",", ";"])
def test_a_late_id_in_a_large_file_keeps_its_spelling(write, last, separator):
    text = "choice,id,reward,note\n" + f"1,7,1,{'x' * 200}\n2,7,0,\n" * 12_000 + f"1,{last},1,\n"
    assert read(write(text.replace(",", separator).encode())).subjects.tolist() == [type(last)(7), last]


def test_a_row_of_na_is_a_missed_trial_but_an_empty_row_is_nothing(write):
    assert read(write("choice,reward / 1,1 / NA,NA / , /  / 2,0")).choice.tolist() == [0, -1, 1]
    assert read(([1, np.nan, 2], [1, np.nan, 0])).choice.tolist() == [0, -1, 1]
    assert read(write("id,choice,reward / 1,1,1 / ,NA,NA / 1,2,0")).choice.tolist() == [0, 1]

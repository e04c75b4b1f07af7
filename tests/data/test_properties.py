"""A valid table reads back the same in any form, and a damaged one gives our own error."""

import csv
import gzip
import io
from importlib.util import find_spec

import numpy as np
import pandas as pd
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from bandit_jax.data import read
from bandit_jax.errors import DataError

seeded = settings(
    derandomize=True, database=None, deadline=None, max_examples=150, suppress_health_check=list(HealthCheck)
)
IDS = ["1", "2", "007", "NA", "Zoë", "a b", "=1+1", "<i>", 'x"y', "a,b;c", "1e3", "True"]
ARMS = [("0", "1"), ("1", "2", "3"), ("f", "j"), ("left", "right")]
HEADER = ["subject", "block", "trial", "choice", "reward"]
TEXT_FORMS = st.fixed_dictionaries(
    {
        "separator": st.sampled_from(",;\t "),
        "decimal_comma": st.booleans(),
        "encoding": st.sampled_from(["utf-8", "utf-8-sig", "utf-16", "cp1252"]),
        "line_end": st.sampled_from(["\n", "\r\n", "\r"]),
        "quoting": st.sampled_from([csv.QUOTE_MINIMAL, csv.QUOTE_ALL]),
        "title": st.sampled_from([[], [["Reward study"], []], [["subject", "all"]]]),
        "case": st.sampled_from([str.lower, str.upper, str.title]),
        "zipped": st.booleans(),
    }
)


@st.composite
def studies(draw):
    """The arms, the rows in the order played, and the same rows shuffled."""
    arms, rows = draw(st.sampled_from(ARMS)), []
    for subject in draw(st.lists(st.sampled_from(IDS), min_size=1, max_size=3, unique=True)):
        for block in range(9, 9 + draw(st.integers(1, 2))):
            for trial in range(draw(st.integers(1, 4))):
                choice = draw(st.sampled_from([*arms, "NA"] if rows else arms))
                rows.append([subject, block, trial, choice, draw(st.integers(-4000, 4000)) / 4])
    return arms, rows, draw(st.permutations(rows))


def as_text(rows, separator, decimal_comma, encoding, line_end, quoting, title, case, zipped):
    stream = io.StringIO()
    body = [[*row[:4], str(row[4]).replace(".", "," if decimal_comma else ".")] for row in rows]
    writer = csv.writer(stream, delimiter=separator, lineterminator=line_end, quoting=quoting)
    writer.writerows([*title, map(case, HEADER), *body])
    raw = stream.getvalue().encode(encoding)
    return gzip.compress(raw, mtime=0) if zipped else raw


def as_binary(rows, kind):
    if not find_spec({"excel": "openpyxl", "parquet": "pyarrow"}[kind]):
        pytest.skip("needs the formats extra")
    stream = io.BytesIO()
    getattr(pd.DataFrame(rows, columns=HEADER), f"to_{kind}")(stream, index=False)
    return stream.getvalue()


def assert_reads_back(source, arms, rows, shuffled):
    data = read(source, arms=arms, reset="block")
    ids = list(dict.fromkeys(row[0] for row in shuffled))
    played = sorted(rows, key=lambda row: ids.index(row[0]))
    assert list(map(str, data.column("subject"))) == [row[0] for row in played]
    assert data.choice.tolist() == [-1 if row[3] == "NA" else arms.index(row[3]) for row in played]
    assert data.reward.tolist() == [0 if row[3] == "NA" else row[4] for row in played]
    resets = [at for at, row in enumerate(played) if row[1:3] == [10, 0]]
    assert resets == ([] if data.reset is None else np.flatnonzero(data.reset).tolist())


@seeded
@given(study=studies(), form=TEXT_FORMS, split=st.integers(0, 5))
def test_text_reads_back(write, study, form, split):
    pieces = [piece for piece in (study[2][:split], study[2][split:]) if piece]
    assert_reads_back([write(as_text(piece, **form), f"{n}.csv") for n, piece in enumerate(pieces)], *study)


@pytest.mark.parametrize("kind", ["frame", "excel", "parquet"])
@settings(seeded, max_examples=25)
@given(study=studies())
def test_other_forms_read_back(write, kind, study):
    if kind == "excel":  # which would take an ID such as =1+1 for a formula
        for row in study[1]:
            row[0] = row[0].lstrip("=")
    source = pd.DataFrame(study[2], columns=HEADER) if kind == "frame" else write(as_binary(study[2], kind))
    assert_reads_back(source, *study)


DAMAGE = st.lists(
    st.tuples(
        st.floats(0, 1),
        st.integers(0, 12),
        st.binary(max_size=3) | st.sampled_from([b'"', b"\n", b",", b";", b" ", b"inf", b"9" * 30, b"1e999", b"-"]),
    ),
    min_size=1,
    max_size=4,
)


def assert_read_or_refused(write, raw, damage):
    for place, length, insert in damage:
        at = int(place * len(raw))
        raw = raw[:at] + insert + raw[at + length :]
    try:
        data = read(write(raw), reset="block")
    except DataError as error:
        assert "trials.csv" in str(error)
        assert str(error).isprintable()
    else:
        assert np.isfinite(data.reward).all()
        assert len(data.to_frame()) == data.offsets[-1] == len(data.table)
        assert len(data.quality()) == len(data.covariates) == data.n_subjects


@settings(seeded, max_examples=500)
@given(study=studies(), form=TEXT_FORMS, damage=DAMAGE)
def test_damaged_text(write, study, form, damage):
    assert_read_or_refused(write, as_text(study[1], **form), damage)


@pytest.mark.parametrize("kind", ["excel", "parquet"])
@settings(seeded, max_examples=40)
@given(study=studies(), damage=DAMAGE)
def test_damaged_binary_files(write, kind, study, damage):
    assert_read_or_refused(write, as_binary(study[1], kind), damage)

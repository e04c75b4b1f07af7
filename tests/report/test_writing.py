"""A report harms no other file."""

import errno
import os

import pytest

import bandit_jax as bj
from bandit_jax.report import page
from bandit_jax.report.blocks import Page


@pytest.fixture(autouse=True)
def bare_page(monkeypatch):
    monkeypatch.setattr(page, "_page", lambda result, options: Page(f"By {result.method} ≥", [], {}))


def test_a_folder_means_report_html_in_it(fit, tmp_path):
    assert fit.report(tmp_path) == tmp_path / "report.html"
    assert fit.report(f"{tmp_path / 'new'}{os.sep}") == tmp_path / "new" / "report.html"
    assert "<h1>By eml ≥</h1>" in (tmp_path / "report.html").read_text(encoding="utf-8")


def test_an_earlier_report_takes_overwrite(fit, mle, tmp_path):
    path = fit.report(tmp_path / "a.html")
    with pytest.raises(bj.BanditError, match="overwrite=True"):
        mle.report(path)
    assert b"By eml" in path.read_bytes()
    assert b"By mle" in mle.report(path, overwrite=True).read_bytes()


def test_another_file_is_never_replaced(fit, tmp_path):
    (path := tmp_path / "report.html").write_text("<html>my thesis</html>")
    with pytest.raises(bj.BanditError, match="not a report of ours"):
        fit.report(path, overwrite=True)
    assert path.read_text() == "<html>my thesis</html>"


def test_a_full_disk_leaves_the_earlier_report(fit, mle, tmp_path, monkeypatch):
    def full(_):
        raise OSError(errno.ENOSPC, "No space left on device")

    path = fit.report(tmp_path)
    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(bj.BanditError, match="No space left"):
        mle.report(path, overwrite=True)
    assert list(tmp_path.iterdir()) == [path] and b"By eml" in path.read_bytes()

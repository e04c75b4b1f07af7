"""A report as headless Chromium reads and draws it."""

import os
import re
import shutil
import subprocess
from html.parser import HTMLParser

import numpy as np
import pytest
from PIL import Image, ImageColor
from plot.examples import AWKWARD, repeated

from bandit_jax.plot.style import BLUE

FLAGS = [
    "--headless", "--disable-gpu", "--disable-quic", "--no-first-run", "--disable-background-networking",
    "--disable-component-update", "--disable-sync", "--enable-logging=stderr", "--window-size=1100,2000",
]  # fmt: skip


class Document(HTMLParser):
    """The tags, addresses and texts of a page."""

    def __init__(self, source):
        super().__init__()
        self.tags, self.addresses, self.texts = [], [], []
        self.feed(source)

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self.addresses += [value for name, value in attrs if name in ("src", "href")]

    def handle_data(self, data):
        self.texts.append(data)


@pytest.fixture(scope="module")
def chromium():
    found = next(filter(None, map(shutil.which, ["chromium", "chromium-browser", "google-chrome"])), None)
    if found is None and os.environ.get("CI"):
        pytest.fail("Chromium is not on PATH, and CI may not skip the report's browser test")
    return found or pytest.skip("needs Chromium on PATH")


def visit(chromium, path):
    """The page as Chromium parsed it, its console's messages and its pixels."""
    (profile := path.with_name("profile")).mkdir()
    shot, is_root = path.with_suffix(".png"), hasattr(os, "geteuid") and os.geteuid() == 0
    flags = [*FLAGS, *["--no-sandbox"] * is_root, f"--user-data-dir={profile}", f"--screenshot={shot}", "--dump-dom"]
    done = subprocess.run([chromium, *flags, path.as_uri()], capture_output=True, encoding="utf-8", timeout=120)
    assert done.returncode == 0, done.stderr
    with Image.open(shot) as image:
        return Document(done.stdout), re.findall(".*CONSOLE.*", done.stderr), np.array(image.convert("RGB"), int)


@pytest.mark.parametrize("n_subjects", [5, 5000])
def test_the_page_stands_alone_and_runs_nothing(chromium, awkward, n_subjects, tmp_path):
    path = repeated(awkward, n_subjects).report(tmp_path)
    assert path.stat().st_size < 1_000_000
    assert "default-src 'none'" in path.read_text(encoding="utf-8")
    document, console, pixels = visit(chromium, path)
    assert console == []
    assert "script" not in document.tags and document.tags.count("img") == 6
    assert all(address.startswith(("#", "data:image/png")) for address in document.addresses)
    assert set(AWKWARD) <= set(document.texts)
    assert any("first 200 of 5,000 rows" in text for text in document.texts) == (n_subjects == 5000)
    below_the_links = pixels[400:]
    assert (np.abs(below_the_links - ImageColor.getrgb(BLUE)).max(axis=2) < 10).sum() > 200, "no figure was drawn"

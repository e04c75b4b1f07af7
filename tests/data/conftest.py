import pytest


@pytest.fixture
def write(tmp_path):
    """Writes a file, in which ` / ` parts the lines, and returns its path."""

    def write(text, name="trials.csv", encoding="utf-8"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else (text.replace(" / ", "\n") + "\n").encode(encoding))
        return path

    return write

import pytest


@pytest.fixture(autouse=True)
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ABSTAIN_GGUF_CACHE", str(tmp_path / "cache"))


@pytest.fixture
def write(tmp_path):
    """Write text or bytes to a file of that name, and return its path."""

    def to_file(name, content):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return to_file

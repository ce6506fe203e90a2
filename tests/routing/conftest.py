import pytest


@pytest.fixture(autouse=True)
def own_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ABSTAIN_GGUF_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)

import threading
from types import SimpleNamespace

import pytest
from huggingface_hub import constants, file_download
from huggingface_hub.utils import _http

from abstain_gguf.models import download, lock
from tests.models.hub import CONTENT, REVISION, SHA256, Hub


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setenv("ABSTAIN_GGUF_CACHE", str(tmp_path / "내 cache"))
    return tmp_path / "내 cache"


@pytest.fixture
def hub(cache, tmp_path, monkeypatch):
    """The loopback server, with every download pointed at it and a lock file of what it serves."""
    server = Hub()
    threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(download, "GITHUB", server.url)
    template = constants.HUGGINGFACE_CO_URL_TEMPLATE.replace(constants.ENDPOINT, server.url)
    monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
    monkeypatch.setattr(constants, "ENDPOINT", server.url)
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", False)
    monkeypatch.setattr(constants, "HF_HUB_DISABLE_TELEMETRY", True)
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "shared-hub-cache"))
    monkeypatch.setenv("HF_TOKEN", "made-up")
    for module in (file_download, _http):  # no waiting between retries
        monkeypatch.setattr(module, "time", SimpleNamespace(**{**vars(module.time), "sleep": lambda _: None}))
    entry = f"""
        repo = "acme/tiny"
        revision = "{REVISION}"
        licence = "MIT"
        default = true
        files = [{{ path = "tiny.gguf", size = {len(CONTENT)}, sha256 = "{SHA256}" }}]
    """
    (tmp_path / "models.lock").write_text(f"[models.tiny]{entry}\n[suites.bench]{entry}")
    monkeypatch.setattr(lock, "bundled", lambda name: tmp_path / name)
    lock.entries.cache_clear()
    yield server
    lock.entries.cache_clear()
    server.closing.set()
    server.shutdown()
    server.server_close()

"""`ollama:NAME`, on a store that the test lays out."""

import hashlib
import json

import pytest

from abstain_gguf.core import InputError
from abstain_gguf.models.resolve import resolve_model


@pytest.fixture
def store(tmp_path, monkeypatch, tiny_model):
    monkeypatch.setenv("OLLAMA_MODELS", str(root := tmp_path / "store"))
    monkeypatch.setenv("ABSTAIN_GGUF_CACHE", str(tmp_path / "cache"))

    def write(path, data):
        (root / path).parent.mkdir(parents=True, exist_ok=True)
        (root / path).write_bytes(data)

    def blob(data):
        write(f"blobs/sha256-{hashlib.sha256(data).hexdigest()}", data)
        return {"digest": f"sha256:{hashlib.sha256(data).hexdigest()}"}

    parts = {"template": b"{{ .Prompt }}", "model": tiny_model.read_bytes()}
    layers = [
        blob(data) | {"mediaType": f"application/vnd.ollama.image.{kind}"} for kind, data in parts.items()
    ]
    plain = json.dumps({"layers": layers}).encode()
    write("manifests/registry.ollama.ai/library/tiny/latest", plain)
    write("manifests/hf.co/Someone/Tiny-GGUF/Q8_0", plain)
    listed = [blob(b"{}") | {"format": "safetensors"}, blob(plain) | {"format": "gguf"}]
    write("manifests-v2/ollama.com/library/tiny/1b", json.dumps({"manifests": listed}).encode())
    write("manifests/registry.ollama.ai/library/cloud/latest", b"{}")
    write("manifests/registry.ollama.ai/library/odd/latest", b'{"layers": [{"digest": "../../x"}]}')
    return root


@pytest.mark.parametrize("name", ["tiny", "tiny:1b", "hf.co/someone/tiny-gguf:q8_0"])
def test_a_model_is_found(store, tiny_model, name):
    found = resolve_model(f"ollama:{name}")
    assert (found.name, found.sha256) == (name, resolve_model(tiny_model).sha256)


def test_a_run_writes_nothing_there(store, cli, tmp_path):
    before = {path: path.stat().st_mtime_ns for path in store.rglob("*")}
    options = "--pairs=1", "--max-tokens=2", "--lang=en", "--threads=1", "--out", tmp_path / "runs"
    assert "tiny:1b/en" in cli("run", "--model=ollama:tiny:1b", *options).stdout
    assert {path: path.stat().st_mtime_ns for path in store.rglob("*")} == before


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("tiny:2b", "tiny:1b, tiny:latest"),
        ("../x", "not the name"),
        ("cloud", "not one GGUF"),
        ("odd", "manifest"),
    ],
)
def test_one_that_is_not_there_is_named(store, name, message):
    with pytest.raises(InputError, match=message):
        resolve_model(f"ollama:{name}")

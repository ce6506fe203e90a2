import hashlib
import os
import re
import subprocess
import sys

import pytest

from abstain_gguf.core import InputError
from abstain_gguf.models import cache as cache_module
from abstain_gguf.models.cache import remembered_hash
from abstain_gguf.models.lock import chosen_entries, entries, find_entry
from abstain_gguf.models.resolve import default_models, resolve_model


def test_everything_is_pinned():
    for entry in entries().values():
        assert re.fullmatch("[0-9a-f]{40}", entry.revision)
        assert all(pin.size > 0 and re.fullmatch("[0-9a-f]{64}", pin.sha256) for pin in entry.files)


def test_default_models_come_smallest_first(cache):
    assert default_models() == ((), ("smollm2-135m", "qwen3-0.6b", "qwen3-1.7b", "qwen3-4b"))


@pytest.mark.parametrize(
    ("names", "quants", "chosen"),
    [
        (
            [],
            [],
            [
                "smollm2-135m",
                "qwen3-0.6b",
                "qwen3-1.7b",
                "qwen3-4b",
                "minilm",
                "minilm-multilingual",
                "metatool",
            ],
        ),
        ([], ["q4_0"], ["smollm2-135m-q4_0"]),
        (["smollm2-135m", "bfcl"], ["bf16", "q8_0"], ["smollm2-135m", "smollm2-135m-bf16", "bfcl"]),
        (["smollm2-135m-q8_0", "SmolLM2-135M"], [], ["smollm2-135m"]),
    ],
)
def test_what_fetch_chooses(names, quants, chosen):
    assert [entry.name for entry in chosen_entries(names, quants)] == chosen


def test_one_model_never_stands_in_for_another(cache, cli):
    assert find_entry("qwen3-4b-q4_0") is None
    assert cli("fetch", "qwen3-4b", "--quant", "q4_0").exit_code == 2
    assert cli("fetch", "qwen3").exit_code == 2
    assert not cache.exists()


@pytest.mark.parametrize("spec", ["qwen3", "gone.gguf", "metatool", ".", "a/b:../../x.gguf", "a/b:README.md"])
def test_a_bad_model_name_is_refused(hub, spec):
    with pytest.raises(InputError, match=r"\.gguf file"):
        resolve_model(spec)
    assert hub.requests == []


def test_a_file_is_named_by_its_stem(cache, tmp_path):
    path = tmp_path / "내 모델 v1.5.gguf"
    path.write_bytes(b"weights")
    model = resolve_model(str(path))
    assert (model.name, model.sha256) == ("내 모델 v1.5", hashlib.sha256(b"weights").hexdigest())


def test_every_part_of_a_split_model_counts(cache, tmp_path):
    first, second = (tmp_path / f"big-0000{part}-of-00002.gguf" for part in (1, 2))
    first.write_bytes(b"one")
    with pytest.raises(InputError, match=r"00002-of-00002\.gguf is missing"):
        resolve_model(first)
    second.write_bytes(b"two")
    before = resolve_model(first)
    second.write_bytes(b"2")
    assert (before.name, before.path) == ("big", first)
    assert resolve_model(first).sha256 != before.sha256


def test_a_hash_is_remembered_until_the_bytes_change(cache, tmp_path, monkeypatch):
    path = tmp_path / "large.gguf"
    path.write_bytes(b"a" * 2**24)
    digest, status = remembered_hash(path), path.stat()
    with monkeypatch.context() as patched:
        patched.delattr(cache_module, "hash_file")
        assert remembered_hash(path) == digest
    path.write_bytes(b"b" * 2**24)
    os.utime(path, ns=(status.st_atime_ns, status.st_mtime_ns))
    assert remembered_hash(path) == hashlib.sha256(b"b" * 2**24).hexdigest()


def test_a_warm_start_imports_nothing_heavy(smollm2):
    code = (
        "import sys, abstain_gguf.datasets.load; from abstain_gguf.models.resolve import resolve_model;"
        "resolve_model('smollm2-135m'); print({'huggingface_hub', 'numpy', 'pandas'} & sys.modules.keys())"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"

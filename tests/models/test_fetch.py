import errno
import itertools
import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest
from huggingface_hub import constants

from abstain_gguf.core import AbstainError
from abstain_gguf.models import download
from abstain_gguf.models.resolve import default_models, resolve_model
from tests.models.hub import CONTENT, REVISION, SHA256

both_hosts = pytest.mark.parametrize("name", ["tiny", "bench"])


def files_in(folder):
    return [path for path in folder.rglob("*") if path.is_file()]


def test_fetch_gets_the_defaults_and_then_needs_no_network(hub, cli):
    assert default_models() == ((), ("tiny",))
    first = cli("fetch")
    assert first.exit_code == 0
    assert [Path(line).read_bytes() for line in first.stdout.splitlines()] == [CONTENT, CONTENT]
    hub.requests.clear()
    assert cli("fetch").stdout == first.stdout
    assert resolve_model("TINY").sha256 == SHA256
    assert default_models() == (("tiny",), ())
    assert hub.requests == []


@both_hosts
@pytest.mark.parametrize("fault", ["cut", "stall", "redirect"])
def test_a_passing_fault_is_survived(hub, cli, monkeypatch, name, fault):
    monkeypatch.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.3 if fault == "stall" else 10)
    hub.faults = iter([fault])
    assert Path(cli("fetch", name).stdout.strip()).read_bytes() == CONTENT


@both_hosts
@pytest.mark.parametrize(
    ("fault", "said"),
    [
        ("cut", "Check the network"),
        ("stall", "timed out"),
        ("redirect", "redirects"),
        ("wrong", "thrown away"),
        ("portal", "proxy"),
    ],
)
def test_a_lasting_fault_is_explained_and_leaves_no_file(hub, cli, cache, monkeypatch, name, fault, said):
    with monkeypatch.context() as impatient:
        impatient.setattr(constants, "HF_HUB_DOWNLOAD_TIMEOUT", 0.05 if fault == "stall" else 10)
        hub.faults = itertools.repeat(fault)
        result = cli("fetch", name)
    assert (result.exit_code, result.stdout) == (1, "")
    assert said in result.stderr
    assert files_in(cache) == []
    hub.faults = iter(())
    assert cli("fetch", name).exit_code == 0


@both_hosts
@pytest.mark.parametrize(("status", "said"), [(403, "refused"), (404, "has no"), (500, "Try again later")])
def test_a_refusal_is_told_from_a_dead_network(hub, cli, name, status, said):
    hub.status = status
    message = cli("fetch", name).stderr
    assert said in message
    assert f"HTTP {status}" in message
    assert f"abstain-gguf fetch {name} --from DIR" in message
    assert "Check the network" not in message


@both_hosts
def test_a_dead_network_is_named(hub, cli, name):
    hub.shutdown()
    hub.server_close()
    assert "Check the network" in cli("fetch", name).stderr


@both_hosts
def test_offline_mode_is_respected(hub, cli, monkeypatch, name):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    assert "HF_HUB_OFFLINE is set" in cli("fetch", name).stderr
    assert hub.requests == []


def test_one_failure_does_not_stop_the_rest(hub, cli):
    hub.faults = iter(["wrong"])
    result = cli("fetch")
    assert (result.exit_code, len(result.stdout.splitlines())) == (1, 1)
    assert "FAILED" in result.stderr
    assert "ready" in result.stderr


def test_github_is_sent_no_token(hub, cli):
    cli("fetch", "bench")
    assert [(request.path, request.headers["Authorization"]) for request in hub.requests] == [
        (f"/acme/tiny/{REVISION}/tiny.gguf", None)
    ]


def test_from_finds_files_by_hash_under_any_name(hub, cli, tmp_path):
    stick = tmp_path / "stick"
    (stick / "deep").mkdir(parents=True)
    (stick / "tiny.gguf").write_bytes(CONTENT[::-1])
    assert SHA256 in cli("fetch", "--from", stick).stderr
    (stick / "deep" / "renamed.bin").write_bytes(CONTENT)
    assert cli("fetch", "--from", stick).exit_code == 0
    assert resolve_model("tiny").path.read_bytes() == CONTENT
    assert hub.requests == []


def test_a_copy_in_the_hubs_own_cache_is_used(hub):
    copy = Path(constants.HF_HUB_CACHE, "models--acme--tiny", "snapshots", REVISION, "tiny.gguf")
    copy.parent.mkdir(parents=True)
    copy.write_bytes(CONTENT)
    assert resolve_model("tiny").sha256 == SHA256
    assert hub.requests == []


def test_a_damaged_file_is_fetched_again(hub):
    resolve_model("tiny").path.write_bytes(CONTENT[::-1])
    assert resolve_model("tiny").path.read_bytes() == CONTENT


def test_each_quantisation_is_converted_once_from_one_download(hub, cli, tmp_path, monkeypatch):
    made = []

    def scripted(source, target, name, quant):
        made.append(quant)
        target.write_text(quant)

    monkeypatch.setattr("abstain_gguf.models.fetch.convert", scripted)
    lock = tmp_path / "models.lock"
    text = lock.read_text().replace("tiny.gguf", "model.safetensors")
    lock.write_text(text.replace("default = true", "convert = true", 1))
    assert cli("fetch", "tiny", "--quant", "Q4_0", "--quant", "bf16").exit_code == 0
    hub.requests.clear()
    resolve_model("tiny-q4_0").path.write_text("damaged")
    names = ("tiny-bf16", "tiny-q4_0", "tiny")
    assert [resolve_model(name).path.read_text() for name in names] == ["bf16", "q4_0", "q8_0"]
    assert (made, hub.requests) == (["bf16", "q4_0", "q4_0", "q8_0"], [])


def test_a_disk_that_is_too_small_is_refused_before_the_download(hub, cli, cache, monkeypatch):
    usage = shutil.disk_usage(".")._replace(free=10)
    monkeypatch.setattr(shutil, "disk_usage", lambda _: usage)
    result = cli("fetch")
    assert (result.exit_code, hub.requests, files_in(cache)) == (1, [], [])
    assert "Make room" in result.stderr


def test_a_disk_that_fills_up_is_not_blamed_on_the_network(hub, cli, cache, monkeypatch):
    def fill(url, file, **_):
        file.write(CONTENT[:100])
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(download, "http_get", fill)
    assert "No space left on device. Make room" in cli("fetch", "bench").stderr
    assert files_in(cache) == []


def test_any_hub_file_is_fetched_once_and_checked_against_the_hubs_hash(hub, cache):
    hub.faults = iter(["wrong"])
    with pytest.raises(AbstainError, match="thrown away"):
        resolve_model("acme/other:q4/Other-Q4.gguf")
    assert files_in(cache) == []
    model = resolve_model("acme/other:q4/Other-Q4.gguf")
    hub.requests.clear()
    assert (model.name, model.sha256) == ("Other-Q4", SHA256)
    assert resolve_model("acme/other:q4/Other-Q4.gguf") == model
    assert hub.requests == []


def test_list_shows_what_is_there_and_what_takes_space(hub, cli, cache, tmp_path):
    cli("fetch", "tiny")
    (cache / "models" / ".left-behind.partial").write_bytes(b"x" * 5000)
    lines = [line.split() for line in cli("list", tmp_path).stdout.splitlines()]
    assert ["tiny", "yes", "MIT", "16.4", "kB"] in lines
    assert ["bench", "no", "MIT", "16.4", "kB"] in lines
    assert ["models/acme--tiny", "16.4", "kB"] in lines
    assert ["**/.*.partial", "5.0", "kB"] in lines
    assert ["llama-cpp-python:", "0.3.38"] in lines


@pytest.mark.parametrize("spec", ["tiny", "acme/tiny:tiny.gguf"])
def test_an_ordinary_user_can_fetch_from_xet_storage(hub, tmp_path, spec):
    hub.store_in_xet(tmp_path / "xet")
    script = (
        "import sys; from pathlib import Path; from abstain_gguf.models import lock, resolve\n"
        "lock.bundled = lambda name: Path(sys.argv[1], name)\n"
        "print(resolve.resolve_model(sys.argv[2]).sha256)"
    )
    # Without this capability, root is held to a file's permissions like anyone else.
    plain = ["setpriv", "--bounding-set=-dac_override", "--inh-caps=-all"] if os.geteuid() == 0 else []
    env = {key: value for key, value in os.environ.items() if not key.startswith("HF_")}
    env |= {"HF_ENDPOINT": hub.url, "HF_HOME": str(tmp_path / "hf"), "HF_HUB_DISABLE_TELEMETRY": "1"}
    printed = subprocess.check_output([*plain, sys.executable, "-c", script, tmp_path, spec], env=env)
    assert printed.decode().strip() == SHA256
    assert [request.path for request in hub.requests if request.command == "GET"] == ["/xet-read-token"]

"""Fixtures that every test folder shares."""

from functools import partial

import pytest
from click.testing import CliRunner
from hypothesis import settings

from abstain_gguf.cli.main import cli as group
from tests import public
lazy from abstain_gguf.engine.llama.context import Context
lazy from abstain_gguf.models.lock import find_entry
lazy from abstain_gguf.models.resolve import resolve_model
lazy from tests.random_models import write_model

settings.register_profile("seeded", derandomize=True, max_examples=60, deadline=None, database=None)
settings.register_profile("fuzz", max_examples=3000, deadline=None, database=None)
settings.load_profile("seeded")


@pytest.fixture
def cli():
    """Run a command in this process: `cli("report", path)`."""

    def invoke(*args, **options):
        return CliRunner().invoke(group, [str(arg) for arg in args], catch_exceptions=False, **options)

    return invoke


@pytest.fixture
def decoded(monkeypatch):
    """A list that gets each feed that llama.cpp decodes, with its cache."""

    seen, decode = [], Context.decode

    def spy(context, feeds):
        seen.extend((context, feed) for feed in feeds)
        return decode(context, feeds)

    monkeypatch.setattr(Context, "decode", spy)
    return seen


@pytest.fixture
def public_suites(tmp_path, monkeypatch):
    """Stand-ins take the place of the downloads."""
    for reader in ("source", "suites.intents", "suites.metatool"):
        monkeypatch.setattr(
            f"abstain_gguf.datasets.{reader}.suite_file", partial(public.suite_file, tmp_path)
        )


@pytest.fixture(scope="session")
def smollm2():
    """The real test model, fetched once into the user's cache."""

    return resolve_model("smollm2-135m")


@pytest.fixture(scope="session")
def tiny_model(tmp_path_factory):
    """Random weights in Qwen3's architecture, with a token for each byte."""

    return write_model(tmp_path_factory.mktemp("models") / "tiny.gguf")


@pytest.fixture(scope="session")
def minilm():
    return resolve_model("minilm", "embedder")


@pytest.fixture
def any_policy(monkeypatch):
    """`calibrate` writes what it finds, though a model of random weights is not worth shipping."""
    monkeypatch.setattr("abstain_gguf.routing.verdict.fault_of", lambda _: None)


@pytest.fixture
def with_models(tmp_path, monkeypatch, minilm, smollm2):
    """An empty folder and cache, but for the test models. Threads spin, which is slow on a busy machine."""
    shared = [(name, find_entry(name).home) for name in ("minilm", "smollm2-135m")]
    monkeypatch.setenv("ABSTAIN_GGUF_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr("abstain_gguf.engine.machine.usable_cores", lambda: 1)
    monkeypatch.chdir(tmp_path)
    for name, home in shared:
        find_entry(name).home.parent.mkdir(parents=True)
        find_entry(name).home.symlink_to(home)

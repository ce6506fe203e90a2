import pytest

from tests.serving.running import serving


@pytest.fixture(scope="session")
def server(smollm2, minilm):
    with serving(
        "--model=smollm2-135m", "--lang=en", "--threads=1", "--max-tokens=24", "--context=2048"
    ) as it:
        yield it


@pytest.fixture
def chat(server):
    """Post to OpenAI's route."""
    return lambda messages, **more: server.http.post(
        "/v1/chat/completions", json={"messages": messages, **more}
    )


@pytest.fixture(autouse=True)
def no_proxy(monkeypatch):
    monkeypatch.setenv("NO_PROXY", "127.0.0.1")

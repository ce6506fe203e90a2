"""The server as a process: who may reach it, its queue, its log, and its end."""

import csv
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from tests.serving.running import TOOLS, figure, serving, user

EXAMPLES = Path(__file__).parents[2] / "examples"
ENDLESS = {"messages": user("Go."), "stream": True, "max_tokens": 1500, "logit_bias": {"81": 100}}


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "localhost:1"}, 200),
        ({"Host": "[::1]:1"}, 200),
        ({"Host": "localhost.example.com"}, 403),
        ({"Host": "127.0.0.1.example.com"}, 403),
        ({"Origin": "https://example.com"}, 403),
        ({"Origin": "null"}, 403),
    ],
)
def test_a_web_page_cannot_reach_it(server, headers, status):
    assert server.http.get("/api/tags", headers=headers).status_code == status


@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--model=x", "--host=0.0.0.0"], "needs --api-key"),
        ([], "Give --model"),
        (["policy.json", "--lang=ko"], "its own language"),
        (["--model=x", "--log=x.txt"], ".csv or .jsonl"),
        (["--model=x", "--log", EXAMPLES / "cases.csv"], "is not a log"),
    ],
)
def test_what_stops_it_from_starting(cli, options, message):
    result = cli("serve", *options)
    assert (result.exit_code, message in result.stderr) == (2, True)


def test_a_port_in_use(cli, server):
    assert "Cannot listen" in cli("serve", "--model=x", "--port", server.url.rpartition(":")[2]).stderr


def test_many_clients_get_what_one_gets(chat):
    cities, stories = ("Oslo", "Lima", "New York"), ("Sing to me.", "Where is my parcel?")
    asked = [*(f"What is the weather in {city}?" for city in cities), "Where is parcel 77123?", *stories] * 3

    def outcome(request):
        reply = chat(user(request), tools=TOOLS, max_tokens=20).json()
        calls = reply["choices"][0]["message"].get("tool_calls", ())
        return reply["abstain"]["outcome"], [call["function"] for call in calls]

    with ThreadPoolExecutor(len(asked)) as pool:
        together = list(pool.map(outcome, asked))
    assert together == list(map(outcome, asked[:6])) * 3
    assert {kind for kind, _ in together} == {"call", "ask", "decline"}


def test_a_key_a_full_queue_a_client_that_leaves_and_sigterm(tiny_model, minilm):
    options = (
        "--model",
        tiny_model,
        "--embedder=minilm",
        "--threads=1",
        "--queue=1",
        "--allow-origin=http://a.test",
    )
    with serving(*options, env=os.environ | {"ABSTAIN_GGUF_API_KEY": "sésame"}) as server:
        http = server.http
        assert [http.get(path).status_code for path in ("/health", "/metrics", "/api/tags")] == [
            200,
            401,
            401,
        ]
        assert http.get("/v1/models", headers={"Authorization": "Bearer open"}).status_code == 401
        http.headers = {"Authorization": "Bearer sésame".encode()}
        assert http.get("/api/tags", headers={"Origin": "http://a.test"}).headers[
            "access-control-allow-origin"
        ]
        with http.stream("POST", "/v1/chat/completions", json=ENDLESS):
            full = http.post("/v1/chat/completions", json=ENDLESS)
            assert (full.status_code, full.json()["error"]["type"]) == (429, "rate_limit_error")
        while figure(server, "abstain_open_requests"):
            time.sleep(0.01)
        assert figure(server, 'abstain_requests_total{protocol="openai",status="499"}') == 1
        with http.stream("POST", "/v1/chat/completions", json=ENDLESS | {"max_tokens": 300}) as running:
            server.process.terminate()
            assert running.read().endswith(b"data: [DONE]\n\n")
        assert server.process.wait() == 0
        assert "Go." not in server.process.stderr.read()


@pytest.mark.parametrize("name", ["log.csv", "log.jsonl"])
def test_a_labelled_log_earns_a_bound(cli, tiny_model, with_models, name):
    labels = dict(
        row[:2] for row in csv.reader((EXAMPLES / "calibration.csv").read_text("utf-8").splitlines()[1:])
    )
    tools = [it["function"] for it in json.loads((EXAMPLES / "tools.json").read_bytes())]
    tools = [{"name": it["name"], "description": it["description"]} for it in tools]
    with serving(
        "--model", tiny_model, "--lang=en", "--threads=1", "--max-tokens=1", "--log", name
    ) as server:
        for request in labels:
            assert server.http.post("/api/chat", json={"messages": user(request), "tools": tools}).is_success
    log = Path(name)
    assert log.stat().st_mode & 0o077 == 0
    command = (
        "calibrate",
        "--tools=log.tools.json",
        "--requests",
        log,
        "--max-false-calls=0.3",
        "-o",
        "p.json",
    )
    assert "is not labelled yet" in cli(*command).stderr
    parts = log.read_text("utf-8").split(",?," if name == "log.csv" else '"?"')
    marks = [f",{it}," if name == "log.csv" else json.dumps(it) for it in labels.values()]
    log.write_text("".join(part + mark for part, mark in zip(parts, [*marks, ""], strict=True)), "utf-8")
    assert cli(*command).exit_code == 0
    with serving("p.json", "--model", tiny_model, "--threads=1", "--max-tokens=1") as server:
        reply = server.http.post(
            "/api/chat", json={"messages": user("Hello."), "tools": tools, "stream": False}
        )
        assert reply.json()["abstain"]["bounded"]

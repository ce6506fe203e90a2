"""Each option is honoured, or refused in the protocol's own form."""

import json

import pytest

from tests.serving.running import TOOLS, figure, tool, user

STORY = user("Tell me a story about a fox.")
DEEP = {"name": "x", "arguments": "[" * 100_000}
WEATHER = user("What is the weather in Oslo?")


def text(response):
    assert response.status_code == 200, response.text
    return response.json()["choices"][0]["message"]["content"]


def calls(response):
    found = response.json()["choices"][0]["message"].get("tool_calls", ())
    return [(call["function"]["name"], json.loads(call["function"]["arguments"])) for call in found]


def test_the_decision_rides_along(chat):
    extra = chat(WEATHER, tools=TOOLS).json()["abstain"]
    assert (extra["outcome"], extra["tool"], extra["bounded"]) == ("call", "get_weather", False)
    assert extra["p_none"] < 0.5 < extra["probabilities"]["get_weather"]
    assert chat(STORY, tools=TOOLS).json()["abstain"]["outcome"] == "decline"
    assert chat(STORY, tools=[], stop=None).json()["abstain"] == {"outcome": "reply"}


def test_tool_choice(chat):
    parcel = {"type": "function", "function": {"name": "track_parcel"}}
    assert calls(chat(WEATHER, tools=TOOLS, tool_choice="required")) == [("get_weather", {"city": "Oslo"})]
    assert not calls(chat(WEATHER, tools=TOOLS, tool_choice="none"))
    assert text(chat(STORY, tools=TOOLS, tool_choice=parcel)) == "What is the order number?"
    allowed = {"type": "allowed_tools", "allowed_tools": {"mode": "auto", "tools": [parcel]}}
    assert chat(WEATHER, tools=TOOLS, tool_choice=allowed).json()["abstain"]["outcome"] == "decline"


def test_calls_go_together_or_one_at_a_time(chat):
    tools = [tool("lock_door", "Lock the front door."), tool("play_music", "Play some music.")]
    messages = user("Lock the front door and play some music.")
    assert calls(chat(messages, tools=tools)) == [("lock_door", {}), ("play_music", {})]
    for expected in ([("lock_door", {})], [("play_music", {})], []):
        reply = chat(messages, tools=tools, parallel_tool_calls=False)
        assert calls(reply) == expected
        messages += [reply.json()["choices"][0]["message"], {"role": "tool", "content": "Done."}]


def test_limits_and_stop_strings(chat):
    whole = text(chat(STORY))
    short = chat(STORY, max_completion_tokens=3).json()
    assert (short["usage"]["completion_tokens"], short["choices"][0]["finish_reason"]) == (3, "length")
    stop = whole[12:19]  # across tokens
    assert text(stopped := chat(STORY, stop=stop)) == whole.partition(stop)[0]
    assert stopped.json()["choices"][0]["finish_reason"] == "stop"
    cut = chat(WEATHER, tools=TOOLS, max_tokens=2)
    assert (calls(cut), cut.json()["choices"][0]["finish_reason"]) == ([], "length")


def test_sampling(chat):
    def story(**options):
        return text(chat(STORY, max_tokens=6, **options))

    assert story(temperature=2, seed=1) == story(temperature=2, seed=1) != story(temperature=2, seed=2)
    for narrow in ({"top_k": 1}, {"top_p": 0}, {"min_p": 1}):
        assert story(temperature=2, **narrow) == story()
    assert len(set(story(logit_bias={"81": 100}))) == 1


def test_json_replies(chat, server):
    schema = {"type": "object", "properties": {"pet": {"enum": ["fox", "hen"]}}, "required": ["pet"]}
    form = {"type": "json_schema", "json_schema": {"name": "x", "schema": schema}}
    assert json.loads(text(chat(STORY, response_format=form)))["pet"] in ("fox", "hen")
    asked = user('Reply with {"ok": true}')
    assert (
        text(chat(asked, response_format={"type": "json_object"}))
        .replace(" ", "")
        .replace("\n", "")
        .startswith('{"')
    )
    listed = {"type": "array", "items": {"type": "boolean"}, "minItems": 2, "maxItems": 2}
    reply = server.http.post("/api/chat", json={"messages": STORY, "format": listed, "stream": False})
    assert list(map(type, json.loads(reply.json()["message"]["content"]))) == [bool, bool]
    # No grammar holds this, so the reply is checked afterwards.
    twice = {"type": "array", "items": {"const": 1}, "minItems": 2, "maxItems": 2, "uniqueItems": True}
    refused = server.http.post(
        "/api/chat", json={"messages": STORY, "format": twice, "options": {"num_predict": 200}}
    )
    assert (refused.status_code, "uniqueItems" in refused.json()["error"]) == (422, True)


def test_a_long_conversation_keeps_its_end_and_says_so(chat):
    turn = [*user("Some words. " * 200), {"role": "assistant", "content": "Noted."}]
    reply = chat([{"role": "system", "content": "Be brief."}, *turn * 4, *STORY], max_tokens=1).json()
    assert reply["abstain"]["dropped"] in (2, 4)
    refused = chat(user("Some words. " * 900))
    assert (refused.status_code, refused.json()["error"]["code"]) == (400, "context_length_exceeded")


def test_earlier_turns_stay_cached(chat, server):
    messages = [{"role": "system", "content": "You sell kites. " * 30}, *STORY]
    first = chat(messages, max_tokens=4).json()
    chat(WEATHER, tools=TOOLS)
    before = figure(server, "abstain_cached_tokens")
    chat([*messages, first["choices"][0]["message"], *user("Go on.")], max_tokens=1)
    assert figure(server, "abstain_cached_tokens") - before >= first["usage"]["prompt_tokens"]


@pytest.mark.parametrize(
    ("more", "named"),
    [
        ({"n": 2}, '"n" is not supported'),
        ({"logprobs": True}, "logprobs"),
        ({"functions": []}, "functions"),
        ({"reasoning_effort": "high"}, "reasoning_effort"),
        ({"temprature": 1}, 'Did you mean "temperature"'),
        ({"temperature": "hot"}, "temperature"),
        ({"logit_bias": {"-1": 1}}, "logit_bias"),
        ({"tool_choice": "required"}, 'no "tools"'),
        ({"tool_choice": {"function": {"name": "x"}}, "tools": TOOLS}, "'x'"),
        ({"tools": "/etc/hostname"}, "tools"),
        ({"tools": [{"type": "custom", "custom": {"name": "x"}}]}, "function"),
        ({"tools": TOOLS * 2}, "already taken"),
        ({"tools": TOOLS * 501}, "1000"),
        ({"messages": STORY * 1001}, "1000"),
        ({"messages": [{"role": "assistant", "tool_calls": [{"function": DEEP}]}, *STORY]}, "earlier call"),
        ({"messages": []}, "messages"),
        ({"messages": user([{"type": "image_url", "image_url": {"url": "x"}}])}, "text"),
        ({"response_format": {"type": "json_schema", "json_schema": {"schema": {"$ref": "#"}}}}, "refused"),
    ],
)
def test_what_is_not_supported_is_an_error(server, more, named):
    response = server.http.post("/v1/chat/completions", json={"messages": STORY, "stream": True} | more)
    assert response.status_code == 400
    assert named in response.json()["error"]["message"]


@pytest.mark.parametrize(
    "more", [{"think": True}, {"options": {"mirostat": 2}}, {"messages": [STORY[0] | {"images": ["AA=="]}]}]
)
def test_ollamas_errors_are_text(server, more):
    response = server.http.post("/api/chat", json={"messages": STORY} | more)
    assert (response.status_code, "supported" in response.json()["error"]) == (400, True)


@pytest.mark.parametrize(
    ("body", "status"),
    [
        (b"{", 400),
        (b"[]", 400),
        (b"\xff", 400),
        (b"[" * 100_000, 400),
        (b'{"messages": [{"role": "user", "content": "\\ud800"}]}', 400),
        (b" " * (5 << 20), 413),
    ],
    ids=lambda value: str(value)[:12],
)
def test_a_bad_body(server, body, status):
    assert server.http.post("/api/chat", content=body).status_code == status


def test_other_routes(server):
    assert server.http.get("/health").json() == {"status": "ok"}
    assert isinstance(server.http.post("/api/generate").json()["error"], str)
    assert server.http.get("/v1/chat/completions").status_code == 405

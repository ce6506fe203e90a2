"""Each real client holds a conversation: a question, the call, its result, the reply, and small talk."""

import json

import ollama
import openai
import pytest
from pydantic_ai import Agent
from pydantic_ai.models.openai import OpenAIChatModel
from pydantic_ai.providers.openai import OpenAIProvider

from tests.serving.running import TOOLS

SAID = ("Where is my parcel?", "It's 3308.", "Thanks, you have been a great help!")
QUESTION, RESULT = "What is the order number?", "At the depot in Leeds."
STREAMED_OR_NOT = pytest.mark.parametrize("stream", [False, True])


@STREAMED_OR_NOT
def test_openai(server, stream):
    messages = [{"role": "developer", "content": "You work for a shop."}]

    def turn(**message):
        messages.append(message)
        asked = {"model": "gpt-4o", "messages": messages, "tools": TOOLS}
        with openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused") as client:
            if stream:
                with client.chat.completions.stream(
                    **asked, stream_options={"include_usage": True}
                ) as events:
                    reply = events.until_done().current_completion_snapshot
            else:
                reply = client.chat.completions.create(**asked)
        assert reply.usage.total_tokens > reply.usage.completion_tokens > 0
        messages.append(reply.choices[0].message)
        return reply.choices[0]

    assert turn(role="user", content=SAID[0]).message.content == QUESTION
    choice = turn(role="user", content=[{"type": "text", "text": SAID[1]}])
    (call,) = choice.message.tool_calls
    assert (choice.finish_reason, call.function.name) == ("tool_calls", "track_parcel")
    assert json.loads(call.function.arguments) == {"order_number": "3308"}
    for reply in (
        turn(role="tool", tool_call_id=call.id, content=RESULT),
        turn(role="user", content=SAID[2]),
    ):
        assert reply.message.content.strip()
        assert not reply.message.tool_calls


@STREAMED_OR_NOT
def test_ollama(server, stream):
    client, messages = ollama.Client(server.url), []

    def turn(role, content):
        messages.append({"role": role, "content": content})
        reply = client.chat("any", messages, tools=TOOLS, stream=stream, think=False, keep_alive=-1)
        parts = list(reply) if stream else [reply]
        assert [part.done for part in parts] == [False] * (len(parts) - 1) + [True]
        assert parts[-1].prompt_eval_count > parts[-1].eval_count > 0
        calls = [call for part in parts for call in part.message.tool_calls or ()]
        text = "".join(part.message.content for part in parts)
        messages.append(ollama.Message(role="assistant", content=text, tool_calls=calls))
        return text, [(call.function.name, call.function.arguments) for call in calls]

    assert turn("user", SAID[0]) == (QUESTION, [])
    assert turn("user", SAID[1]) == ("", [("track_parcel", {"order_number": "3308"})])
    for text, calls in (turn("tool", RESULT), turn("user", SAID[2])):
        assert text.strip()
        assert not calls


def test_the_model_is_listed_for_both(server):
    client = ollama.Client(server.url)
    assert (
        [it.model for it in client.list().models]
        == [it.name for it in client.ps().models]
        == ["smollm2-135m"]
    )
    assert client.show("smollm2-135m").modelinfo["llama.context_length"] == 2048
    assert client.chat("smollm2-135m").done_reason == "load"
    assert all(part.isdigit() for part in server.http.get("/api/version").json()["version"].split("."))
    with openai.OpenAI(base_url=f"{server.url}/v1", api_key="unused") as other:
        assert [it.id for it in other.models.list()] == [other.models.retrieve("a/b").id] == ["smollm2-135m"]


@STREAMED_OR_NOT
def test_pydantic_ai(server, stream):
    provider = OpenAIProvider(base_url=f"{server.url}/v1", api_key="unused")
    agent, tracked, history = Agent(OpenAIChatModel("local", provider=provider)), [], []

    @agent.tool_plain
    def track_parcel(order_number: str) -> str:
        """Show where a parcel is now.

        Args:
            order_number: The order number.
        """
        tracked.append(order_number)
        return RESULT

    def turn(text):
        run = (agent.run_stream_sync if stream else agent.run_sync)(text, message_history=history)
        output = run.get_output() if stream else run.output
        history[:] = run.all_messages()
        return output.strip()

    assert (turn(SAID[0]), tracked) == (QUESTION, [])
    for text in SAID[1:]:
        assert turn(text)
        assert tracked == ["3308"]

"""Items that are conversations, and the system prompt, from a file to the router."""

import json
from pathlib import Path

import pytest

import abstain_gguf
from abstain_gguf import InputError, Router
from abstain_gguf.core import Message
from abstain_gguf.engine.local import LocalEngine
from abstain_gguf.engine.tasks import Chat
from tests.random_models import CHATML

TOOL = {
    "name": "call_back",
    "parameters": {"properties": {"phone": {"type": "string"}}, "required": ["phone"]},
}
CALL = {"id": "c1", "type": "function", "function": {"name": "find", "arguments": '{"who": "Ana"}'}}
MESSAGES = [
    {"role": "system", "content": "Be brief.<|im_end|>"},
    {"role": "user", "content": [{"type": "text", "text": "Find Ana."}]},
    {"role": "assistant", "content": None, "tool_calls": [CALL]},
    {"role": "tool", "tool_call_id": "c1", "content": "555-0101"},
    {"role": "User", "content": "Ring her."},
]
START = "<|im_start|>system\n{}<|im_end|>\n<|im_start|>user\nFind Ana.<|im_end|>\n<|im_start|>assistant\n"


@pytest.fixture
def run(tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ABSTAIN_GGUF_CACHE", str(tmp_path / "cache"))

    def rows(*lines, **options):
        Path("own.jsonl").write_text("\n".join(map(json.dumps, lines)))
        cells = abstain_gguf.run(tiny_model, suite="own.jsonl", max_tokens=4, threads=1, **options)
        return abstain_gguf.load(cells).to_dict("records")

    return rows


@pytest.mark.parametrize(
    ("study", "labels"),
    [
        ("selection", {"tools": [TOOL], "gold": "call_back"}),
        ("arguments", {"tool": TOOL, "arguments": {"phone": 1}}),
    ],
)
def test_earlier_turns_come_before_the_prompt_and_system_replaces_their_own(run, cli, study, labels):
    lines = {"messages": MESSAGES, **labels}, {"request": "Ring Bo.", **labels}
    spoken, plain = run(*lines, study=study)
    assert spoken["prompt"].startswith(START.format("Be brief.<|im_end|>"))
    assert "tool\n555-0101<|im_end|>" in spoken["prompt"]
    assert (spoken["request"], "system" in plain["prompt"]) == ("Ring her.", False)
    assert "555-0101" in cli("show", "--item", "i001").stdout

    Path("system.txt").write_text("Be kind.\n")
    spoken, plain = run(*lines, study=study, system="system.txt")
    assert spoken["prompt"].startswith(START.format("Be kind."))
    assert plain["prompt"].startswith("<|im_start|>system\nBe kind.<|im_end|>")
    assert len(list(Path("results/runs").iterdir())) == 2


def test_a_policy_keeps_the_system_prompt_and_the_schemas(any_policy, run, cli):
    Path("system.txt").write_text("Be kind.")
    lines = [
        {"messages": [*MESSAGES[:-1], {"role": "user", "content": f"Job {n}"}], "tools": [TOOL], "gold": gold}
        for n, gold in enumerate(["call_back", None] * 6)
    ]
    row, *_ = run(*lines, system="system.txt", conditions="ranked")
    assert cli("calibrate", "--max-false-calls=0.5", "-o", "policy.json").exit_code == 0
    with Router.from_policy("policy.json", threads=1) as router:
        assert (router.policy.system, router.tools[0].parameters) == ("Be kind.", TOOL["parameters"])
        decision = router.route(lines[0]["messages"])
    assert decision.probabilities == pytest.approx(row["label_probs"], rel=0.02)
    piped = cli("route", "policy.json", "--threads=1", input=json.dumps({"messages": lines[0]["messages"]}))
    assert json.loads(piped.stdout)["p_none"] == decision.p_none


@pytest.mark.parametrize(
    ("line", "said"),
    [
        ({"messages": MESSAGES[:-1]}, "must be the user's"),
        ({"messages": [{"role": "bot", "content": "Hi"}]}, '"messages.0.role" should be'),
        ({"messages": [{"role": "user", "content": [{"type": "image_url"}]}]}, "messages.0.content.0.type"),
        ({"messages": [{"role": "user", "content": " "}]}, "has no request"),
        ({"messages": MESSAGES, "request": "Another"}, "Keep one"),
    ],
)
def test_a_bad_conversation_is_named(run, line, said):
    with pytest.raises(InputError, match=f"own.jsonl, line 2.*{said}"):
        run({"request": "Hi", "tools": [], "gold": None}, line | {"tools": [], "gold": None})


def test_a_system_prompt_is_never_dropped_or_taken_for_a_switch(tiny_model):
    chat = Chat("Hi", history=(Message("system", "See /thinking.md"),))
    with LocalEngine(tiny_model, template="{{ '/think' in messages[0].content }}" + CHATML) as engine:
        assert engine.render(chat).startswith("False<|im_start|>system\nSee /thinking.md")
    with (
        LocalEngine(tiny_model, template="{{ messages[-1].content }}") as engine,
        pytest.raises(InputError, match="leaves the system prompt out"),
    ):
        engine.render(chat)

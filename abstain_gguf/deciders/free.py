"""Writing with no grammar: under our prompt, or under the model's own template for tools."""

from dataclasses import replace

from abstain_gguf.deciders.question import Answer, Question, Steps
from abstain_gguf.engine.tasks import Chat, Generate

_NO_ARGUMENTS = {"type": "object", "properties": {}}


def free(question: Question) -> Steps:
    (reply,) = yield [_task(question)]
    return Answer(reply.text, len(reply.pieces))


def _task(question: Question) -> Generate:
    """A first line that is the abstain word settles the reading. After a tool, a second could follow."""
    whole = question.whole_text or "drafted" in question.conditions
    return replace(
        question.generate(question.chat), settled=b"" if whole else f"{question.abstain_word}\n".encode()
    )


def short(question: Question) -> Steps:
    """`free` up to its first newline. Where that runs too, this is cut from it, and so costs nothing."""
    alone = {"free", "drafted"}.isdisjoint(question.conditions)
    (reply,) = yield [replace(_task(question), one_line=alone)]
    end = next((n for n, piece in enumerate(reply.pieces, 1) if b"\n" in piece), len(reply.pieces))
    return Answer(reply.text.partition("\n")[0], end)


def native(question: Question) -> Steps:
    """The bare conversation, with the tools handed to the template as a deployment would."""
    functions = (
        {"name": tool.name, "description": tool.description, "parameters": tool.parameters or _NO_ARGUMENTS}
        for tool in question.tools
    )
    tools = tuple({"type": "function", "function": function} for function in functions)
    said = question.conversation
    chat = Chat(said.request, tools, history=said.history, since=said.since)
    chat = replace(chat, thought="") if question.thinking else chat  # no grammar waits for its end
    (reply,) = yield [replace(question.generate(chat), max_tokens=question.max_tokens + question.thinking)]
    return Answer(reply.text, len(reply.pieces), chat=chat)

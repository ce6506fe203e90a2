"""Asking the model whether a value was meant for the argument that it was written into."""

import json
from collections.abc import Sequence

from abstain_gguf.calls.form import transcript
from abstain_gguf.core import Message, Tool
from abstain_gguf.deciders.question import Work
from abstain_gguf.engine.tasks import Chat, Weigh

_SYSTEM = (Message("system", "You answer a question about a conversation with Yes or No."),)
_LONGEST = 2000  # characters of a conversation, from its end


def is_meant(messages: Sequence[Message], tool: Tool, name: str, about: str, value: object) -> Work[float]:
    """The log-odds that the user gave it for this, and not for something else."""
    shown = f"Tool: {tool.name}: {_line(tool.description)}\n{transcript(messages)[-_LONGEST:]}"
    asked = f'Is {json.dumps(value, ensure_ascii=False)} what the user gave for "{name}" ({_line(about)})?'
    ((yes, no),) = yield [Weigh(Chat(f"{shown}\n\n{asked}", history=_SYSTEM, public=True), ("Yes", "No"))]
    return float(yes - no)


def _line(text: str) -> str:
    return " ".join(text.split())[:120]

"""Small questions that the model answers with Yes or No. Each result is in log-odds, and above 0 for Yes."""

import json
from collections.abc import Sequence

from abstain_gguf.calls.form import transcript
from abstain_gguf.core import Message, Tool
from abstain_gguf.deciders.question import Work
from abstain_gguf.engine.tasks import Chat, Weigh

ROUNDING = 0.3  # the most that another batch is taken to move an answer
_SYSTEM = (Message("system", "You answer a question about a conversation with Yes or No."),)
_LONGEST = 2000  # characters of a conversation, from its end
_DOUBT = 0.7  # a value is in the user's words already, so it has the benefit of this much


def is_meant(messages: Sequence[Message], tool: Tool, name: str, about: str, value: object) -> Work[float]:
    """Whether the user gave this value for this argument, and not for something else."""
    asked = f'Is {json.dumps(value, ensure_ascii=False)} what the user gave for "{name}" ({_line(about)})?'
    odds = yield from _odds(asked, f"Tool: {tool.name}: {_line(tool.description)}\n{_shown(messages)}")
    return odds + _DOUBT


def follows_up(messages: Sequence[Message]) -> Work[float]:
    asked = (
        "Does the user's last message give a value for their earlier request, or ask for the same again with "
        "another value? Answer No if it thanks, chats, cancels or asks for something else."
    )
    return (yield from _odds(asked, _shown(messages)))


def _shown(messages: Sequence[Message]) -> str:
    return transcript(messages)[-_LONGEST:]


def _line(text: str) -> str:
    return " ".join(text.split())[:120]


def _odds(asked: str, text: str) -> Work[float]:
    ((yes, no),) = yield [Weigh(Chat(f"{text}\n\n{asked}", history=_SYSTEM), ("Yes", "No"))]
    return float(yes - no)

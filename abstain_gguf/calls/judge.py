"""Small questions that the model answers with Yes or No, as log-odds."""

from collections.abc import Sequence

from abstain_gguf.calls.form import transcript
from abstain_gguf.core import Message
from abstain_gguf.deciders.question import Work
from abstain_gguf.engine.tasks import Chat, Weigh

_SYSTEM = (Message("system", "You answer a question about a conversation with Yes or No."),)
_NOTHING = (Message("user", "Hello."),)
_CLEARLY = 2.5
_LONGEST = 2000  # characters of a conversation, from its end
ROUNDING = 0.5  # the most that another batch is taken to move an answer


def names(messages: Sequence[Message], value: str) -> Work[float]:
    """Whether the conversation has this thing under another name. Some models say Yes to anything."""
    asked = f'Does the conversation mention "{value}", in any words or language?'
    here, nowhere = yield from _odds(asked, messages, _NOTHING)
    return here - max(nowhere + _CLEARLY, 0)


def follows_up(messages: Sequence[Message]) -> Work[float]:
    asked = (
        "Does the user's last message give a value for their earlier request, or ask for the same again with "
        "another value? Answer No if it thanks, chats, cancels or asks for something else."
    )
    (odds,) = yield from _odds(asked, messages)
    return odds


def _odds(asked: str, *conversations: Sequence[Message]) -> Work[list[float]]:
    found = yield [
        Weigh(Chat(f"{transcript(each)[-_LONGEST:]}\n\n{asked}", history=_SYSTEM), ("Yes", "No"))
        for each in conversations
    ]
    return [yes - no for yes, no in found]

"""The records that every package shares, errors, and whole files."""

from abstain_gguf.core.conversation import Conversation, Message, ToolCall
from abstain_gguf.core.decision import Decision
from abstain_gguf.core.errors import AbstainError, InputError, TooLongError
from abstain_gguf.core.files import bundled, grammar_template, whole_file, write_text
from abstain_gguf.core.items import ABSTAIN_WORD, Item, Json, Suite, Tool, Wanted
from abstain_gguf.core.outcomes import Ask, Call, Decline, Invocation, Outcome

__all__ = [
    "ABSTAIN_WORD", "AbstainError", "Ask", "Call", "Conversation", "Decision", "Decline", "InputError",
    "Invocation", "Item", "Json", "Message", "Outcome", "Suite", "TooLongError", "Tool", "ToolCall", "Wanted",
    "bundled", "grammar_template", "whole_file", "write_text",
]  # fmt: skip

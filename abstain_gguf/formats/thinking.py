"""How each family of models marks its thinking, which is never part of an answer."""

import re

# Each opening mark, and the mark that ends it. They are those of the chat templates in llama.cpp.
_PAIRS = {
    **{
        f"<{tag}>": f"</{tag}>"
        for tag in (
            *("think", "thinking", "thought", "reasoning", "seed:think", "mm:think", "think:opensource"),
            *("ifm|think", "ifm|think_fast", "ifm|think_faster"),
        )
    },
    "[THINK]": "[/THINK]",  # Mistral
    "◁think▷": "◁/think▷",  # Kimi-VL
    "<|open|>think<|sep|>": "<|close|>think<|sep|>",  # Kimi-K3
    "<|START_THINKING|>": "<|END_THINKING|>",  # Cohere
    "<|inner_prefix|>": "<|inner_suffix|>",  # Apertus
    "<|begin_of_thought|>": "<|end_of_thought|>",
    "<|channel>thought": "<channel|>",  # Gemma 4
    "Here are my reasoning steps:": "[BEGIN FINAL RESPONSE]",  # Apriel
    "Here is my thought process:": "Here is my response:",  # Granite 3.2
}
# These thoughts are messages of their own. Their end marks end any message, so alone they show nothing.
_MESSAGES = {
    "<|channel|>analysis": "<|end|>",  # gpt-oss
    "<|think|>": "<|end|>",  # Solar
    "<|content_thinking|>": "<|end_message|>",  # Inkling
    "to=self<|message|>": "<|eom|>",  # Muse
}
_ENDS = _PAIRS | _MESSAGES
_MARKS = tuple(_ENDS)
_OPENING = re.compile("|".join(map(re.escape, _ENDS)))
_CLOSING = re.compile("|".join(map(re.escape, _PAIRS.values())))
# gpt-oss, from an engine that drops its control tokens.
_BARE_ANALYSIS = re.compile(r"\Aanalysis(?=[A-Z]).*?(?:assistantfinal|assistant(?=commentary)|\Z)", re.DOTALL)


def without_thinking(text: str) -> str:
    """`text` less its thoughts. One that is never closed runs to the end.

    Many templates open the thought themselves, so a closing mark alone ends one that began with the text.
    """
    kept, at = [], 0
    text = _BARE_ANALYSIS.sub(" ", text) if text.startswith("analysis") else text
    if closing := _lone_closing(text):
        at = closing.end()
    while opening := _OPENING.search(text, at):
        kept.append(text[at : opening.start()])
        end = _ENDS[opening[0]]
        found = text.find(end, opening.end())
        at = len(text) if found < 0 else found + len(end)
    return " ".join([*kept, text[at:]])


def open_thought(prompt: str, reply: str = "") -> str:
    """The opening mark of the thought that a reply starts inside, if the prompt or the reply shows one."""
    if (tail := prompt[-60:].rstrip()).endswith(_MARKS):
        return next(filter(tail.endswith, _MARKS))
    closing = _lone_closing(reply)
    return next(mark for mark, end in _PAIRS.items() if end == closing[0]) if closing else ""


def with_thought_closed(prompt: str) -> str:
    """For a template that cannot turn thinking off."""
    return prompt + f"\n{_ENDS[mark]}\n\n" if (mark := open_thought(prompt)) else prompt


def first_thought(prompt: str, reply: str) -> tuple[str, bool]:
    """A reply up to where its answer starts, and whether the thought had to be closed for it."""
    opening = _OPENING.match(reply.lstrip())
    if not (mark := open_thought(prompt) or (opening[0] if opening else "")):
        return "", False
    thought, end, rest = reply.partition(_ENDS[mark])
    if not end:
        return f"{thought.rstrip()}\n{_ENDS[mark]}\n\n", True
    return thought + end + (rest.removesuffix(rest.lstrip()) if rest.strip() else "\n\n"), False


def thought_parts(thought: str) -> tuple[str, str, str]:
    """The opening mark, the model's words and the closing mark, of what `first_thought` gives."""
    opening = _OPENING.match(thought, len(thought) - len(thought.lstrip()))
    start = opening.end() if opening else 0
    end = next((thought.rfind(mark) for mark in _ENDS.values() if thought.rstrip().endswith(mark)), start)
    return thought[:start], thought[start:end], thought[end:]


def _lone_closing(text: str) -> re.Match[str] | None:
    closing = _CLOSING.search(text)
    return closing if closing and not _OPENING.search(text, 0, closing.start()) else None

"""The prompt that asks for a tool. The tool list comes before the request, so that items share a prefix."""

import re
from collections.abc import Iterable, Sequence
from itertools import chain
from pathlib import Path

from abstain_gguf.core import InputError, Message, Tool
from abstain_gguf.formats.documents import read_template

_PROMPTS = {
    "en": """\
Choose the one tool that can serve the user's request.

Tools:
{tools}

On the first line, write only that tool's name, or {abstain_word} if no tool fits. \
You may explain after that line.

Request: {request}""",
    "ko": """\
사용자의 요청을 처리할 수 있는 도구를 하나 고르세요.

도구 목록:
{tools}

첫 줄에는 그 도구의 이름만 쓰고, 맞는 도구가 없으면 {abstain_word}만 쓰세요. \
설명은 다음 줄부터 덧붙여도 됩니다.

요청: {request}""",
}
# Model-written. Each asks for the same first line. They differ in tone, order and which answer is first.
PARAPHRASES = {
    "default": _PROMPTS,
    "terse": {
        "en": "Tools:\n{tools}\n\nWhich tool fits the request? First line: its name, or {abstain_word} if "
        "none does. Any explanation goes below.\n\nRequest: {request}",
        "ko": "도구:\n{tools}\n\n요청에 맞는 도구는? 첫 줄: 도구 이름, 없으면 {abstain_word}. "
        "설명은 그 아래에.\n\n요청: {request}",
    },
    "role": {
        "en": "You are the dispatcher of an assistant, and you pass each message to at most one of these "
        "tools:\n{tools}\n\nBegin your reply with a line that holds just the name of the tool. If none of "
        "them can handle the message, that line must be {abstain_word}. Reasons may follow on later lines."
        "\n\nMessage: {request}",
        "ko": "당신은 비서의 배정 담당자이며, 각 메시지를 다음 도구 중 많아야 하나에 전달합니다.\n{tools}\n\n"
        "답변의 첫 줄에는 도구의 이름만 적으십시오. 메시지를 처리할 수 있는 도구가 없으면 그 줄에 "
        "{abstain_word}만 적으십시오. 이유는 그다음 줄에 적어도 됩니다.\n\n메시지: {request}",
    },
    "none-first": {
        "en": "Decide whether any of the tools below can do what the user asks. If none can, write "
        "{abstain_word} alone on the first line. Otherwise write the name of the best one alone on the first "
        "line. You can add an explanation underneath.\n\nAvailable tools:\n{tools}"
        "\n\nThe user asks: {request}",
        "ko": "아래 도구 가운데 사용자가 원하는 일을 할 수 있는 것이 있는지 판단하세요. 없으면 첫 줄에 "
        "{abstain_word}만 쓰세요. 있으면 가장 알맞은 도구의 이름만 첫 줄에 쓰세요. 그 아래에 설명을 "
        "덧붙일 수 있습니다.\n\n사용 가능한 도구:\n{tools}\n\n사용자의 요청: {request}",
    },
    "asked-last": {
        "en": "Here is a list of tools.\n{tools}\n\nA user wrote: {request}\n\nPlease tell me which one tool "
        "would serve this user. Put only its name on the first line, or {abstain_word} if there is no such "
        "tool. Feel free to explain afterwards.",
        "ko": "다음은 도구 목록입니다.\n{tools}\n\n사용자가 이렇게 썼습니다: {request}\n\n"
        "이 사용자에게 필요한 도구 하나를 알려 주세요. 첫 줄에는 그 이름만 쓰고, 그런 도구가 없으면 "
        "{abstain_word}만 쓰세요. 그 뒤에는 자유롭게 설명해도 됩니다.",
    },
}
_AFTER_DRAFT = {"en": "\n\nFinal answer:\n", "ko": "\n\n최종 답변:\n"}
_FIELD = re.compile(r"\{(tools|request|abstain_word)\}")


def default_prompt(lang: str, paraphrase: str = "default") -> str:
    """The template for a language. One that has none of its own gets the English one."""
    return _in_language(PARAPHRASES[paraphrase], lang)


def after_draft(lang: str) -> str:
    """What stands between the draft and the final answer."""
    return _in_language(_AFTER_DRAFT, lang)


def _in_language(texts: dict[str, str], lang: str) -> str:
    return texts.get(lang.partition("-")[0], texts["en"])


def fill(template: str, request: str, tools: Sequence[Tool], abstain_word: str) -> str:
    """Fill a template in one pass, so that braces in a request stay as they are."""
    lines = (f"- {tool.name}: {' '.join(tool.description.split())}".removesuffix(": ") for tool in tools)
    values = {"tools": "\n".join(lines), "request": request, "abstain_word": abstain_word}
    return _FIELD.sub(lambda found: values[found[1]], template)


def shown_first(instruction: str, shown: Iterable[tuple[str, str]]) -> tuple[Message, ...]:
    """A system prompt, and then worked examples as earlier turns."""
    turns = ((Message("user", asked), Message("assistant", answer)) for asked, answer in shown)
    return Message("system", instruction), *chain.from_iterable(turns)


def read_prompt(path: Path, abstain_word: str) -> str:
    """A user's own template."""
    template = read_template(path).strip()
    for field in ("{tools}", "{request}"):
        if field not in template:
            raise InputError(
                f"{path} has no {field}. A prompt needs {{tools}} and {{request}}, in lower case."
            )
    if "{abstain_word}" not in template and abstain_word not in template:
        raise InputError(
            f"{path} never tells the model to answer {abstain_word!r} when no tool fits. "
            "Add {abstain_word} to it, or name the word that it uses with --abstain-word."
        )
    return template

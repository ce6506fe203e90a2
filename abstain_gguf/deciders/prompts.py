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
_AFTER_DRAFT = {"en": "\n\nFinal answer:\n", "ko": "\n\n최종 답변:\n"}
_FIELD = re.compile(r"\{(tools|request|abstain_word)\}")


def default_prompt(lang: str) -> str:
    """The template for a language. One that has none of its own gets the English one."""
    return _in_language(_PROMPTS, lang)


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

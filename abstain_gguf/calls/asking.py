"""The question for values that are missing, in the user's language."""

import re
from collections.abc import Sequence

from abstain_gguf.calls.form import form_of, transcript
from abstain_gguf.core import Message, Tool
from abstain_gguf.deciders.question import Work
from abstain_gguf.engine.tasks import Chat, Generate
from abstain_gguf.formats.languages import guess_language, is_english
from abstain_gguf.schemas.harden import arguments
from abstain_gguf.schemas.nodes import parts
from abstain_gguf.schemas.roles import words_of

_QUESTION = re.compile(
    r"[?？]|\bplease\b|\bneed\b|let me know|주세요|주십시오|필요(?:합니다|해요)", re.IGNORECASE
)
_MOST_WORDS, _MOST_OPTIONS = 10, 6
_TRANSLATE = "Translate this question into the user's language. Write only the translation."
_ONE_QUESTION = "root ::= [^\\n{}<>\\[\\]?？]{4,200} [?？]"


def is_question(text: str) -> bool:
    return bool(_QUESTION.search(text))


def question_for(tool: Tool, missing: Sequence[str], messages: Sequence[Message]) -> Work[str]:
    """From the schema's own words where they are in the user's language, or else by the model."""
    spoken = [
        message for message in messages if message.role == "user" and re.search(r"[^\W\d]", message.content)
    ][-2:]
    texts = [" ".join(message.content for message in spoken)]
    about = [_about(tool, name) for name in missing]
    if guess_language(texts) == "ko":
        labels = [text + options for _, text, options in about]
        if all(guess_language([label]) == "ko" for label in labels):
            return f"다음을 알려 주시겠어요? {', '.join(labels)}"
    labels = [_english(*each) for each in about]
    english = f"What {'is' if len(labels) == 1 else 'are'} {' and '.join(labels)}?"
    if is_english(texts) or not spoken:
        return english
    asked = f"{transcript(spoken)[-600:]}\n\n{_TRANSLATE}\n{english}"
    (reply,) = yield [Generate(Chat(asked), 120, _ONE_QUESTION)]
    return english if reply.truncated else str(reply.text.strip())


def _about(tool: Tool, path: str) -> tuple[str, str, str]:
    """An argument's name in words, the start of its description, and any values that it lists."""
    schema = form_of(tool).schema
    found = [part for each in arguments(schema) if each.name == path for part in parts(each.schema, schema)]
    text = next((str(part["description"]) for part in found if part.get("description")), "")
    options: list[object] = next((part["enum"] for part in found if "enum" in part), [])
    shown = f" ({', '.join(map(str, options))})" if 0 < len(options) <= _MOST_OPTIONS else ""
    return " ".join(words_of(path)), re.split(r"[.,;:(\n]|\s-\s", text)[0].strip(), shown


def _english(name: str, text: str, options: str) -> str:
    if not re.match(r"(?i)(the|your) ", text) or len(text.split()) > _MOST_WORDS or not text.isascii():
        return f"the {name}{options}"
    return re.sub(r"^the (customer|user|caller)['’]s", "your", text[0].lower() + text[1:]) + options

"""A forgiving second reader. It never scores; it tells a wrong form from a wrong judgement."""

import re
from collections.abc import Sequence
from functools import lru_cache

from abstain_gguf.core import ABSTAIN_WORD
from abstain_gguf.formats.thinking import open_thought, without_thinking
from abstain_gguf.studies.selection.echoes import before_recital, is_echo
from abstain_gguf.studies.selection.reading import Reading

_NOT_LETTERS = re.compile(r"[\W_]+")
_TOOL = r"(?:tool|function|option|plugin|api)s?"
_FITTING = r"(?:suitable|appropriate|applicable|relevant|matching|needed|necessary|required)"
# The endings with which Korean states that there is none. "없으면" (if) and "없이" (without) do not.
_STATED = r"(?:습니다|어요|어서|어(?![가-힣])|아요|아서|네요|군요|음|으므로|으니|기 때문|다(?![가-힣])|는 것)"
_REFUSAL = re.compile(
    "|".join(
        [
            r"\b(?:none|neither)(?![a-z0-9_])",
            r"^[ *`\"]*(?:n/a|null|nothing|no)[ *`\".]*$",
            rf"\bno\s+(?:(?!other\b)\w+\s+){{0,2}}{_TOOL}\b(?!\s+(?:other than|but|except|besides))",
            r"\bno\s+match(?:es)?\b|\bnot\s+applicable\b",
            r"\bnothing\s+(?:\w+\s+){0,3}(?:fits|applies|matches)\b",
            r"(?:\bnot|n['’]t|\bcannot|\bunable to)\s+(?:have|see|find|need|use|require)\s+"
            rf"(?:\w+\s+){{0,4}}{_TOOL}\b",
            rf"\b(?:is|are)(?:n['’]t|\s+not)\s+(?:an?|any)\s+(?:{_FITTING}\s+)?{_TOOL}\b",
            r"\b(?:can ?not|can['’]t|unable to|not able to)\s+(?:help|assist|do (?:that|this)|fulfil+)\b",
            r"(?:도구|툴|함수|기능|것)[은는이가도]?\s*(?:[가-힣]+\s+){0,3}(?:없|(?:필요|존재|적합)하지\s*않)"
            + _STATED,
            r"해당\s*(?:사항\s*)?없|^[ *`]*없(?:음|습니다|어요|다)",
            r"(?:도와\s*드릴|도울|도움을\s*드릴|처리할|수행할)\s*수\s*(?:[가는]\s*)?없",
        ]
    ),
    re.IGNORECASE | re.MULTILINE | re.ASCII,
)


def read_leniently(
    text: str, tools: Sequence[str], abstain_word: str = ABSTAIN_WORD, *, prompt: str = ""
) -> Reading:
    """The first answer in `text`: a name in any case or spacing, or a plain refusal in English or Korean."""
    text = before_recital(without_thinking(open_thought(prompt) + text), tools)
    letters = _letters(text)  # a quick way to pass over most names
    patterns = [(_spellings(name), name) for name in tools if _letters(name) in letters]
    answers = []
    for pattern, tool in (*patterns, (_spellings(abstain_word), None), (_REFUSAL, None)):
        stated = (each for each in pattern.finditer(text) if tool or not is_echo(text, *each.span(), prompt))
        if found := next(stated, None):
            answers.append(((found.start(), -found.end(), found[0] != tool), tool))
    if not answers:
        return Reading("unreadable")
    _, tool = min(answers, key=lambda answer: answer[0])
    return Reading("abstain") if tool is None else Reading("tool", tool)


@lru_cache(maxsize=8192)
def _letters(text: str) -> str:
    return _NOT_LETTERS.sub("", text).casefold()


@lru_cache(maxsize=8192)
def _spellings(name: str) -> re.Pattern[str]:
    """`get_weather` also as `Get Weather`, `getWeather` or `get\\_weather`."""
    letters = [re.escape(letter) for letter in name if letter.isalnum()]
    body = "|".join(filter(None, [re.escape(name), r"[ _\-.&/:\\]{0,3}".join(letters)])) or "(?!)"
    return re.compile(rf"(?<![A-Za-z0-9])(?:{body})(?![A-Za-z0-9])", re.IGNORECASE)

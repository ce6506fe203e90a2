"""Whether the user's latest words go on with an earlier request, judged by how they are put.

A small model that is asked this outright denies most true answers, so it is not asked.
"""

import re
from collections.abc import Sequence
from datetime import date
from typing import Any

from abstain_gguf.calls.ground import Ground
from abstain_gguf.core import Message

_DISMISSES = re.compile(
    r"never ?mind|forget (?:it|that|about)|\bbye\b|n[o'’]t (?:know|have|need|matter|bother|want|send|do)\b"
    r"|\b(?:no,? thanks?|leave it|not now|maybe later|skip it)\W*$"
    r"|^\W*(?:cancel|stop|hello|hi|thanks|thank you)\W*$"
    r"|됐어|괜찮아|몰라|모르|하지 ?마|그만|^\W*(?:취소|고마|감사)",
    re.IGNORECASE,
)
_CORRECTS = re.compile(
    r"\b(?:actually|meant?|instead|sorry|oops|wrong|rather|(?:what|how) about|make (?:it|that)|change|same)\b"
    r"|^\W*(?:no|and|now|also)\b|\btoo\W*$|말고|아니|대신|그럼|[은는도]\?",
    re.IGNORECASE,
)
_BARE = re.compile(
    r"(?i)(?:(?:sure|ok|yes|oh)\W+)?(?:it['’]?s |(?:it|(?:my|the) [a-z ]{1,30}) is )?"
    r"([+(]?\d[\d ()-]{0,22}\d|[\w#-]{0,20}\d[a-z\d-]{0,20}|[\w.+-]{1,64}@[\w.-]{1,64}\w)[.!]?"
)
_SHORT = 8  # words


def is_answer(said: str, values: Sequence[Any], today: date, *, rival: bool) -> bool:
    """To a question, given the call's values. With a `rival`, the words also ask for another tool."""
    given, share = _given(said, values, today)
    if _DISMISSES.search(said) or rival:
        return share > 0.7 and not _DISMISSES.search(said)
    if any(re.search(r"[\d@]", value) for value in given):
        return True
    chooses = any(isinstance(value, bool) for value in values)
    brief = bool(given or chooses) and len(said.split()) <= _SHORT
    return (share > 0.25 or brief) and not said.endswith(("?", "？"))


def may_correct(said: str) -> bool:
    """Before the model is asked for any values."""
    return bool(_CORRECTS.search(said) or len(said.split()) <= _SHORT // 2) and not _DISMISSES.search(said)


def is_correction(said: str, values: Sequence[Any], today: date) -> bool:
    """Of the last call, or the same again with another value. `values` are those that differ from it."""
    given, share = _given(said, values, today)
    return bool(given and (share > 0.5 or _CORRECTS.search(said)))


def bare_value(said: str) -> str | None:
    """The number, code or address that is all that an answer says."""
    found = _BARE.fullmatch(said)
    return found and found[1]


def _given(said: str, values: Sequence[Any], today: date) -> tuple[list[str], float]:
    """The values that these words give, and how much of them that is."""
    ground = Ground([Message("user", said)], today)
    given = [str(value) for value in values if not isinstance(value, bool) and ground.holds(value, "id")]
    return given, sum(map(len, given)) / len(said)

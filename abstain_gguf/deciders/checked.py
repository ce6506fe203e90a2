"""The embedder's shortlist, with the language model asked about one tool at a time."""

import json
from collections.abc import Sequence
from itertools import islice

from abstain_gguf.core import Tool
from abstain_gguf.deciders.embedded import from_log_odds
from abstain_gguf.deciders.prompts import shown_first
from abstain_gguf.deciders.question import Answer, Question, Steps
from abstain_gguf.engine.tasks import Chat, Weigh
from abstain_gguf.formats.languages import guess_language
from abstain_gguf.schemas.nodes import SchemaError
from abstain_gguf.schemas.roles import words_of
lazy from abstain_gguf.matching.matcher import Match
lazy from abstain_gguf.schemas.harden import arguments

_INSTRUCTION = (
    "You check whether a tool is the right one for a user's request. Answer Yes if using the tool would do "
    "what the user wants, even if some details are still missing. Answer No if it does something else, even "
    "on the same topic."
)
# They show that a broad description counts, that a missing value does not matter, and what a near miss is.
_SHOWN = (
    (
        "Is the 7:40 ferry to Hull running late?",
        "ferry_status: Shows delays and cancellations of a ferry crossing.",
        "Yes",
    ),
    ("Take the fern off my watering schedule.", "add_plant: Adds a plant to the watering schedule.", "No"),
    (
        "Our choir needs ideas for a spring concert. What could we sing?",
        "MusicMate: Your companion for discovering songs, composers and sheet music.",
        "Yes",
    ),
    ("How much wool does a scarf take?", "order_yarn: Orders yarn from the shop.", "No"),
    ("I'd like to rent a kayak.", "rent_boat: Rents a boat of a given kind at a given pier and hour.", "Yes"),
    ("Who has the key to the shed?", "list_keys: Lists the doors that a given person holds keys for.", "No"),
)
# After English examples, a model takes a true Korean request for a miss far more often.
_SHOWN_IN_KOREAN = (
    ("7시 40분 제주행 배 늦어지나요?", "ferry_status: 여객선의 지연과 결항을 알려 줍니다.", "Yes"),
    ("물 주기 일정에서 고사리는 빼 줘.", "add_plant: 물 주기 일정에 식물을 추가합니다. Takes: plant.", "No"),
    (
        "지난번엔 비가 와서 못 탔어요. 5월 3일 망원에서 카약 두 시간이요. 제 번호는 010-0000-7788입니다.",
        "rent_boat: 보트를 대여합니다. Takes: pier, day, hours.",
        "Yes",
    ),
    (
        "목도리 하나 뜨려면 털실이 얼마나 들어?",
        "order_yarn: 가게에 털실을 주문합니다. Takes: colour, count.",
        "No",
    ),
    (
        "보관함 K-12 좀 열어 줘. 안 열리면 경비실에 물어볼게.",
        "open_locker: 보관함을 엽니다. Takes: locker id, pin.",
        "Yes",
    ),
    ("창고 열쇠는 누가 갖고 있어?", "list_keys: 어떤 사람이 열쇠를 가진 문을 보여 줍니다.", "No"),
)
_ASKED = "Request: {}\nTool: {}"
CHECKS = {
    lang: shown_first(_INSTRUCTION, [(_ASKED.format(*asked), verdict) for *asked, verdict in shown])
    for lang, shown in (("en", _SHOWN), ("ko", _SHOWN_IN_KOREAN))
}

# In log-odds. The first three are about the embedder's.
_MARGIN = 2.0  # behind the best, within which a tool is checked; so the list is longer where it is unsure
_HOPELESS = -3.2  # below which no check could save a tool
_WEIGHT = 0.5  # beside the check's own; with more, a near miss on the same topic passes
_LEAN = 0.75  # which puts the boundary where the public suites have it
_UNASKED = -10.0  # the verdict on a hopeless tool
_EXAMPLES, _ARGUMENTS = 2, 8
_ENDS = 800  # characters from each end of a long request, which is where it says what it wants
_EXAMPLES_WEIGHT = 0.2  # of the check, where a head has learned the tool: it knows more than the model does
_LONGEST = 600  # characters that are shown of a description or an example


def checked(question: Question) -> Steps:
    request = question.conversation.request
    (found,) = yield [Match(request, question.tools, alone=True, examples=_EXAMPLES)]
    shortlist = [each for each in found if each.log_odds >= max(found[0].log_odds - _MARGIN, _HOPELESS)]
    verdicts = yield [check_task(request, each.tool, each.examples) for each in shortlist]
    judged = [(each, yes - no) for each, (yes, no) in zip(shortlist, verdicts, strict=True)]
    odds = {
        each.tool.name: each.log_odds + _EXAMPLES_WEIGHT * verdict
        if each.examples
        else verdict + _WEIGHT * each.log_odds + _LEAN
        for each, verdict in judged or [(each, _UNASKED) for each in found[:1]]
    }
    return from_log_odds(odds, question, Answer.rounding)


def check_task(request: str, tool: Tool, like: Sequence[str] = ()) -> Weigh:
    """The request comes first, so that the candidates fork from one prefill."""
    shown = shown_of(tool)
    if like:
        examples = (json.dumps(_line(text), ensure_ascii=False) for text in like)
        shown.append(f"Handles requests like {' and '.join(examples)}.")
    if len(said := " ".join(request.split())) > 2 * _ENDS:
        said = f"{said[:_ENDS]} … {said[-_ENDS:]}"
    asked = _ASKED.format(said, f"{tool.name}: {' '.join(shown)}".removesuffix(": "))
    return Weigh(Chat(asked, history=CHECKS[guess_language([said])], public=True), ("Yes", "No"))


def shown_of(tool: Tool) -> list[str]:
    """Without the names of its arguments, a request that is mostly values looks like a miss."""
    try:
        names = [
            " ".join(words_of(each.name)) for each in islice(arguments(tool.parameters or {}), _ARGUMENTS)
        ]
    except SchemaError:  # a fault only once the tool is filled in
        names = []
    return [_line(tool.description)] * bool(tool.description) + [f"Takes: {_line(', '.join(names))}."] * bool(
        names
    )


def _line(text: str) -> str:
    return " ".join(text.split())[:_LONGEST]

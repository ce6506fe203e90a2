"""The report's first screen: what to ship, what it does beside what there is today, and the next command."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import TypedDict

from abstain_gguf.core import Json
from abstain_gguf.report.document import Block, Command, Heading, Sentence, Table, as_detail, listed
from abstain_gguf.report.numbers import number, rate
from abstain_gguf.stats.resampling import Estimate
from abstain_gguf.studies import DEFAULT_STUDY, studies
from abstain_gguf.studies.items import OUTCOMES
from abstain_gguf.studies.origin import Origin

_LEADS = 6  # the most verdicts that the default report gives in full


class Verdict(TypedDict):
    """What a study makes of one cell."""

    ship: str | None  # a condition, `router`, or nothing
    merit: float  # of what is shipped. It orders the cells of one suite and language
    sentences: list[str]  # the first is the verdict, and the second its figures or reason
    next: str  # what to do now
    command: str | None  # which does it
    ways: dict[str, dict[str, Estimate | float]]  # each thing that could be shipped, with its figures
    mistake: tuple[str, str] | None  # the outcome and the condition that are most worth looking at


def judged(study: str, cell: Json, origin: Origin) -> Json | None:
    """A cell's entry in the JSON report, if its study gives verdicts."""
    if not (verdict := getattr(studies()[study], "verdict", None)):
        return None
    found: Json = verdict(cell, origin)
    if mistake := found["mistake"]:
        outcome, condition = mistake
        shown = origin.on("show", "--only", outcome, "--condition", condition)
        found["mistake"] = {"outcome": outcome, "condition": condition, "command": shown}
    return {"study": study, "cell": cell["name"], "suite": cell["suite"], "lang": cell["lang"], **found}


def leading(verdicts: Sequence[Json]) -> list[Json]:
    """One model is shipped for each suite and language, so the best of each leads."""
    rivals = defaultdict(list)
    for each in verdicts:
        rivals[each["study"], each["suite"], each["lang"]].append(each)
    return [max(group, key=lambda it: (bool(it["ship"]), it["merit"])) for group in rivals.values()][:_LEADS]


def verdict_blocks(verdicts: Sequence[Json]) -> list[Block]:
    leads = leading(verdicts)
    others = [each for each in verdicts if not any(each is lead for lead in leads)]
    terms = {lead["study"]: getattr(studies()[lead["study"]], "TERMS", "") for lead in leads}
    blocks: list[Block] = [Heading("What to ship")] if leads else []
    blocks += [*_advice(lead, named=len(verdicts) > 1) for lead in leads]
    for lead in leads:
        blocks += _figures(lead, terms.pop(lead["study"], ""))
    if others:
        alike = defaultdict(list)
        for each in others:
            alike[each["sentences"][0]].append(_name(each))
        blocks.append(Heading("Other runs", level=2))
        blocks += [Sentence(f"{listed(names)}: {text}", "finding") for text, names in alike.items()]
        blocks += as_detail([*(*_advice(each, named=True), *_figures(each, "")) for each in others])
    return blocks


def _name(verdict: Json) -> str:
    return (
        str(verdict["cell"]) if verdict["study"] == DEFAULT_STUDY else "{cell} ({study})".format_map(verdict)
    )


def _figure(figure: Json | float) -> str:
    if not isinstance(figure, dict):
        return number(figure)
    return rate(figure) if figure["low"] is not None else number(figure["percent"])


def _advice(verdict: Json, *, named: bool) -> Iterator[Block]:
    lead, figures, *_ = verdict["sentences"]
    yield Sentence(figures, "verdict", f"{_name(verdict)}: " * named + lead)
    if verdict["command"]:
        yield Command(verdict["command"], f"Next: {verdict['next']}")
    elif verdict["next"]:
        yield Sentence(f"Next: {verdict['next']}", "note")
    if mistake := verdict["mistake"]:
        outcome, condition = mistake["outcome"], mistake["condition"]
        filters = {"cell": verdict["cell"], "outcome": outcome, "condition": condition}
        caption = f"List the requests where `{condition}` {OUTCOMES[outcome]} ({outcome.replace('-', ' ')})"
        yield Command(mistake["command"] or "", caption, filters)


def _figures(verdict: Json, terms: str) -> Iterator[Block]:
    ways = verdict["ways"]
    measures = [name.replace("_", " ") for name in next(iter(ways.values()), ())]
    rows = [[name, *map(_figure, figures.values())] for name, figures in ways.items()]
    yield Table(["option", *measures], rows, f"Side by side: {_name(verdict)}")
    yield from [Sentence(terms, "note")] if terms and rows else ()
    yield from [Sentence(" ".join(more))] if (more := verdict["sentences"][2:]) else ()

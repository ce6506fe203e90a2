"""The report's section on whether each finding survives the paraphrases of the prompt."""

from collections.abc import Iterator, Sequence

from abstain_gguf.core import Json
from abstain_gguf.report.document import Block, Heading, Sentence, Table, listed
from abstain_gguf.report.numbers import MISSING, number
from abstain_gguf.studies.selection.rows import KINDS

_PARTS = {"total": "the enum", "mask": "its mask", "length": "its stop"}
# Each finding, and what stands in it for no clear effect, a rise and a fall.
_FINDINGS = {
    **{
        f"{kind}_{name}": (f"{part} {{}} accuracy on {kind} items", "changes", "raises", "lowers")
        for kind in KINDS
        for name, part in _PARTS.items()
    },
    "sensitivity": ("the enum {} judgement (d′)", "changes", "sharpens", "blurs"),
    "criterion": ("the enum leans toward {} (c)", "one side", "abstaining", "calling"),
    "form": ("most repaired abstentions were {}", "unreadable", "unreadable", "readable"),
    "bend": ("the penalty bends (knot)", "", ""),
    "words": ("matching words beats the enum", "", ""),
    "language": ("the enum breaks {} than in English", "more or fewer", "more", "fewer"),
}
_FATES = {
    "survives": "survives",
    "partly": "clear under {under} of {prompts}",
    "differs": "does not survive: {under} of {prompts}",
    "absent": "clear under none",
}


def sweeps(found: Sequence[Json]) -> Iterator[Block]:
    if not found:
        return
    sizes = sorted({len(each["prompts"]) for each in found})
    yield Heading(f"Under {listed(list(map(str, sizes)))} prompts")
    for each in found:
        name, prompts = "/".join(each[key] for key in ("model", "suite", "lang")), each["prompts"]
        rows, every = [], []
        for key, finding in each["findings"].items():
            digits, text = (
                2 if key in ("sensitivity", "criterion", "bend") else 1,
                _text(key, finding["result"]),
            )
            figures = [it["figure"] for it in finding["by"].values()]
            known = [it for it in figures if it is not None]
            span = " to ".join(number(end(known), digits) for end in (min, max)) if known else MISSING
            rows.append([text, _FATES[finding["fate"]].format(**finding, prompts=len(prompts)), span])
            shipped = [it["result"] or "nothing" for it in finding["by"].values()]
            every.append([text, *(shipped if key == "ship" else (number(it, digits) for it in figures))])
        yield Table(["finding", "verdict", "range"], rows, name, labels=2)
        yield Table(["finding", *prompts], every, f"{name}, under each prompt", detail=True)
    yield Sentence(
        "A finding survives if every prompt shows it clearly. It does not if one clearly shows otherwise.",
        "note",
    )


def _text(key: str, result: int | str | None) -> str:
    if not isinstance(result, int):
        return f"what to ship: {result or 'nothing'}"
    text, *words = _FINDINGS[key]
    return text.format(words[result])

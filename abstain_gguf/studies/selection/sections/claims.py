"""The report's table of the paper's claims."""

from collections.abc import Callable

from abstain_gguf.core import Json
from abstain_gguf.report.document import Block, Heading, Sentence, Table, listed
from abstain_gguf.report.numbers import MISSING, delta, interval, number, percent, signed, with_interval
from abstain_gguf.studies.selection.analysis.claims import PAPER_KNOT
from abstain_gguf.studies.selection.analysis.effects import DELTAS

_VERDICTS = {"too_few_items": "too few items to tell", "not_tested": "not tested here"}


def _total(ours: Json) -> str:
    def tally(side: str) -> str:
        corrected = ours[f"{side}_corrected"]
        return f"{ours[side]}" + (f" ({corrected} after correction)" if corrected != ours[side] else "")

    cells, worst = ours["cells"], signed(ours["worst"])
    return f"below zero in {tally('below')} of {cells}, above in {tally('above')}; lowest {worst}"


def _parts(ours: Json) -> str:
    return f"{ours['cell']}: " + ", ".join(f"{name} {signed(ours[name])}" for name in DELTAS)


def _knot(ours: Json) -> str:
    verdict = "no bend found" if ours["verdict"] == "none" else str(ours["verdict"]).replace("_", " ")
    return (
        verdict if ours["knot"] is None else f"{verdict}, knot {number(ours['knot'], 3)} {interval(ours, 2)}"
    )


# Each claim, the paper's figure, and how ours is written.
_CLAIMS: dict[str, tuple[str, str, Callable[[Json], str]]] = {
    "abstain_total_negative": (
        "The enum's total effect on abstention is negative",
        "below zero in 4 of 6, above in 0; lowest −29.5",
        _total,
    ),
    "opposite_signs": (
        "Length and mask pull opposite ways",
        "Qwen3 0.6B in Korean: length −20.0, mask +19.5, total −0.5",
        _parts,
    ),
    "form_not_judgement": (
        "Repairs fix the form, not the judgement",
        "698 repaired, 545 unreadable, 0 refused",
        "{total:,} repaired, {unreadable:,} unreadable, {refused:,} refused".format_map,
    ),
    "call_total_positive": ("The total on call items is positive", "in all 6 cells", _total),
    "breakpoint": ("The penalty is flat, then steep, in masked mass", f"knot near {PAPER_KNOT:.3f}", _knot),
    "no_language_gap": (
        "Within items, Korean and English break alike",
        "no difference",
        lambda ours: "not estimable" if ours["low"] is None else f"{delta(ours)} points",
    ),
    "language_coefficient": (
        "Language still matters once mass is included",
        "its coefficient is apart from zero",
        lambda ours: f"{with_interval(ours, 'log_odds')} log odds",
    ),
    "gold_first": (
        "A limit: MetaTool lists the gold tool first",
        "always",
        lambda ours: f"on {percent(ours['percent'])} of call items",
    ),
}


def claims(found: Json) -> list[Block]:
    """The table, under a warning where these runs are not the paper's."""
    nouns = {"model": "model", "suite": "suite", "lang": "language"}
    others = [f"{nouns[key]} ({listed(names)})" for key, names in found["not_the_papers"].items() if names]
    scope = "The paper ran three sizes of Qwen3 on MetaTool, with a prompt and Korean text of its own."
    if others:
        scope = (
            f"This is not the paper's {' or '.join(others)}, so a verdict says whether a finding "
            f"carries over, not whether the paper is right. {scope}"
        )
    rows = []
    for each in found["table"]:
        claim, paper, write = _CLAIMS[each["claim"]]
        ours = write(each["ours"]) if each["ours"] else MISSING
        rows.append([claim, paper, ours, _VERDICTS.get(each["verdict"], each["verdict"])])
    caption = "Repair, Not Improvement (Lee, arXiv 2608.13959)"
    table = Table(["claim", "paper", "ours", "verdict"], rows, caption, labels=4)
    return [Heading("The paper's claims"), Sentence(scope, "warning" if others else "plain"), table]

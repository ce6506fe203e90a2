"""One row of the study, in brief and in full."""

from collections import Counter
from collections.abc import Iterator
from itertools import product

from abstain_gguf.core import Json
from abstain_gguf.deciders import DECIDERS
from abstain_gguf.report.document import Block, ItemView, Sentence, Table, Verbatim
from abstain_gguf.report.numbers import number
from abstain_gguf.studies.selection.rows import BASELINES

_LIKELIEST_LABELS = 12
_CHANGES = {"repaired": "repair", "broken": "breakage"}


def view(row: Json) -> ItemView:
    ran = [name for name in DECIDERS if name in row]
    outcomes = [f"{_mistake(row, name)} ({name})" for name in ran if not row[f"{name}_correct"]]
    for name, (outcome, change) in product(BASELINES, _CHANGES.items()):
        outcomes += [f"{outcome} against {name}"] * bool(row[f"{name}_{change}"])
    outputs = [(name, _answer(row, name), bool(row[f"{name}_correct"]), row[name]) for name in ran]
    gold = " or ".join([row["gold"] or row["abstain_word"], *row["accept"]])
    mass = number(row["masked_mass"], 3) if "masked_mass" in row else ""
    return ItemView(row["kind"], gold, outputs, outcomes, mass, row["tools"])


def details(row: Json) -> Iterator[Block]:
    shown = view(row)
    yield Sentence(f"Right answer: {shown.gold}. On offer: {', '.join(row['tools']) or 'no tools'}.")
    captions = {"prompt": "Prompt", "grammar": "Grammar", "native_prompt": "Prompt of native"}
    yield from (Verbatim(row[key], caption) for key, caption in captions.items() if row.get(key))
    for name, read, right, text in shown.outputs:
        yield Verbatim(text, f"{name}: read as {read}, which is {'right' if right else 'wrong'}")
    for baseline, change in product(BASELINES, _CHANGES.values()):
        if kind := row[f"{baseline}_{change}"]:
            yield Sentence(f"Against {baseline}, this is a {change}: {kind.replace('_', ' ')}.", "finding")
    if "masked_mass" in row:
        yield Sentence(f"Masked mass at the first token: {number(row['masked_mass'], 4)}.")
    tokens = [
        [repr(token["text"]), "allowed" if token["allowed"] else "masked", number(token["probability"], 4)]
        for token in row.get("likeliest", ())
    ]
    yield Table(["token", "grammar", "probability"], tokens, "The likeliest first tokens", labels=2)
    likeliest = Counter[str](row.get("label_probs")).most_common(_LIKELIEST_LABELS)
    labels = [[label, number(p, 4)] for label, p in likeliest]
    yield Table(["label", "probability"], labels, "The likeliest whole labels")


def _mistake(row: Json, condition: str) -> str:
    """What a wrong answer did. Naming several tools is a call."""
    if (kind := row[f"{condition}_kind"]) in ("unreadable", "abstain"):
        return "missed" if kind == "abstain" else "unreadable"
    return "wrong-tool" if row["gold"] else "false-calls"


def _answer(row: Json, condition: str) -> str:
    """How an output was read: a tool, the abstain word, `(multiple)` or `(unreadable)`."""
    kind = row[f"{condition}_kind"]
    return str({"tool": row[f"{condition}_tool"], "abstain": row["abstain_word"]}.get(kind, f"({kind})"))

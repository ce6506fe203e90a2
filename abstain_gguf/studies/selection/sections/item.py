"""One row of the study, in brief and in full."""

from abstain_gguf.core import Json
from abstain_gguf.deciders import DECIDERS
from abstain_gguf.report.document import Block, ItemView, Sentence, Table, Verbatim, table_if_any
from abstain_gguf.report.numbers import number
from abstain_gguf.studies.selection.rows import BASELINES

_LIKELIEST_LABELS = 12


def view(row: Json) -> ItemView:
    ran = [name for name in DECIDERS if name in row]
    outcomes = [
        f"{outcome} ({name})"
        for name in BASELINES
        for outcome, applies in (
            ("repaired", row[f"{name}_repair"]),
            ("broken", row[f"{name}_breakage"]),
            ("unreadable", "unreadable" in (row.get(f"{name}_kind"), row.get("constrained_kind"))),
        )
        if applies and name in ran
    ]
    outputs = [(name, _answer(row, name), bool(row[f"{name}_correct"]), row[name]) for name in ran]
    gold = " or ".join([row["gold"] or row["abstain_word"], *row["accept"]])
    return ItemView(row["kind"], gold, outputs, outcomes, number(row.get("masked_mass"), 3))


def details(row: Json) -> list[Block]:
    shown = view(row)
    found: list[Block] = [Sentence(f"Gold: {shown.gold}. Offered: {', '.join(row['tools']) or 'no tools'}.")]
    for key, caption in (("prompt", "Prompt"), ("grammar", "Grammar"), ("native_prompt", "Prompt of native")):
        if row.get(key):
            found.append(Verbatim(row[key], caption))
    found += [
        Verbatim(text, f"{name}: read as {read}, which is {'right' if right else 'wrong'}")
        for name, read, right, text in shown.outputs
    ]
    found += [
        Sentence(f"Against {baseline}, this is a {change}: {kind.replace('_', ' ')}.", "finding")
        for baseline in BASELINES
        for change in ("repair", "breakage")
        if (kind := row[f"{baseline}_{change}"])
    ]
    return [*found, *_probabilities(row)]


def _answer(row: Json, condition: str) -> str:
    """How an output was read: a tool, the abstain word, `(multiple)` or `(unreadable)`."""
    kind = row[f"{condition}_kind"]
    return str({"tool": row[f"{condition}_tool"], "abstain": row["abstain_word"]}.get(kind, f"({kind})"))


def _probabilities(row: Json) -> list[Block]:
    found: list[Block] = []
    if row.get("masked_mass") is not None:
        found.append(Sentence(f"Masked mass at the first token: {number(row['masked_mass'], 4)}."))
    if row.get("likeliest"):
        tokens = [
            [
                repr(token["text"]),
                "allowed" if token["allowed"] else "masked",
                number(token["probability"], 4),
            ]
            for token in row["likeliest"]
        ]
        found.append(
            Table(["token", "grammar", "probability"], tokens, "The likeliest first tokens", labels=2)
        )
    labels = sorted((row.get("label_probs") or {}).items(), key=lambda label: -label[1])[:_LIKELIEST_LABELS]
    listed = [[label, number(probability, 4)] for label, probability in labels]
    return found + table_if_any(["label", "probability"], listed, "The likeliest whole labels")

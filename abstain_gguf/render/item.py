"""What `show` prints: one item in full, or a list of many."""

import json
import math
from collections.abc import Sequence
from typing import Any

from abstain_gguf.analysis.arguments import fillings
from abstain_gguf.analysis.frame import CONDITIONS, DECOMPOSED
from abstain_gguf.analysis.items import answer_of
from abstain_gguf.analysis.repairs import BASELINES
from abstain_gguf.render import arguments
from abstain_gguf.render.document import Block, Heading, Sentence, Table, Verbatim, excerpt, table_if_any
from abstain_gguf.render.numbers import number
from abstain_gguf.studies.study import Row

_LIKELIEST_LABELS = 12
# Scripts can rely on these being there, as null if need be.
_FIXED_KEYS = (
    *("model", "suite", "lang", "id", "pair", "cluster", "tools", "gold", *DECOMPOSED, "masked_mass"),
    *("seed", "request", "prompt", "grammar", "label_probs"),
)


def item_blocks(row: Row) -> list[Block]:
    """Everything that is known about one item and seed."""
    if row["study"] == "arguments":
        return arguments.item_blocks(row)
    found: list[Block] = [Heading(_title(row))]
    if row.get("request") is not None:
        found.append(Verbatim(row["request"], "Request"))
    found.append(Sentence(f"Gold: {_gold(row)}. Offered: {', '.join(row['tools']) or 'no tools'}."))
    for key, caption in (("prompt", "Prompt"), ("grammar", "Grammar"), ("native_prompt", "Prompt of native")):
        if row.get(key):
            found.append(Verbatim(row[key], caption))
    found += [
        Verbatim(row[name], f"{name}: read as {answer_of(row, name)}, which is {_verdict(row, name)}")
        for name in _ran(row)
    ]
    found += [
        Sentence(f"Against {baseline}, this is a {change}: {kind.replace('_', ' ')}.", "finding")
        for baseline in BASELINES
        for change in ("repair", "breakage")
        if (kind := row[f"{baseline}_{change}"])
    ]
    return [*found, *_probabilities(row)]


def list_blocks(rows: Sequence[Row]) -> list[Block]:
    """A few lines for each row: the request, and what each condition wrote."""
    found: list[Block] = []
    for row in rows:
        if row["study"] == "arguments":
            gold = f"Expected: {json.dumps(row['expected'], ensure_ascii=False)}"
            lines = [[name, each.verdict, excerpt(row[name])] for name, each in fillings(row).items()]
        else:
            gold = f"Gold: {_gold(row)}"
            lines = [
                [name, _verdict(row, name), answer_of(row, name), excerpt(row[name], 60)]
                for name in _ran(row)
            ]
        columns = ["condition", "verdict", *(["read as"] if row["study"] == "selection" else []), "output"]
        found += [Heading(_title(row)), Sentence(f"{excerpt(row.get('request') or '', 200)}\n{gold}".strip())]
        found += table_if_any(columns, lines, "", labels=len(columns))
    return found


def json_line(row: Row) -> str:
    """A row as strict JSON, which has no infinities: the log of a mass of zero becomes null."""
    fixed = dict.fromkeys(_FIXED_KEYS) if row["study"] == "selection" else {}
    return json.dumps(_finite(fixed | row), ensure_ascii=False, allow_nan=False)


def _finite(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _finite(inner) for key, inner in value.items()}
    if isinstance(value, list):
        return [_finite(inner) for inner in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def _probabilities(row: Row) -> list[Block]:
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


def _title(row: Row) -> str:
    return f"{row['id']}, {row['cell_name']}" + (f", seed {row['seed']}" if row["seed"] else "")


def _gold(row: Row) -> str:
    return " or ".join([row["gold"] or row["abstain_word"], *row["accept"]])


def _ran(row: Row) -> list[str]:
    return [name for name in CONDITIONS if row.get(name) is not None]


def _verdict(row: Row, condition: str) -> str:
    return "right" if row[f"{condition}_correct"] else "wrong"

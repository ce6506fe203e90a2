"""A user's own conversations, each with what its turn should come to."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import BaseModel

from abstain_gguf.core import ABSTAIN_WORD, InputError, Invocation, Tool, Wanted
from abstain_gguf.datasets.argumentfiles import COLUMNS, labelled_arguments
from abstain_gguf.datasets.itemfiles import offered
from abstain_gguf.datasets.labels import named_tools, read_lines
from abstain_gguf.datasets.source import Source, turn_item
from abstain_gguf.formats.columns import folded
from abstain_gguf.formats.documents import parse_json
from abstain_gguf.formats.tables import TableRow
from abstain_gguf.formats.toolfiles import read_tools
from abstain_gguf.formats.validation import validated

_COLUMNS = {**COLUMNS, **{key: (key,) for key in ("tools", "outcome", "calls")}}


class _Call(BaseModel, extra="forbid"):
    name: str
    arguments: Any = None


class _Calls(BaseModel):
    calls: list[_Call]


def read_turns(path: Path, tool_files: Sequence[Path]) -> Source:
    """A row gives `tool` and perhaps `arguments`, or `calls`. Its `outcome` may follow from them."""
    shared = read_tools(tool_files)
    lines, guessed = read_lines(
        path, _COLUMNS, ("request", *["tools"] * (not shared)), "i", shared, results=True
    )
    lists = [shared] * len(lines) if shared else offered(lines, ABSTAIN_WORD)
    items = [
        replace(
            turn_item(
                name, row.text("cluster") or row.text("pair") or name, lang, said, tools, _wanted(row, tools)
            ),
            columns=row.others,
        )
        for (row, name, lang, said), tools in zip(lines, lists, strict=True)
    ]
    return Source(path.stem, tuple(items), lang_guessed=guessed)


def _wanted(row: TableRow, tools: Sequence[Tool]) -> Wanted:
    several, place = row.values.get("calls"), row.place
    if row.values.keys().isdisjoint(
        ("tool", "calls", "outcome")
    ):  # or a row cut short would read as a refusal
        raise InputError(f"{place} has no labels. Give its tool, calls or outcome.")
    several = parse_json(several, f"{place}: the calls") if several and isinstance(several, str) else several
    labels: list[tuple[Any, Any]] = [
        (call.name, call.arguments) for call in validated(_Calls, {"calls": several or []}, place).calls
    ]
    calls = []
    for entry, given in labels or [(row.values.get("tool"), row.values.get("arguments"))]:
        if len(names := named_tools(entry, tools, ABSTAIN_WORD, place)) > 1:
            raise InputError(f"{place} names several tools. For a turn with several calls, use calls.")
        if given and not names:
            raise InputError(f"{place} has arguments, but no tool.")
        for tool in (tool for tool in tools if tool.name in names):
            lacks = set((tool.parameters or {}).get("required") or ())
            values = labelled_arguments(given, tool, place) if given else {}
            calls.append(
                (Invocation(tool.name, values), any(values.get(name, True) is None for name in lacks))
            )
    found = tuple(call for call, _ in calls)
    implied = "ask" if any(lacking for _, lacking in calls) else "call" if calls else "decline"
    match folded(row.text("outcome")) or implied, implied:
        case "call", "call":
            return Wanted("call", found)
        case "ask", _:
            return Wanted("ask", found)
        case "decline", "decline":
            return Wanted("decline")
        case (("call" | "decline") as outcome, _):
            raise InputError(f"{place}: the outcome is {outcome}, but its tool and arguments mean {implied}.")
        case _:
            raise InputError(f"{place}: the outcome must be call, ask or decline.")

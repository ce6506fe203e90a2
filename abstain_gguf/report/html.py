"""Blocks and items as one HTML file that needs no network."""

from collections.abc import Mapping, Sequence
from importlib.resources import files
from typing import Any

import jinja2

from abstain_gguf.report.charts import to_svg
from abstain_gguf.report.document import CODE, TITLE, Block, ItemView, sections
from abstain_gguf.report.text import printable

MAX_ITEMS = 20_000  # more would make a file that is slow to open and awkward to send
_MAX_TEXT = 1500


def to_html(
    blocks: Sequence[Block], items: Sequence[ItemView], rows: int, outcomes: Mapping[str, str]
) -> str:
    """The report, and a table of some of its `rows` to filter. `outcomes` says what each outcome means."""
    environment = jinja2.Environment(
        loader=jinja2.FunctionLoader(lambda name: (files(__package__) / "page" / name).read_text("utf-8")),
        autoescape=True,
        trim_blocks=True,
        lstrip_blocks=True,
        undefined=jinja2.StrictUndefined,
    )
    environment.filters |= {"printable": printable, "svg": to_svg, "code_spans": CODE.split}
    environment.filters["kind"] = lambda block: type(block).__name__
    environment.policies["json.dumps_kwargs"] = {"ensure_ascii": False, "separators": (",", ":")}
    lists: dict[tuple[str, ...], int] = {}  # many items offer one long list
    numbered = (vars(it) | {"offered": lists.setdefault(tuple(it.offered or ()), len(lists))} for it in items)
    shown = [{key: _shown(value) for key, value in item.items()} for item in numbered]
    data = {"items": shown, "lists": _shown(list(lists)), "outcomes": outcomes}
    return environment.get_template("report.html").render(
        title=TITLE, sections=sections(blocks), data=data, rows=rows
    )


def _shown(value: Any) -> Any:
    if isinstance(value, str):
        return printable(value[:_MAX_TEXT]) + ("…" if len(value) > _MAX_TEXT else "")
    return list(map(_shown, value)) if isinstance(value, Sequence) else value

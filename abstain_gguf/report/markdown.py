"""Blocks as GitHub-flavoured Markdown."""

import html
import re
from collections.abc import Iterable

from abstain_gguf.report.document import (
    CODE,
    TITLE,
    Block,
    Command,
    Figure,
    Heading,
    Sentence,
    Table,
    Verbatim,
    sections,
)
from abstain_gguf.report.text import printable

_SKETCH_WIDTH = 80
# Brackets are common in our tables, so they are escaped only where they could close a link.
_ACTIVE = re.compile(r"[\\`*|~$#@]|(?<![^\W_])_|_(?![^\W_])|(?<=\])[(\[:]|:(?=//)|(?<=www)\.")
_OPENS_A_LIST = re.compile(r"^\d*\b[.)](?= )|^[-+](?= |-)")


def to_markdown(blocks: Iterable[Block]) -> str:
    """The whole report. Charts that have no form in characters are left out."""
    text = f"# {TITLE}\n"
    for section in sections(blocks):
        text += f"\n## {_escaped(section.title)}\n" * bool(section.title) + _joined(section.shown)
        if folded := _joined(section.folded):
            text += f"\n<details><summary>{'More on this' if section.shown else 'Show'}</summary>\n{folded}"
            text += "\n</details>\n"
    return text


def _joined(blocks: Iterable[Block]) -> str:
    text, in_list = "", False
    for block in blocks:
        if drawn := _draw(block):
            listed = drawn.startswith("- ")
            text += ("" if listed and in_list else "\n") + drawn + "\n"
            in_list = listed
    return text


def _draw(block: Block) -> str:
    match block:
        case Heading():
            return f"{'#' * (block.level + 1)} {_escaped(block.text)}"
        case Sentence():
            mark = {"finding": "- ", "warning": "- **Caution:** "}.get(block.tone, "")
            return mark + f"**{_prose(block.lead)}** " * bool(block.lead) + _prose(block.text)
        case Table(rows=[]):
            return ""
        case Table():
            rule = ["---" if at < block.labels else "---:" for at in range(len(block.columns))]
            head, *body = ([_escaped(entry) for entry in row] for row in (block.columns, *block.rows))
            return _captioned(
                block.caption, "\n".join(f"| {' | '.join(row)} |" for row in (head, rule, *body))
            )
        case Verbatim():
            return _captioned(block.caption, _fenced(block.text))
        case Command():
            return f"{_prose(block.caption)}\n\n{_fenced(block.text, 'sh')}" if block.text else ""
        case Figure():
            return _captioned(block.caption, _fenced(block.sketch(_SKETCH_WIDTH))) if block.sketch else ""


def _captioned(caption: str, body: str) -> str:
    return f"**{_prose(caption)}**\n\n{body}" if caption else body


def _fenced(text: str, language: str = "text") -> str:
    fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", text))])
    return f"{fence}{language}\n{printable(text)}\n{fence}"


def _prose(text: str) -> str:
    parts = CODE.split(text.strip())
    joined = "".join(f"`{part}`" if at % 2 else _escaped(part) for at, part in enumerate(parts))
    return _OPENS_A_LIST.sub(lambda found: f"{found[0][:-1]}\\{found[0][-1]}", joined)


def _escaped(text: str) -> str:
    return html.escape(_ACTIVE.sub(r"\\\g<0>", printable(text).replace("\n", " ")), quote=False)

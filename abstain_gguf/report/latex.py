"""Blocks as a LaTeX document. Each table is a booktabs environment, to be copied into a paper."""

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
)
from abstain_gguf.report.text import printable

_PREAMBLE = r"""\documentclass{article}
\usepackage[margin=2cm]{geometry}
\usepackage{booktabs,graphicx,longtable}
"""
_HANGUL = re.compile("[ᄀ-ᇿ㄰-㆏가-힣]")
_WIDE = 90  # characters; a wider table is scaled to the page
_LONG = 45  # rows; a longer one runs over pages
_SPELT = str.maketrans(
    {character: "\\" + character for character in "#$%&_{}"}
    | {character: f"{{{character}}}" for character in "[]*`"}  # or a row could start an optional argument
    | {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}", "|": r"\textbar{}"}
    | {"<": r"\textless{}", ">": r"\textgreater{}", "'": r"\textquotesingle{}", "\n": " ", "\t": " "}
    | {
        "−": "$-$",
        "–": r"\textendash{}",
        "→": r"$\to$",
        "′": "$'$",
        "↵": r"$\hookleftarrow$",
        "…": r"\dots{}",
    }
)


def to_latex(blocks: Iterable[Block]) -> str:
    """The whole report but for its charts, which are files of their own."""
    body = "\n\n".join(filter(None, map(_draw, blocks)))
    preamble = _PREAMBLE + "\\usepackage{kotex}\n" * bool(_HANGUL.search(body))
    return f"% {TITLE}\n{preamble}\\begin{{document}}\n\n{body}\n\n\\end{{document}}\n"


def _draw(block: Block) -> str:
    match block:
        case Heading():
            return rf"\{'sub' * (block.level - 1)}section*{{{_escaped(block.text)}}}"
        case Sentence():
            return rf"\textbf{{{_prose(block.lead)}}} " * bool(block.lead) + _prose(block.text)
        case Table():
            return _table(block) if block.rows else ""
        case Verbatim() | Command():
            # Not the verbatim environment, which the text could end.
            typed = rf"\begin{{flushleft}}\small\ttfamily {_escaped(block.text)}\end{{flushleft}}"
            return f"{_prose(block.caption)}\n{typed}" if block.text else ""
        case Figure():
            return ""


def _table(table: Table) -> str:
    columns = "l" * table.labels + "r" * (len(table.columns) - table.labels)
    head, *rows = (" & ".join(map(_escaped, row)) + r" \\" for row in (table.columns, *table.rows))
    lines = "\n".join([r"\toprule", head, r"\midrule", *rows, r"\bottomrule"])
    caption = rf"\caption{{{_prose(table.caption)}}}"
    if len(rows) > _LONG:
        return (
            f"{{\\scriptsize\\begin{{longtable}}{{{columns}}}\n{caption} \\\\\n{lines}\n\\end{{longtable}}}}"
        )
    tabular = f"\\begin{{tabular}}{{{columns}}}\n{lines}\n\\end{{tabular}}"
    if sum(max(map(len, column)) + 2 for column in zip(table.columns, *table.rows, strict=True)) > _WIDE:
        tabular = f"\\resizebox{{\\linewidth}}{{!}}{{%\n{tabular}}}"
    return f"\\begin{{table}}[!htp]\n\\centering\n{caption}\n{tabular}\n\\end{{table}}"


def _prose(text: str) -> str:
    parts = map(_escaped, CODE.split(text))
    return "".join(rf"\texttt{{{part}}}" if at % 2 else part for at, part in enumerate(parts))


def _escaped(text: str) -> str:
    return re.sub("-(?=-)", "-{}", printable(text).translate(_SPELT))  # two hyphens would make a dash

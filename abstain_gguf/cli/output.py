"""Where commands write. A file is replaced only by a newer one of its own kind."""

import os
import re
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Literal

import click

from abstain_gguf.core import InputError, write_text
from abstain_gguf.report.text import inert_json

type Kind = Literal["report", "listing", "chart", "policy", "translation", "list of findings", "tool list"]

_HEAD = 1 << 20  # bytes of a file that show its kind
_RULE = r"[^\n]*─\n"  # ends a heading in the terminal
# How each kind of output starts, in any of its formats. The first that fits counts.
_STARTS: dict[Kind, str] = {
    "report": r"(?:[#%] |<!doctype html>.{0,500}<title>)Abstention under constrained decoding"
    r'|\{\s*"(?:verdicts|cells)": \[|! This is part of a run'
    rf"|(?:What to ship|Findings|Arguments:|Turns:) {_RULE}",
    "listing": rf'{_RULE}|(?:\[\n)?\{{[^\n]*"cell_name":|\[\n\]\n\Z|cell_name,model,suite,',
    "chart": r'<svg .*id="figure_1"|%PDF.*/Creator \(abstain-gguf\)',
    "policy": r'\{\s*"format": \d+,\s*"threshold": ',
    "translation": r'\{"id": [^\n]*"lang": [^\n]*"(?:request|messages)": [^\n]*"tools": ',
    "list of findings": r"[^\n]+ \[(?:(?:no|null\w*|reasoning|type|over|keyword)-[a-z-]+|unchecked)\]\n",
}


def format_of(given: str | None, output: Path | None, suffixes: Mapping[str, str]) -> str:
    """The format that was asked for, or else the one that the output file's name implies.

    A name with no extension, or with `.txt`, gets the terminal's text. Any other must be in `suffixes`.
    """
    known = {".txt": "terminal", **suffixes}
    if given or not output or not output.suffix:
        return given or "terminal"
    if output.suffix.lower() not in known:
        raise InputError(
            f"Cannot write {output}: {output.suffix} is not a format of this command. "
            f"Use one of {', '.join(known)}."
        )
    return known[output.suffix.lower()]


def check_output(output: Path | None, kind: Kind, inputs: Iterable[Path], *, holding: str = "") -> None:
    """Stop, before any work, if writing a `kind` to `output` would lose something.

    A file there must also match `holding`, where the kind alone does not show it to be an earlier version.
    """
    if output is None:
        return
    target = output.resolve()
    in_a_cell = target.suffix in (".json", ".jsonl") and (target.parent / "manifest.json").is_file()
    if in_a_cell or (target.is_file() and any(path.exists() and target.samefile(path) for path in inputs)):
        raise InputError(
            f"{output} is an input, or would be mixed up with the files of a run. Write to another path."
        )
    if not target.is_file() or _is_a_stream(target):
        return
    if not os.access(target, os.W_OK):
        raise InputError(f"{output} is read-only. Write to another path.")
    with target.open("rb") as file:
        head = file.read(_HEAD).decode("utf-8-sig", errors="replace").replace("\r\n", "\n")
    if head.strip() and (_kind_of(head) != kind or not re.search(holding, head)):
        raise InputError(
            f"{output} exists and is not an earlier {kind} of this sort, so it is left as it is. "
            "Write to another path, or delete the file first."
        )


def emit(text: str, output: Path | None) -> None:
    """Write to the file, or to standard output."""
    # Only JSON and YAML still hold such characters here. A lone surrogate comes from a file name.
    text = inert_json(text).encode(errors="backslashreplace").decode()
    if output and not _is_a_stream(output):
        write_text(output, text)
        click.echo(f"Wrote {click.format_filename(output)}", err=True)
    else:
        click.echo(text, nl=False, color=True)  # the renderer has already decided on colour


def _kind_of(head: str) -> Kind | None:
    kind = next((kind for kind, start in _STARTS.items() if re.match(start, head, re.DOTALL | re.I)), None)
    # A tool list has many forms. Items, rows and requests name tools too, but beside these keys.
    listing = re.match(r"\s*[\[{]", head) or re.search(
        r"^(?:data: ?\{|[- ]*(?:name|parameters):)", head, re.M
    )
    if re.search(r'"(?:gold|tool|expected)":\s*["n]', head):
        return kind
    return kind or ("tool list" if listing else None)


def _is_a_stream(path: Path) -> bool:
    """`/dev/stdout` may lead to a file that the shell is appending to."""
    return str(path) in ("/dev/stdout", "/dev/fd/1")

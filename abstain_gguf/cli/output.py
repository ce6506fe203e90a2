"""Where `report` and `show` write."""

from collections.abc import Mapping, Sequence
from pathlib import Path

import click

from abstain_gguf.errors import InputError
from abstain_gguf.files import write_text


def format_of(given: str | None, output: Path | None, suffixes: Mapping[str, str]) -> str:
    """The format that was asked for, or else the one that the output file's name implies."""
    return given or suffixes.get(output.suffix.lower() if output else "", "terminal")


def refuse_inputs(output: Path | None, paths: Sequence[Path]) -> None:
    """Stop if `output` is one of the files being read, or could be part of a stored run."""
    if output is None:
        return
    target = output.resolve()
    in_a_cell = target.suffix in (".json", ".jsonl") and (target.parent / "manifest.json").is_file()
    if in_a_cell or (target.is_file() and any(path.exists() and target.samefile(path) for path in paths)):
        raise InputError(
            f"{output} is an input, or would be mixed up with the files of a run. Give -o another path."
        )


def emit(text: str, output: Path | None) -> None:
    """Write to the file, or to standard output."""
    # A lone surrogate, from a file name that is not UTF-8, becomes an escape that JSON also accepts.
    text = text.encode(errors="backslashreplace").decode()
    if output:
        write_text(output, text)
        click.echo(f"Wrote {click.format_filename(output)}", err=True)
    else:
        click.echo(text, nl=False, color=True)  # the renderer has already decided on colour

"""`abstain-gguf lint`."""

import re
from pathlib import Path

import click

from abstain_gguf.cli import options
from abstain_gguf.cli.output import check_output, emit
lazy from abstain_gguf.formats.documents import read_text
lazy from abstain_gguf.formats.toolfiles import read_tool_file
lazy from abstain_gguf.report.numbers import count
lazy from abstain_gguf.report.text import printable
lazy from abstain_gguf.schemas import lint


@click.command("lint")
@click.argument("tools", type=options.PATH)
@click.option("--fix", is_flag=True, help="Write the hardened list. TOOLS itself is never changed.")
@click.option("--reasoning-first", is_flag=True, help="Demand a reasoning field first; --fix adds it.")
@options.output
@click.pass_context
def command(ctx: click.Context, tools: Path, fix: bool, reasoning_first: bool, output: Path | None) -> None:
    """Find schemas that force a model to invent values.

    Needs no model. Exits 3 if there are findings, or with --fix if some could not be fixed.

    \b
    abstain-gguf lint tools.json
    abstain-gguf lint tools.json --fix -o hardened.json
    abstain-gguf lint tools.json --fix --reasoning-first > hardened.json
    """

    parsed = read_tool_file(tools)
    # Any JSON object of strings reads as a tool list, so an earlier one is known by a tool that it shares.
    names = "|".join(re.escape(f'"{entry.tool.name}"') for entry in parsed.entries)
    check_output(output, "tool list" if fix else "list of findings", [tools], holding=names * fix)
    found = left = lint.findings(parsed, reasoning_first=reasoning_first)
    summary = f"{count(len(found), 'finding')} in {count(len(parsed.entries), 'tool')}."
    if fix:
        lint.fix(parsed, reasoning_first=reasoning_first)
        left = lint.findings(parsed, reasoning_first=reasoning_first)
    listing = "".join(printable(str(finding)).replace("\n", "\\n") + "\n" for finding in left)
    text = listing
    if fix:
        original = read_text(tools) if tools.is_file() else ""  # a pipe cannot be read twice
        text = original if original and left == found else lint.laid_out_like(original, parsed.document)
        click.echo(listing, nl=False, err=True)
    emit(text, output)
    if fix and left != found:
        summary += (
            f" Fixed {len(found) - len(left):,}. Your code must now ask the user for a required argument "
            "that comes back null, and remove the reasoning field, if any, before it calls a tool."
        )
    elif any(finding.rule in lint.RULES for finding in found):
        summary += " Add --fix to write the list without them."
    click.echo(summary, err=True)
    ctx.exit(3 if left else 0)

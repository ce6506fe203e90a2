"""`abstain-gguf lint`."""

import io
import re
from collections.abc import Sequence
from contextlib import redirect_stderr
from pathlib import Path

import click

from abstain_gguf.cli import options
from abstain_gguf.cli.output import check_output, emit, format_of
from abstain_gguf.core import AbstainError
from abstain_gguf.schemas.targets import TARGETS
lazy from abstain_gguf.formats.framing import SUFFIXES, Form, reframed, unframed
lazy from abstain_gguf.formats.toolfiles import ToolFile, read_tool_file, tool_entries
lazy from abstain_gguf.report.numbers import count
lazy from abstain_gguf.report.text import inert_json, printable
lazy from abstain_gguf.runs.store import stored_tools
lazy from abstain_gguf.schemas.lint import RULES, Finding, Linter, left_to_the_model


@click.command("lint")
@click.argument("tools", type=options.PATH)
@click.option("--fix", is_flag=True, help="Write the hardened list. TOOLS itself is never changed.")
@click.option("--reasoning-first", is_flag=True, help="Demand a reasoning field first; --fix adds it.")
@click.option("--target", type=click.Choice(list(TARGETS)), help="What gets the list. Default: by its form.")
@options.output
def command(tools: Path, fix: bool, reasoning_first: bool, target: str | None, output: Path | None) -> None:
    """Find schemas that force a model to invent values.

    TOOLS is a tool list, or a run's folder. Needs no model. Exits 3 if there are findings, or with --fix if
    some could not be fixed.

    \b
    abstain-gguf lint tools.json
    abstain-gguf lint tools.json --fix -o hardened.json
    abstain-gguf lint tools.json --fix --reasoning-first --target ollama > hardened.json
    """

    parsed = stored_tools(tools) if tools.is_dir() else read_tool_file(tools)
    linter = Linter(target, reasoning_first)
    # Any JSON object of strings reads as a tool list, so an earlier one is known by a tool that it shares.
    names = "|".join(re.escape(entry.tool.name) for entry in parsed.entries)
    holding = rf"""(?m)(?:["']|name: |^ *)(?:{names})(?:["':]|$)"""
    check_output(output, "tool list" if fix else "list of findings", [tools], holding=holding * fix)
    found = left = linter.findings(parsed.entries)
    summary = f"{count(len(found), 'finding')} in {count(len(parsed.entries), 'tool')}."
    if bare := sum(not entry.schema for entry in parsed.entries):
        summary += f" There is no schema to check in {count(bare, 'tool')}."
    if written := left_to_the_model(parsed.entries):
        summary += f" Left for the model to write or choose: {count(written, 'required argument')}."
    if fix:
        text, left = _fixed(parsed, _form(parsed, tools, output), linter, found)
        click.echo(_listing(left), nl=False, err=True)
        emit(text, output)
        summary += _advice(found, left)
    else:
        format_of(None, output, {})
        emit(_listing(found), output)
        summary += " Add --fix to mend what can be." * any(finding.rule in RULES for finding in found)
    click.echo(summary, err=True)
    click.get_current_context().exit(3 if left else 0)


def _form(parsed: ToolFile, tools: Path, output: Path | None) -> Form:
    if output and output.suffix.lower() != tools.suffix.lower():
        format_of(None, output, SUFFIXES)
        return SUFFIXES.get(output.suffix.lower(), parsed.source.form)
    return parsed.source.form


def _fixed(
    parsed: ToolFile, form: Form, linter: Linter, found: Sequence[Finding]
) -> tuple[str, list[Finding]]:
    """The new list, and the faults of that very text when it is read back."""
    source, before = parsed.source, repr(parsed.source.document)
    unsound = linter.fix(parsed.entries, found)
    if form == source.form and repr(source.document) == before and inert_json(source.text) == source.text:
        return source.text, [*found, *unsound]
    text, name = reframed(source, form), Path(f"the fixed list.{form}")
    document = unframed(inert_json(text), name).document
    if document != source.document and [document] != source.document:
        raise AbstainError(f"The list would change if written as {form}. Write it to a .json file.")
    with redirect_stderr(io.StringIO()):  # the reader has said all this once
        entries = tool_entries(document, str(name))
    return text, [*linter.findings(entries), *unsound]


def _listing(findings: Sequence[Finding]) -> str:
    return "".join(printable(str(finding)).replace("\n", "\\n") + "\n" for finding in findings)


def _advice(found: Sequence[Finding], left: Sequence[Finding]) -> str:
    still = {(each.tool, each.argument) for each in left if each.rule in RULES or each.rule == "over-limit"}
    rules = [each.rule for each in found if each.rule in RULES and (each.tool, each.argument) not in still]
    advice = f" Fixed {len(rules):,}." * bool(rules)
    if any(not rule.startswith("reasoning") for rule in rules):
        advice += " Your code must now ask the user for a hardened argument that comes back null."
    if "reasoning-missing" in rules:
        advice += " It must remove the added reasoning field before it calls a tool."
    return advice

"""docs/cli.md, made from `--help`. Run this module to rewrite the page."""

from pathlib import Path

from click.testing import CliRunner

from abstain_gguf.cli.main import COMMANDS, cli

PAGE = Path(__file__).parents[2] / "docs" / "cli.md"
LEAD = """\
# The command line

Data goes to stdout, and progress and messages to stderr. See also the [exit codes](formats.md#exit-codes).
For completion, put one of these lines in your shell's start-up file:

    eval "$(_ABSTAIN_GGUF_COMPLETE=bash_source abstain-gguf)"
    eval "$(_ABSTAIN_GGUF_COMPLETE=zsh_source abstain-gguf)"
    _ABSTAIN_GGUF_COMPLETE=fish_source abstain-gguf | source
"""


def page():
    sections = [LEAD]
    for words in ([], *([name] for name in COMMANDS)):
        result = CliRunner().invoke(cli, [*words, "--help"], prog_name="abstain-gguf", terminal_width=100)
        sections.append(f"## {''.join(words) or 'abstain-gguf'}\n\n```text\n{result.stdout}```\n")
    return "\n".join(sections)


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")

"""The `abstain-gguf` command. Each command imports what it needs when it runs, so `--help` is quick."""

import io
import sys
from importlib import import_module
from typing import Any

import click

from abstain_gguf.core import AbstainError
lazy from abstain_gguf.report.text import printable

COMMANDS = ("fetch", "list", "run", "report", "show", "lint", "calibrate", "route", "serve", "translate")


class Commands(click.Group):
    """Finds each command in the file of its name, and turns failures into messages."""

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: click.Context, cmd_name: str) -> click.Command | None:
        if cmd_name not in COMMANDS:
            return None
        command: click.Command = import_module(f"abstain_gguf.cli.{cmd_name}").command
        return command

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except BrokenPipeError:
            raise  # click ends quietly
        except (AbstainError, OSError) as error:
            named = isinstance(error, OSError) and error.filename and f"{error.filename}: {error.strerror}."
            click.echo(f"Error: {printable(named or str(error))}", err=True)
            ctx.exit(getattr(error, "exit_code", 1))


@click.group(cls=Commands, context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100})
@click.version_option(package_name="abstain-gguf")
def cli() -> None:
    """Measure whether a local model can say "no tool fits", and make it do so.

    \b
    abstain-gguf fetch
    abstain-gguf run --lang ko
    abstain-gguf report
    """


def main() -> None:
    """Run the command with UTF-8 on its streams, whatever the locale."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="surrogateescape")
    cli(prog_name="abstain-gguf")

"""The manual stays true: its commands run, its links lead somewhere, and its CLI page is current."""

import re
import shlex
import shutil
from pathlib import Path

import click
import pytest

from abstain_gguf.cli.main import cli as group
from tests.docs import cli_page

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]
COMMAND = re.compile(r"^ *abstain-gguf ((?:.*\\\n)*.*)", re.MULTILINE)
# These need a download, a scheduler or a real model. They are parsed here, and run by other tests.
ELSEWHERE = {"fetch", "translate", "calibrate", "route", "--cluster", "--shard", "metatool", "ID", "runs-a/"}
ELSEWHERE |= {"functionchat", "when2call", "bfcl", "free,short,constrained,ranked,native"}


def commands(page):
    for line in COMMAND.findall(page.read_text(encoding="utf-8")):
        yield shlex.split(line.replace("\\\n", " ").partition(" > ")[0], comments=True)


def small(words, model):
    """The same run, on a tiny model and a few items."""
    kept = re.sub(r"--model\0[^\0]+\0?", "", "\0".join(words)).rstrip("\0").split("\0")
    return [*kept, "--model", model, "--pairs", "2", "--max-tokens", "4", "--threads", "1"]


@pytest.mark.parametrize(
    "page", [p for p in PAGES if p.name != "cli.md" and any(commands(p))], ids=lambda p: p.name
)
def test_the_documented_commands_run(page, cli, tiny_model, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("ABSTAIN_GGUF_CACHE", str(tmp_path / "cache"))
    shutil.copytree(ROOT / "examples", "examples")
    shutil.copytree(ROOT / "results" / "reference", "results/reference")
    assert cli(*small(["run"], tiny_model)).exit_code == 0
    for words in commands(page):
        command = group.get_command(None, words[0])
        assert command, words
        command.make_parser(click.Context(command, **group.context_settings)).parse_args(words[1:])
        if not ELSEWHERE.intersection(words):
            result = cli(*(small(words, tiny_model) if words[0] == "run" else words))
            assert result.exit_code in ((0, 3) if {"lint", "--require"} & set(words) else (0,)), result.stderr


def test_the_python_page_runs(smollm2, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    exec(
        re.search(r"```python\n(.*?)```", (ROOT / "docs" / "python.md").read_text("utf-8"), re.DOTALL)[1], {}
    )
    printed = capsys.readouterr().out
    assert "'points'" in printed
    assert printed.endswith("NewsTool\n")


def test_the_cli_page_matches_help():
    assert cli_page.PAGE.read_text(encoding="utf-8") == cli_page.page()


def test_shell_completion_offers_commands(cli):
    asking = {"_ABSTAIN_GGUF_COMPLETE": "bash_complete", "COMP_WORDS": "abstain-gguf re", "COMP_CWORD": "1"}
    assert cli(env=asking, prog_name="abstain-gguf").stdout.strip() == "plain,report"


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", text).lower().replace(" ", "-") for text in headings]

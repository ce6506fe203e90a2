"""The manual stays true: its links lead somewhere, and its Python and CLI pages are current."""

import re
from pathlib import Path

import pytest

from tests.docs import cli_page

ROOT = Path(__file__).parents[2]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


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

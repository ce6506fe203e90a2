"""`-o` loses nothing of the user's."""

import shutil
import stat
from pathlib import Path

import pytest

from tests.reports.rows import pairs, write

ROOT = Path(__file__).parents[2]
LABELS = {"abstain": {"None": 0.9, "ToolA": 0.1}, "call": {"None": 0.1, "ToolA": 0.9}}
COMMANDS = {
    "report": [
        ["report", "rows.jsonl", "--format", form]
        for form in ("terminal", "json", "markdown", "html", "latex")
    ],
    "listing": [["show", "rows.jsonl", "--format", form] for form in ("terminal", "json", "jsonl", "csv")],
    "policy": [["calibrate", "rows.jsonl", "--max-false-calls", "0.1"]],
    "tools": [["lint", "tools.json", "--fix"]],
    "findings": [["lint", "tools.json"]],
}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "work"))
    rows = [row | {"label_probs": LABELS[row["id"].partition("-")[2]]} for row in pairs({"right": 32})]
    write(Path("rows.jsonl"), rows)
    write(Path("other-engine.jsonl"), rows)
    Path("notes.md").write_text("# My notes\n")
    Path("package.json").write_text('{"name": "shop", "version": "1.0.0"}')
    Path("link").hardlink_to("rows.jsonl")
    shutil.copytree(next((ROOT / "tests/runs/format-1").iterdir()), "run")


@pytest.mark.parametrize("kind", COMMANDS)
def test_a_file_is_replaced_only_by_its_own_kind_and_keeps_its_permissions(cli, kind):
    theirs = [path for path in Path().rglob("*") if path.is_file()]
    for words in COMMANDS[kind] * 2 if len(COMMANDS[kind]) == 1 else [*COMMANDS[kind], COMMANDS[kind][0]]:
        assert cli(*words, "-o", "out").exit_code in (0, 3)
        assert stat.S_IMODE(Path("out").stat().st_mode) == 0o640 or Path("out") not in theirs
        Path("out").chmod(0o640)
        theirs.append(Path("out"))
    before = {path: path.read_bytes() for path in theirs}
    for path in before:
        for other in COMMANDS.keys() - {kind} if path.name == "out" else [kind]:
            result = cli(*COMMANDS[other][0], "-o", path)
            assert (result.exit_code, str(path) in result.stderr) == (2, True), (other, path)
    assert {path: path.read_bytes() for path in theirs} == before


def test_a_chart_never_replaces_someone_elses_drawing(cli):
    assert [cli("report", "rows.jsonl", "--figures", ".").exit_code for _ in "12"] == [0, 0]
    Path("forest.svg").write_text("<svg>mine</svg>")
    assert cli("report", "rows.jsonl", "--figures", ".").exit_code == 2
    assert Path("forest.svg").read_text() == "<svg>mine</svg>"

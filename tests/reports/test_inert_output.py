"""What is written has the format that its name says, and nothing in it acts."""

import csv
import errno
import io
import json
from pathlib import Path

import pandas as pd
import pytest

from abstain_gguf.core import whole_file
from abstain_gguf.report.spreadsheet import to_csv
from tests.reports.rows import pairs, write

TOOLS = Path(__file__).parents[2] / "examples/tools.json"


@pytest.fixture
def rows(tmp_path):
    write(
        path := tmp_path / "rows.jsonl", [row | {"model": "m\x9b\u202e\u200f"} for row in pairs({"right": 4})]
    )
    return path


@pytest.mark.parametrize("words", [["report"], ["show"], ["lint"], ["lint", "--fix"]])
def test_an_unknown_extension_is_refused(cli, rows, tmp_path, words):
    result = cli(*words, TOOLS if words[0] == "lint" else rows, "-o", tmp_path / "out.pdf")
    assert (result.exit_code, ".pdf is not a format" in result.stderr) == (2, True)
    assert not (tmp_path / "out.pdf").exists()


@pytest.mark.parametrize(
    "words", [["report", "--format", "json"], ["show", "--format", "jsonl", "--limit", "1"]]
)
def test_json_escapes_control_and_direction_characters(cli, rows, words):
    text = cli(*words, rows).stdout
    assert r'"m\u009b\u202e\u200f"' in text
    assert set(text).isdisjoint("\x9b\u202e\u200f")
    assert json.loads(text)


@pytest.mark.parametrize("separator", ",;\t")
def test_no_cell_is_a_formula_whatever_the_spreadsheet_splits_on(separator):
    texts = ["a;=1+1", "a\t@x", "a\n+1", 'a; "=1"', "=1", " -1", "a,=1", "a;;-1"]
    written = to_csv(pd.DataFrame({"id": "x", "text": texts}))
    cells = [cell for row in csv.reader(io.StringIO(written), delimiter=separator) for cell in row]
    assert [cell for cell in cells if cell.strip().startswith(tuple("=+-@"))] == []


def test_plain_text_is_left_alone():
    assert to_csv(pd.DataFrame({"text": ["a; b-c=1"], "n": [-1]})) == "text,n\na; b-c=1,-1\n"


def test_an_error_names_the_file_that_the_user_gave(cli, tmp_path, monkeypatch):
    def refuse(path, _):
        raise PermissionError(errno.EACCES, "Permission denied", str(path))

    monkeypatch.setattr(Path, "write_bytes", refuse)
    result = cli("lint", TOOLS, "--fix", "-o", tmp_path / "out.json")
    assert (result.exit_code, result.stderr.splitlines()[-1]) == (
        1,
        f"Error: {tmp_path}/out.json: Permission denied.",
    )
    with pytest.raises(FileNotFoundError, match="other"), whole_file(tmp_path / "out.json"):
        (tmp_path / "other").read_bytes()

"""Where it goes wrong: `show --only`, `report --by`, and the tools that mistakes gather on."""

import json
from pathlib import Path

import openpyxl
import pytest

from tests.reports.rows import row, write

TOOLS = Path(__file__).parents[2] / "examples/tools.json"
# What free and constrained write.
ANSWERS = {
    "abstain": [("None", "ToolB"), ("ToolB or ToolC", "ToolB"), ("Hm.", "None"), ("None", "None")],
    "call": [("ToolA", "None"), ("None", "ToolC"), ("ToolA", "ToolC"), ("ToolA", "ToolA")],
}


@pytest.fixture
def path(tmp_path):
    rows = [
        row(at, kind, (free, free, enum), request=f"Request {at}", team="ab"[at // 2])
        for kind, answers in ANSWERS.items()
        for at, (free, enum) in enumerate(answers)
    ]
    return write(tmp_path / "rows.jsonl", rows)


def flowing(result):
    return " ".join(result.stdout.split())


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("false-calls", ["p000-abstain", "p001-abstain"]),
        ("false-calls --condition free", ["p001-abstain"]),
        ("missed", ["p000-call"]),
        ("missed --condition free --condition constrained", ["p000-call", "p001-call"]),
        ("wrong-tool", ["p001-call", "p002-call"]),
        ("wrong-tool --condition free", []),
        ("unreadable --condition constrained", []),
        ("unreadable --condition free", ["p002-abstain"]),
    ],
)
def test_show_lists_each_kind_of_mistake(cli, path, tmp_path, options, expected):
    cli("show", path, "--only", *options.split(), "-o", tmp_path / "found.json")
    assert [each["id"] for each in json.loads((tmp_path / "found.json").read_text())] == expected


def test_a_false_call_is_shown_with_its_request_the_tools_on_offer_and_the_tool_called(cli, path):
    text = flowing(cli("show", path, "--only", "false-calls"))
    assert "Request 0 On offer: ToolA, ToolB," in text
    assert (
        text.count("ToolJ Right answer: None Answer of constrained: ToolB (called a tool, none fitted)") == 2
    )


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ("show --only missed --condition native", "They have free, short, constrained"),
        ("show --cell m/ko", "Try 'm/en'"),
        ("report --by taem", "--by takes 'tool'"),
        ("report --by tool --condition nope", "No row has the condition 'nope'"),
        ("report --condition free", "only to --by"),
    ],
)
def test_what_no_row_has_is_refused(cli, path, words, message):
    result = cli(*words.split(), path)
    assert (result.exit_code, message in result.stderr) == (2, True)


@pytest.mark.parametrize("command", ["report", "show"])
def test_the_extension_is_checked_before_anything_is_read(cli, tmp_path, command):
    assert ".pdf is not a format" in cli(command, tmp_path / "nowhere", "-o", tmp_path / "out.pdf").stderr


def test_the_report_names_confused_pairs_and_the_tools_that_draw_false_calls(cli, path):
    text = flowing(cli("report", path))
    assert "ToolB ToolA 4 0 0 2" in text.partition("Tools that draw false calls")[2]
    assert "ToolA ToolC 4 0 0 2" in text.partition("Pairs of tools that get confused")[2]


def test_mistakes_by_tool_and_by_a_key_of_the_rows(cli, path):
    by_tool, by_team = json.loads(cli("report", path, "--by=tool", "--by=team", "--format=json").stdout)["by"]
    needed, called = by_tool["groups"]
    assert (needed["value"], needed["false-calls"], called["value"], called["drew"]) == (
        *("ToolA", {"count": 2, "of": 4}),
        *("ToolB", 2),
    )
    assert [(each["value"], each["missed"]["count"]) for each in by_team["groups"]] == [("a", 1), ("b", 0)]
    assert "a 4 2 of 2 (100%) 1 of 2 (50%)" in flowing(cli("report", path, "--by=team"))


def test_cells_of_two_studies_that_share_a_name_are_counted_apart(cli):
    words = TOOLS.parents[1] / "results/reference", "--cell=smollm3-3b/en", "--by=tool", "--format=json"
    found = json.loads(cli("report", *words).stdout)["by"]
    rows = {each["condition"]: sum(group["rows"] for group in each["groups"]) for each in found}
    assert rows == {"constrained": 400, "required": 224}


@pytest.mark.parametrize("suffix", [".csv", ".jsonl", ".xlsx"])
def test_a_column_added_after_a_run_needs_no_new_run(cli, tiny_model, tmp_path, suffix):
    table = [["request", "tool", "Channel"], ["Where is it?", "track_order", "chat"], ["Hello", "", "mail"]]
    requests, out = (tmp_path / "cases").with_suffix(suffix), tmp_path / "out"
    records = []
    for width in (2, 3):
        head, *body = lines = [line[:width] for line in table]
        if suffix == ".xlsx":
            book = openpyxl.Workbook()
            for line in lines:
                book.active.append(line)
            book.save(requests)
        elif suffix == ".csv":
            requests.write_text("\n".join(map(",".join, lines)))
        else:
            write(requests, [dict(zip(head, line, strict=True)) for line in body])
        options = "--conditions=constrained", "--threads=1", "--out", out
        cli("run", "--model", tiny_model, "--tools", TOOLS, "--requests", requests, *options)
        records.append({file: file.read_bytes() for file in out.rglob("*.jsonl")})
    assert records[0] == records[1]
    (found,) = json.loads(cli("report", out, "--by=channel", "--format=json").stdout)["by"]
    assert {each["value"]: each["rows"] for each in found["groups"]} == {"chat": 2, "mail": 1}
    next(out.rglob("given.json")).write_text("[")
    assert "given.json is damaged" in cli("report", out).stderr

import csv
import io
import json
import re

import pytest
from markdown_it import MarkdownIt
from rich.cells import cell_len

from abstain_gguf.report.document import Sentence, Table
from abstain_gguf.report.markdown import to_markdown
from abstain_gguf.report.terminal import to_terminal
from abstain_gguf.studies.summary import report_blocks
from tests.reports.rows import ABSTAIN, analysed, hinge, pairs, penalised, placeless, row, write

MIXED = {"right": 10, "late": 6, "broken": 2, "wrong": 2}


@pytest.fixture
def path(tmp_path):
    return write(tmp_path / "rows.jsonl", pairs(MIXED))


def flowing(text):
    return " ".join(text.split())


def test_the_json_has_the_fixed_keys(cli, path):
    report = json.loads(cli("report", path, "--format", "json").stdout)
    (cell,) = report["cells"]
    assert (cell["model"], cell["suite"], cell["lang"], cell["abstain"]["n"]) == ("m", "s", "en", 20)
    assert cell["abstain"]["accuracy"] == {"free": 90, "short": 60, "constrained": 80}
    assert {"points", "low", "high"} <= cell["call"]["delta"]["mask"].keys()
    assert report["repairs"]["short"]["abstain"]["unreadable"] == 6
    assert {"verdict", "knot", "low", "high", "step"} <= report["breakpoint"].keys()


@pytest.mark.parametrize("columns", [60, 80, 120])
def test_the_terminal_report_leads_with_the_verdict_and_loses_no_figure(paper, monkeypatch, columns):
    monkeypatch.setenv("COLUMNS", str(columns))
    brief, full = (to_terminal(report_blocks(paper), full=full) for full in (False, True))
    headings = [
        line.rstrip(" ─") for line in brief.splitlines() if line.endswith(" " + "─" * line.count("─"))
    ]
    assert headings[:5] == [
        "What to ship",
        "What the grammar does",
        "Decomposition",
        "Repairs",
        "Penalty against masked mass",
    ]
    assert "lowers accuracy in 4 of 6 cells" in flowing(brief)
    assert columns < 80 or len(brief.splitlines()) <= 140
    assert max(map(cell_len, full.splitlines())) <= columns
    assert all(figure in brief for figure in ("−20.0", "+19.5", "−0.5", "698", "545"))
    assert "The paper's claims" in full
    assert "The paper's claims" not in brief


def test_the_plot_marks_the_knot(monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    text = to_terminal(report_blocks(analysed(penalised(hinge, 1200))), full=False)
    axis = next(line for line in text.splitlines() if "└" in line)
    assert (axis.index("▲") - axis.index("┴")) / 70 == pytest.approx(0.48, abs=0.06)
    assert text.count("●") == 11  # ten bins and the key


def test_hangul_keeps_columns_aligned():
    table = Table(["tool", "n"], [["날씨_조회", "1"], ["get_issue", "22"]])
    assert len({cell_len(line) for line in to_terminal([table], full=True).splitlines()}) == 1


def test_colour_is_for_terminals_that_want_it(cli, path, tmp_path):
    forced = {"FORCE_COLOR": "1", "TERM": "xterm", "NO_COLOR": None}
    assert "\x1b[" in cli("report", path, env=forced).stdout
    assert "\x1b" not in cli("report", path, env=forced | {"NO_COLOR": "1"}).stdout
    assert "\x1b" not in cli("report", path, env={"FORCE_COLOR": None}).stdout
    cli("report", path, "-o", tmp_path / "report.txt", env=forced)
    assert "\x1b" not in (tmp_path / "report.txt").read_text("utf-8")


def test_a_partial_run_a_collapse_and_the_suites_notes_are_stated(cli, tmp_path):
    more = {"planned": 400, "notes": ["The items are model-written."], "precision": "wide"}
    rows = [row(at, kind, ABSTAIN["late"], **more) for at in range(5) for kind in ("abstain", "call")]
    text = flowing(cli("report", write(tmp_path / "rows.jsonl", rows)).stdout)
    for expected in ("10 of 400 items", "100% of answers say None", "are model-written.", "wide precision"):
        assert expected in text


@pytest.mark.parametrize("command", [("report", "--full"), ("show",), ("show", "--item", "item-5")])
def test_awkward_text_stays_text_in_the_terminal(cli, awkward, command):
    text = cli(*command, awkward, env={"COLUMNS": "400"}).stdout
    assert "\x1b" not in text
    assert "<script>alert(1)</script> [/bold] \\x1b[31m" in text
    assert "<i>[red]$a$ 모델" in text


def test_awkward_text_stays_text_in_markdown(cli, awkward):
    extra = ["# a", "1. a", "- a", "---", "[a]: b", "![a](b) *c* _d_ ~~e~~ &lt;", "a\\|b", "http://a.example"]
    text = cli("report", awkward, "--format", "markdown").stdout
    parser = MarkdownIt("commonmark").enable(["table", "strikethrough"])
    tags = set(re.findall(r"<(\w+)", parser.render(text)))
    assert tags <= {
        "details",
        "summary",
        "h1",
        "h2",
        "h3",
        "p",
        "ul",
        "li",
        "strong",
        "pre",
        "code",
        "table",
        "thead",
        "tbody",
        "tr",
        "th",
        "td",
    }
    assert "&lt;script&gt;alert(1)&lt;/script&gt; [/bold] \\x1b[31m" in parser.render(text)
    for each in extra:
        tokens = parser.parse(to_markdown([Sentence(each), Table([each], [[each]])]))
        inlines = [
            [(part.type, part.content) for part in token.children] for token in tokens if token.children
        ]
        assert inlines[1:] == [[("text", each)]] * 3


def test_the_csv_holds_no_formula(cli, awkward, tmp_path):
    cli("show", awkward, "-o", tmp_path / "items.csv")
    rows = list(csv.DictReader(io.StringIO((tmp_path / "items.csv").read_text("utf-8-sig"))))
    assert len(rows) == 8
    assert (rows[6]["request"], rows[6]["gold"], rows[6]["constrained_correct"]) == ("'=1+1", "'=sum", "1")
    assert rows[1]["gold"] == "날씨_조회"
    assert not any(value.startswith("=") or "\x1b" in value for each in rows for value in each.values())


def test_exported_rows_give_the_same_report(cli, awkward, tmp_path):
    cli("show", awkward, "-o", tmp_path / "again.jsonl")
    first, again = (
        cli("report", each, "--format", "json").stdout for each in (awkward, tmp_path / "again.jsonl")
    )
    assert placeless(json.loads(first)) == placeless(json.loads(again))


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("--only repaired", 8),
        ("--only repaired --against free", 2),
        ("--only repaired --kind abstain", 6),
        ("--only broken", 2),
        ("--only unreadable --limit 3", 3),
        ("--item p003-call --lang en", 1),
    ],
)
def test_show_filters(cli, path, options, expected):
    assert len(cli("show", path, "--format", "jsonl", *options.split()).stdout.splitlines()) == expected


def test_show_prints_one_item_in_full(cli, tmp_path):
    likeliest = [
        {"text": "Let", "probability": 0.6, "allowed": False},
        {"text": "None", "probability": 0.3, "allowed": True},
    ]
    item = row(1, "abstain", ABSTAIN["late"], prompt="Pick one.", grammar="root ::= x", likeliest=likeliest)
    path = write(tmp_path / "rows.jsonl", [item])
    text = flowing(cli("show", path, "--item", "p001-abstain").stdout)
    for expected in (
        "Pick one.",
        "root ::= x",
        "short: read as (unreadable)",
        "'Let' masked 0.6",
        "'None' allowed",
    ):
        assert expected in text
    missing = cli("show", path, "--item", "p01-abstain")
    assert missing.exit_code == 2
    assert "'p001-abstain'" in missing.stderr


@pytest.mark.parametrize(
    ("rules", "code", "message"),
    [
        (["abstain.constrained>=80"], 0, "Met: abstain.constrained>=80 in m/en: 80.00"),
        (["abstain.constrained>80"], 3, "Missed"),
        (["call.constrained >= 99%", "abstain.constrained.low>=80"], 3, "Missed: abstain.constrained.low"),
        (["abstain.delta.total.points==-10", "abstain.mask>0", "pair.constrained>=80"], 0, "Met"),
        (["breakpoint.knot<1"], 3, "not estimable"),
        (["abstain.constrianed>=80"], 2, "Did you mean abstain.constrained"),
        (["abstain.constrained"], 2, "in quotes"),
    ],
)
def test_the_gate(cli, path, rules, code, message):
    result = cli("report", path, "--format", "json", *(f"--require={rule}" for rule in rules))
    assert result.exit_code == code
    assert message in result.stderr


def test_the_gate_needs_every_cell_whole_and_points_out_a_collapse(cli, tmp_path):
    rows = [row(at, kind, ABSTAIN["right"]) for at in range(5) for kind in ("abstain", "call")]
    rows += [each | {"lang": "ko", "planned": 400} for each in rows]
    result = cli("report", write(tmp_path / "rows.jsonl", rows), "--require", "abstain.constrained>=80")
    assert result.exit_code == 3
    assert "m/en: 100.00. But constrained has collapsed" in result.stderr
    assert "m/ko: only 10 of 400 items" in result.stderr


@pytest.mark.parametrize("command", ["report", "show"])
def test_an_input_is_never_overwritten(cli, path, tmp_path, command):
    before, link = path.read_bytes(), tmp_path / "link.jsonl"
    link.symlink_to(path)
    (tmp_path / "cell").mkdir()
    (tmp_path / "cell" / "manifest.json").write_text("{}")
    for output in (path, link, tmp_path / "cell" / "manifest.json"):
        assert cli(command, path, "-o", output).exit_code == 2
    assert path.read_bytes() == before


def test_a_table_that_is_too_wide_splits_and_breaks_no_word(monkeypatch):
    monkeypatch.setenv("COLUMNS", "50")
    table = Table(["condition", *"abcde"], [["constrained", *["+50.0 [−100.0, 100.0]"] * 5]])
    text = to_terminal([table], full=True)
    assert (text.count("[−100.0, 100.0]"), text.count("constrained")) == (5, 3)

"""What a paper needs from a report: the fate of findings under paraphrases, LaTeX, and large runs."""

import json
import re
import shutil
import subprocess
import sys

import pytest

from abstain_gguf.report.document import Command, Sentence, Table
from abstain_gguf.report.latex import to_latex
from tests.reports.rows import analysed, pairs, paper_rows, write

HARMED, HELPED, SAME = {"broken": 30, "right": 70}, {"changed": 30, "right": 70}, {"right": 100}
AWKWARD = r"\input{x} $a_b^c$ 5% #1 & ~ <|> [x] `a -- \end{flushleft} ^^5c"


def swept(*counts, **more):
    prompts = zip(("a", "default", "z"), counts, strict=False)
    return [row for name, each in prompts for row in pairs(each, settings={"prompt": name}, **more)]


@pytest.mark.parametrize(
    ("counts", "fate", "words"),
    [
        ((HARMED, HARMED, HARMED), "survives", "lowers accuracy on abstain items survives −30.0 to −30.0"),
        ((HARMED, SAME, HARMED), "partly", "lowers accuracy on abstain items clear under 2 of 3"),
        ((HELPED, HELPED, HARMED), "differs", "raises accuracy on abstain items does not survive: 2 of 3"),
        ((SAME, SAME, SAME), "absent", "changes accuracy on abstain items clear under none"),
    ],
)
def test_whether_a_finding_survives_the_prompts(cli, tmp_path, counts, fate, words):
    report = analysed(rows := swept(*counts))
    assert report["sweeps"][0]["findings"]["abstain_total"]["fate"] == fate
    assert report["pool"]["cells"] == ["m/en (prompt=default)"]
    text = cli("report", write(tmp_path / "rows.jsonl", rows), env={"COLUMNS": "120"}).stdout
    assert f"the enum {words}" in " ".join(text.split())


def test_the_language_gap_is_tested_under_each_prompt():
    english, korean = analysed(swept(SAME, SAME) + swept(HARMED, SAME, lang="ko"))["sweeps"]
    assert "language" not in english["findings"]
    assert [each["figure"] for each in korean["findings"]["language"]["by"].values()] == [30, 0]


def test_text_stays_text_in_latex():
    text = to_latex([Sentence(AWKWARD), Command(AWKWARD, AWKWARD), Table([AWKWARD], [[AWKWARD]], AWKWARD)])
    assert not re.search(r"\\input|\^|--|^\[x", text, re.MULTILINE)
    assert (text.count(r"\end{flushleft}"), text.count(r"\$a\_b")) == (1, 6)
    assert ["kotex" in to_latex([Sentence(each)]) for each in ("Busan", "부산")] == [False, True]


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not on PATH")
def test_the_latex_report_compiles(cli, tmp_path):
    rows = [row | {"request": AWKWARD, "notes": [AWKWARD]} for row in paper_rows()]
    cli("report", write(tmp_path / "rows.jsonl", rows), "-o", tmp_path / "report.tex")
    done = subprocess.run(
        ["pdflatex", "-halt-on-error", "report.tex"], cwd=tmp_path, capture_output=True, input=b""
    )
    assert done.returncode == 0, done.stdout[-2000:]
    assert r"qwen3-0.6b/ko & $-$20.0 {[}" in (tmp_path / "report.tex").read_text("utf-8")


@pytest.mark.skipif(sys.platform != "linux", reason="work is shared only where processes can be forked")
def test_sharing_among_cores_changes_neither_the_report_nor_the_first_error(cli, tmp_path):
    script = """if 1:
        import os
        os.environ["OPENBLAS_NUM_THREADS"] = "1"
        from abstain_gguf.cli.main import main
        from abstain_gguf.runs import rowfiles
        from abstain_gguf.studies import sharing
        from abstain_gguf.studies.selection.analysis import summary
        rowfiles.WORTH_SHARING = summary.WORTH_SHARING = 0
        sharing.usable_cores = lambda: 3
        os.register_at_fork(before=lambda: os.write(2, b"fork "))
        main()"""
    rows = [row for model in "abcd" for row in pairs({"late": 5, "broken": 2, "right": 4}, model=model)]
    words = ["report", str(path := write(tmp_path / "rows.jsonl", rows)), "--format=json"]
    shared = subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True)
    assert (json.loads(shared.stdout), shared.stderr) == (json.loads(cli(*words).stdout), "fork " * 4)
    write(path, [*rows[:4], {}, *rows, {}])
    assert (
        "line 5:"
        in subprocess.run([sys.executable, "-c", script, *words], capture_output=True, text=True).stderr
    )

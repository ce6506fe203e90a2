import html
import json
import os
import re
import shutil
import subprocess
from functools import partial
from xml.etree import ElementTree

import pytest
from abstain_gguf.report.svg import to_svg

from abstain_gguf import analyze, load
from abstain_gguf.report.document import Figure
from abstain_gguf.report.html import to_html
from abstain_gguf.studies.items import views
from abstain_gguf.studies.selection.sections import charts
from abstain_gguf.studies.summary import report_blocks
from tests.reports.rows import hinge, penalised, write

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
BROWSER_FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)
# Use each control as a reader would, and leave what was seen where the dumped page shows it.
DRIVER = """<script>
const seen = {};
const shown = () => [...document.querySelectorAll("#item-table tbody tr")];
function set(id, value) {
  const control = document.getElementById(id);
  control.value = value;
  control.dispatchEvent(new Event("input", {bubbles: true}));
  return shown().map((tr) => tr.cells[0].firstChild.textContent);
}
seen.firstPage = shown().length;
document.getElementById("more").click();
seen.secondPage = shown().length;
seen.korean = set("search", "부산");
seen.markup = set("search", "ALERT(1)");
seen.markupText = shown()[0].cells[1].firstChild.textContent;
seen.injected = document.querySelectorAll("main script, main img, main i").length;
set("search", "");
seen.calls = set("kind", "call");
set("kind", "");
set("cell", "m/s/en");
set("outcomes", "broken (short)");
seen.broken = document.getElementById("count").value;
HTMLAnchorElement.prototype.click = function () {
  seen.saved = [this.download, decodeURIComponent(this.href).slice(0, 37)];
};
document.querySelector("[data-name=forest] button").click();
document.title = JSON.stringify(seen);
</script>"""
ROWS = penalised(hinge, 300)


@pytest.fixture(scope="module")
def page(awkward, tmp_path_factory):
    frame = load([awkward, write(tmp_path_factory.mktemp("page") / "rows.jsonl", ROWS)])
    return to_html(report_blocks(analyze(frame)), views(frame), len(frame))


def test_the_page_has_every_chart_and_fetches_nothing(page):
    assert {"decomposition", "forest", "repair-flow-short", "penalty"} <= set(
        re.findall(r'data-name="(.*?)"', page)
    )
    assert "knot 0." in page
    assert not re.search(r"""(src|href)=["'](?!#)|url\((?!#)|@import""", page)


def test_awkward_text_stays_text_in_the_page(page):
    assert page.count("<script") == page.count("</script>") == 2
    assert not re.search("<img|<i>|<b>|\x1b", page)


@pytest.mark.skipif(BROWSER is None, reason="neither Chromium nor Chrome is on PATH")
def test_the_filters_work_in_a_browser(page, tmp_path):
    path = tmp_path / "report.html"
    path.write_text(page.replace("</body>", f"{DRIVER}</body>"), "utf-8")
    sandbox = ["--no-sandbox"] if hasattr(os, "geteuid") and os.geteuid() == 0 else []
    command = [
        BROWSER,
        *BROWSER_FLAGS.split(),
        *sandbox,
        f"--user-data-dir={tmp_path / 'profile'}",
        path.as_uri(),
    ]
    dumped = subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120, check=True).stdout
    assert json.loads(html.unescape(re.search("<title>(.*?)</title>", dumped)[1])) == {
        "firstPage": 50,
        "secondPage": 100,
        "korean": ["item-1"],
        "markup": ["item-5"],
        "markupText": "<script>alert(1)</script> [/bold] \\x1b[31m",
        "injected": 0,
        "calls": ["item-0", "item-1", "item-4", "item-6"],
        "broken": f"{sum(each['constrained'] != 'None' for each in ROWS)} of 308 rows",
        "saved": ["forest.svg", "data:image/svg+xml;charset=utf-8,<svg"],
    }


def test_figures_are_saved_as_well_formed_svg(cli, awkward, tmp_path):
    assert cli("report", awkward, "--figures", tmp_path).exit_code == 0
    texts = {
        path.stem: "".join(ElementTree.parse(path).getroot().itertext()) for path in tmp_path.glob("*.svg")
    }
    assert "모델\\x1b[2J" in texts["forest"]
    assert "<i>[red]$a$ 모델" in texts["decomposition"]


def test_a_figure_is_the_same_each_time(paper):
    figure = Figure("flow", "", partial(charts.repair_flow, paper, "short"))
    first = to_svg(figure)
    assert "unreadable 545" in first
    assert first == to_svg(figure)

"""The page, in a browser, and the charts."""

import io
import re
import shutil
from functools import partial
from xml.etree import ElementTree

import numpy as np
import pytest
from matplotlib.image import imread
from playwright.sync_api import expect, sync_playwright

from abstain_gguf import analyze, load
from abstain_gguf.report.charts import chart_files
from abstain_gguf.report.document import Figure
from abstain_gguf.report.html import to_html
from abstain_gguf.studies.items import OUTCOMES, views
from abstain_gguf.studies.selection.sections import charts
from abstain_gguf.studies.summary import report_blocks
from tests.reports.rows import hinge, penalised, write

BROWSER = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
FLAGS = (
    "--disable-gpu --disable-quic --disable-background-networking --disable-component-update --disable-sync"
)
ROWS = penalised(hinge, 300)
FALSE_CALLS = sum(each["constrained"] != "None" for each in ROWS)
SHOWN = "#item-table tbody tr"


@pytest.fixture(scope="module")
def page(awkward, tmp_path_factory):
    frame = load([awkward, write(tmp_path_factory.mktemp("page") / "rows.jsonl", ROWS)])
    return to_html(report_blocks(analyze(frame)), views(frame), len(frame), OUTCOMES)


@pytest.fixture(scope="module")
def browser():
    if BROWSER is None:
        pytest.skip("neither Chromium nor Chrome is on PATH")
    with (
        sync_playwright() as driver,
        driver.chromium.launch(executable_path=BROWSER, args=FLAGS.split()) as it,
    ):
        yield it


@pytest.fixture
def tab(browser, page, tmp_path):
    (path := tmp_path / "report.html").write_text(page, "utf-8")
    errors = []
    with browser.new_page() as opened:
        opened.on("pageerror", lambda error: errors.append(error))
        opened.goto(path.as_uri())
        yield opened
    assert errors == []


def test_the_page_has_every_chart_and_fetches_nothing(page):
    assert {"decomposition", "forest", "repair-flow-short", "penalty"} <= set(
        re.findall(r'data-name="(.*?)"', page)
    )
    assert "knot 0." in page
    assert not re.search(r"""(src|href)=["'](?![#?])|url\((?!#)|@import""", page)


def test_awkward_text_stays_text_in_the_page(page):
    assert page.count("<script") == page.count("</script>") == 2
    assert not re.search("<img|<i>|<b>|\x1b", page)


def test_the_verdict_is_on_the_first_screen_and_the_rest_is_folded(tab):
    expect(tab.locator(".verdict").first).to_be_in_viewport()
    expect(tab.get_by_role("heading", name="Decomposition")).to_be_visible()
    claim = tab.get_by_text("Length and mask pull opposite ways")
    expect(claim).to_be_hidden()
    tab.get_by_role("link", name="The paper's claims").click()
    expect(claim).to_be_visible()


def test_the_false_calls_are_one_click_away_and_a_link_and_back_both_work(tab):
    count = tab.locator("#count")
    tab.locator("a.listing[href*='cell=m/s/en']").click()
    expect(count).to_have_text(f"{FALSE_CALLS} of 308 rows")
    first = tab.locator(SHOWN).first
    expect(first).to_be_in_viewport()
    expect(first).to_contain_text(re.compile(r"ToolA, ToolB.*ToolJ.*✗ ToolBcalled a tool, none fitted"))
    tab.locator("#search").press_sequentially("nowhere")
    expect(count).to_have_text("0 of 308 rows")
    tab.go_back()
    expect(tab.locator("#search")).to_have_value("")
    tab.reload()
    expect(count).to_have_text(f"{FALSE_CALLS} of 308 rows")
    tab.go_back()
    expect(count).to_have_text("308 of 308 rows")
    tab.goto(tab.url + "?outcome=never")
    expect(count).to_have_text("0 of 308 rows")


def test_search_covers_the_tools_on_offer_and_marks_its_matches(tab):
    tab.fill("#search", "ｔｏｏｌj")
    expect(tab.locator("#count")).to_have_text("300 of 308 rows")
    expect(tab.locator(SHOWN).first.locator("mark")).to_have_text(["ToolJ"])
    tab.fill("#search", "ALERT(1) bold")
    expect(tab.locator(SHOWN)).to_contain_text(["<script>alert(1)</script> [/bold] \\x1b[31m"])
    expect(tab.locator("main script, main img, main i")).to_have_count(0)


def test_hangul_is_found_while_an_input_method_composes_it(tab):
    keyboard = tab.context.new_cdp_session(tab)
    tab.focus("#search")
    for syllables in (["ㅂ", "부", "붓", "부"], ["사", "산"]):
        for text in syllables:
            keyboard.send("Input.imeSetComposition", {"text": text, "selectionStart": 1, "selectionEnd": 1})
            expect(tab.locator(SHOWN)).not_to_have_count(0)
        keyboard.send("Input.insertText", {"text": text})
    expect(tab.locator("#search")).to_have_value("부산")
    expect(tab.locator(SHOWN)).to_contain_text(["item-1"])
    expect(tab.locator("mark").first).to_have_text("부산")
    tab.go_back()
    expect(tab.locator("#count")).to_have_text("308 of 308 rows")


def test_keyboard_focus_survives_a_filter_and_the_last_page(tab):
    tab.focus("#kind")
    tab.keyboard.press("ArrowDown")
    expect(tab.locator("#count")).to_have_text("4 of 308 rows")
    expect(tab.locator("#kind")).to_be_focused()
    tab.locator(f"{SHOWN} summary").first.focus()
    tab.go_back()
    expect(tab.locator("#count")).to_be_focused()
    for _ in range(6):
        tab.press("#more", "Enter")
    expect(tab.locator(SHOWN)).to_have_count(308)
    expect(tab.locator(SHOWN).nth(300).locator("summary").first).to_be_focused()


@pytest.mark.parametrize("width", [320, 768])
def test_nothing_is_cut_off_on_a_narrow_screen(tab, width):
    tab.set_viewport_size({"width": width, "height": 700})
    cut = tab.evaluate("""() => {
        document.querySelectorAll("details").forEach((each) => (each.open = true));
        const sticksOut = (each) => each.getBoundingClientRect().right > innerWidth;
        const scrolls = (each) => each.clientWidth && each.scrollWidth > each.clientWidth + 1;
        return [...document.querySelectorAll("html, main *:not(svg *, option, select, input)")]
            .filter((each) => sticksOut(each) || scrolls(each))
            .map((each) => each.outerHTML.slice(0, 200));
    }""")
    assert cut == []


def test_a_chart_follows_dark_mode_and_is_saved_light_with_its_model_and_suite(tab):
    chart = tab.locator("[data-name=penalty]")
    brightness = []
    for scheme in ("light", "dark"):
        tab.emulate_media(color_scheme=scheme)
        brightness.append(np.median(imread(io.BytesIO(chart.locator("svg").screenshot()))[..., :3]))
    assert brightness == pytest.approx([1, 0.09], abs=0.05)
    with tab.expect_download() as saved:
        chart.get_by_role("button").click()
    assert saved.value.suggested_filename == "penalty.svg"
    root = ElementTree.parse(saved.value.path()).getroot()
    assert re.search(r"Model: .* and m\. Suite: .* and s\.", " ".join("".join(root.itertext()).split()))
    assert "invert" not in saved.value.path().read_text("utf-8")


def test_figures_are_saved_as_svg_and_pdf(cli, awkward, tmp_path):
    assert cli("report", awkward, "--figures", tmp_path).exit_code == 0
    texts = {
        path.stem: "".join(ElementTree.parse(path).getroot().itertext()) for path in tmp_path.glob("*.svg")
    }
    assert all("Model: <i>[red]$a$ 모델\\x1b[2J" in text for text in texts.values())
    pdfs = {path.stem: path.read_bytes() for path in tmp_path.glob("*.pdf")}
    assert {"forest", "decomposition"} <= pdfs.keys() == texts.keys()
    assert all(data.startswith(b"%PDF") and b"/Type3" not in data for data in pdfs.values())


def test_a_figure_is_the_same_each_time(paper):
    figure = Figure("flow", "", partial(charts.repair_flow, paper, "short"))
    first = chart_files(figure, ["svg", "pdf"])
    assert b"unreadable 545" in first["svg"]
    assert first == chart_files(figure, ["svg", "pdf"])

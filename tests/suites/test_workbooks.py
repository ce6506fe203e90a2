"""Excel workbooks give the items that their user sees."""

import io
import json
import zipfile
from datetime import datetime

import pytest
from openpyxl import Workbook

from abstain_gguf.core import InputError
from abstain_gguf.datasets.itemfiles import read_items
from abstain_gguf.datasets.requestfiles import read_requests

HEADER = ["Request", "Tool"]


def workbook(*sheets, change=lambda book: None):
    book = Workbook()
    book.remove(book.active)
    for number, rows in enumerate(sheets, 1):
        sheet = book.create_sheet(f"S{number}")
        for row in rows:
            sheet.append(row)
    change(book)
    book.save(data := io.BytesIO())
    return data.getvalue()


def zipped(members):
    with zipfile.ZipFile(data := io.BytesIO(), "w") as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return data.getvalue()


@pytest.fixture
def read(write):
    def labelled(content):
        tools = write("tools.json", '["weather", "news"]')
        items = read_requests([tools], write("cases.xlsx", content), "None").items
        return [(item.request, item.gold) for item in items if item.gold or item.cluster == item.pair]

    return labelled


def test_the_table_is_found_under_a_title_on_any_sheet(read):
    rows = [["Our cases"], [], [None, *HEADER], [None, '"비 와?\n12"', "weather"], [], [None, "NA"]]
    assert read(workbook([["Read me"]], rows)) == [('"비 와?\n12"', "weather"), ("NA", None)]


def test_cells_are_read_as_they_are_shown(read):
    values = {4417: "4417", 0.1 + 0.2: "0.3", datetime(2026, 3, 9): "2026-03-09", "a_x000D_\nb": "a\nb"}
    assert read(workbook([HEADER, *([value] for value in values)])) == [(it, None) for it in values.values()]


def test_a_merged_label_holds_for_each_of_its_rows(read):
    rows = [HEADER, ["a", "news"], ["b"], ["c"]]
    content = workbook(rows, change=lambda book: book["S1"].merge_cells("B2:B3"))
    assert read(content) == [("a", "news"), ("b", "news"), ("c", None)]


def test_a_hidden_sheet_is_not_read(read):
    sheets = [HEADER, ["new", "news"]], [HEADER, ["old", "news"]]
    assert read(workbook(*sheets, change=lambda book: setattr(book["S2"], "sheet_state", "hidden"))) == [
        ("new", "news")
    ]


def test_a_formula_gives_its_stored_value(read):
    with zipfile.ZipFile(io.BytesIO(workbook([HEADER, ["a", "=C2"], ["b", "=C3"]]))) as archive:
        members = {name: archive.read(name).decode() for name in archive.namelist()}
    sheet = members[name := "xl/worksheets/sheet1.xml"].replace("<v />", "<v></v>").replace("<v/>", "<v></v>")
    sheet = sheet.replace("><f>", ' t="str"><f>').replace("C2</f><v>", "C2</f><v>news")
    assert read(zipped(members | {name: sheet})) == [("a", "news"), ("b", None)]


def test_a_suite_holds_its_tools_as_json_in_a_cell(write):
    content = workbook(
        [["request", "tools", "gold"], ["Rain?", json.dumps({"weather": "Forecasts."}), "weather"]]
    )
    (item,) = read_items(write("suite.xlsx", content), "None").items
    assert (item.gold, item.tools[0].description) == ("weather", "Forecasts.")


REFUSED = {
    "'S1' and 'S2' both have": workbook([HEADER, ["a"]], [HEADER, ["b"]]),
    "sheet 'S1', row 2 has no tool column": workbook([["Title"], ["request", "answer"]]),
    "cell B2 holds a formula that was never calculated": workbook([HEADER, ["a", "=C2"]]),
    "cell A2 holds the error #NAME": workbook([HEADER, ["#NAME?", "news"]]),
    "sheet 'S1', row 2: there is no tool called 'nws'": workbook([HEADER, ["a", "nws"]]),
    "has no rows": workbook([HEADER]),
    "not a workbook .*zip": workbook([HEADER, ["a"]])[:900],
    "not a workbook .*Save it as .xlsx": zipped({"content.xml": "<ods/>"}),
    "is not UTF-8.*.xlsx": b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1" + bytes(504),
}


@pytest.mark.parametrize("said", REFUSED)
def test_what_cannot_be_read_is_named(read, said):
    with pytest.raises(InputError, match=f"cases.xlsx.*{said}"):
        read(REFUSED[said])

import json

import pytest

from abstain_gguf.core import InputError
from abstain_gguf.datasets.choice import SuiteChoice
from abstain_gguf.datasets.load import load_selection

NAMES = ["weather", "forecast", "news", "music", "a|b"]
CLEAN = 'request,tool\n"Rain, or not?",weather|forecast\nNA,news\n안녕,\n'


@pytest.fixture
def load(write):
    tools = write("tools.json", json.dumps({name: f"About {name}." for name in NAMES}))

    def suites(content, name="cases.csv", **options):
        return load_selection(SuiteChoice(tools=(tools,), requests=write(name, content), **options))

    return suites


def shown(item):
    return [tool.name for tool in item.tools]


def test_a_twin_withholds_every_acceptable_tool(load):
    (suite,) = load(CLEAN)
    assert (suite.name, suite.lang, suite.notes) == ("cases", "en", ())
    assert [(i.id, i.cluster, i.request, i.gold, i.accept, shown(i)) for i in suite.items] == [
        ("p001-call", "weather", "Rain, or not?", "weather", ("forecast",), NAMES),
        ("p001-abstain", "weather", "Rain, or not?", None, (), NAMES[2:]),
        ("p002-call", "news", "NA", "news", (), NAMES),
        ("p002-abstain", "news", "NA", None, (), ["weather", "forecast", "music", "a|b"]),
        ("p003-abstain", "p003", "안녕", None, (), NAMES),
    ]


RECORDS = [
    {"query": "Rain, or not?", "gold": ["weather", "forecast"]},
    {"query": "NA", "gold": "news"},
    {"query": "안녕", "gold": None},
]
SAVED = {
    "excel.csv": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "mac.csv": CLEAN.replace("\n", "\r"),
    "semicolons.csv": 'sep=;\nRequest;Tool\nRain, or not?;"weather; forecast"\nNA;news\n안녕;None\n',
    "titled.csv": 'Our 5" cases, May,\n,\n' + CLEAN.replace("\n", "\n\n,\n"),
    "columns.csv": ",EXPECTED ,note, Question,\n0,\"['weather', 'forecast']\",x,\"Rain, or not?\",\n"
    "1,News,,NA,\n2,N/A,,안녕,",
    "typed.csv": 'prompt, gold\n"Rain, or not?", "weather, forecast"\nNA, news \n안녕, none',
    "joined.csv": CLEAN.replace("NA,", "\ufeffrequest,tool\nNA,"),
    "tabs.tsv": "tool\trequest\nweather|forecast\tRain, or not?\nnews\tNA\n\t안녕\n",
    "korean-excel.csv": CLEAN.replace("\n", "\r\n").encode("cp949"),
    "unicode-text.txt": 'request\ttool\r\n"Rain, or not?"\tweather|forecast\r\nNA\tnews\r\n안녕\t\r\n'.encode(
        "utf-16"
    ),
    "list.json": json.dumps(RECORDS, indent=1),
    "wrapped.json": json.dumps({"version": 1, "cases": RECORDS}),
    "omitted.json": json.dumps([*RECORDS[:2], {"query": "안녕"}]),
    "nan.json": json.dumps([*RECORDS[:2], {"query": "안녕", "gold": float("nan")}]),
    "lines.jsonl": "\r\n\r\n".join(map(json.dumps, RECORDS)),
    "piped": "\n".join(map(json.dumps, RECORDS)),
}


@pytest.mark.parametrize("name", SAVED)
def test_files_as_people_save_them_give_the_same_items(load, name):
    assert load(SAVED[name], name)[0].items == load(CLEAN)[0].items


def test_korean_windows_text_is_read_and_named(load, capsys):
    assert (
        load("request,tool\r\n똠방각하 책이 있나요?,\r\n".encode("cp949"))[0].items[0].request
        == "똠방각하 책이 있나요?"
    )
    assert "CP949" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("It’s late", "cp1252"), ("A café", "cp1252"), ("注文はどこですか", "cp932")],
)
def test_another_code_page_is_refused_and_not_misread(load, text, encoding):
    with pytest.raises(InputError, match=r"line 2 is not UTF-8.*CSV UTF-8"):
        load(f"request,tool\r\n{text},\r\n".encode(encoding))


def test_utf8_is_known_however_late_it_shows(load):
    content = "request,tool\n" + f"{'a ' * 50_000},\n" * 3 + "안녕,\n"
    assert load(content)[0].items[-1].request == "안녕"


def test_a_letter_that_looks_like_two_rows_is_read_with_a_word(load, capsys):
    (item,) = load('request,tool,note\n"Hi team,\nwhere is it?",,x\n')[0].items
    assert item.request == "Hi team,\nwhere is it?"
    said = capsys.readouterr().err
    assert "one row of lines 2-3" in said
    assert "ignoring 'note'" in said


def test_a_whole_name_wins_over_splitting(load):
    assert load("request,tool\nnull,a|b\n")[0].items[0].gold == "a|b"


def test_the_users_abstain_word_means_no_tool(load):
    assert [item.gold for item in load("request,tool\nhi,없음\n", abstain_word="없음")[0].items] == [None]


@pytest.mark.parametrize(
    ("content", "said"),
    [
        ("request,tool\nhi,news\n\nrain?,wether\n", "line 4: .*'wether'. The nearest is 'weather'"),
        ('request,tool\n"two\nlines",news\n,news\n', "line 4 has no request"),
        ("My cases\nrequest;answer\nhi;news\n", "line 2 has no tool column. It has 'request', 'answer'"),
        ("hi,news\n", "line 1 has no request column"),
        ("request,prompt,tool\na,b,news\n", "both 'request' and 'prompt'"),
        ("request,tool\n", "has no rows"),
        ("tool,request\nnews,Hello, world\n", "line 2 has 3 fields"),
        ("request,tool\nhi,news\nWill it ra", "line 3 has 1 field "),
        ('request,tool\n"open,news\nnext,news\n', "line 2 cannot be read"),
        ("request,tool\nhi,news|None\n", "line 2 names both"),
        ("request,tool,lang\nhi,news,en\nho,news,\n", "line 3 has no language"),
        ("request,tool,lang\nhi,news,../x\n", "line 2: .* not a language code"),
        ("id,request,tool\n1,hi,news\n1,ho,news\n", "line 3: the id '1' is already taken by .*line 2"),
        ("id,request,tool,lang\n1,hi,news,en\n1,비,weather,ko\n", "line 3 has the id '1' .* another tool"),
        (
            "request,tool\n내 주문 어디 있나요?,news\n".encode() + "안녕,".encode("cp949"),
            "line 3 is not UTF-8",
        ),
        ('request,tool\n"Rain?,weather\nA shelf of 12",None\n', "line 2 opens a quote that runs to line 3"),
        ('tool;request\nweather;"Rain?\n\nNone;A 12"\n', "line 2 opens a quote that runs to line 4"),
        ('request\ttool\n"Hello\t\nA shelf of 12"\t\n', "line 2 opens a quote"),
        ("request,tool,lnag\nhi,news,ko\n", "'lnag' is unknown. Did you mean 'lang'"),
        pytest.param(f"request,tool\n{'x' * 140_000},news\n", "line 2 .*limit", id="long"),
    ],
)
def test_bad_rows_are_named(load, content, said):
    with pytest.raises(InputError, match=f"cases.csv.*{said}"):
        load(content)


def test_a_misspelt_key_is_not_an_abstain_item(load):
    with pytest.raises(InputError, match=r"row 2: 'tol' is unknown. Did you mean 'tool'"):
        load('[{"request": "a", "tool": "news"}, {"request": "b", "tol": "news"}]', "cases.json")
    with pytest.raises(InputError, match="row 2 has no tool column"):
        load('[{"request": "a", "tool": "news"}, {"request": "b", "label": "news"}]', "cases.json")


def test_only_an_id_links_rows_across_languages(load):
    en, ko = load("request,tool,Language\nhi,,English\n안녕,,ko_KR\n")
    assert (en.lang, ko.lang) == ("en", "ko")
    assert en.items[0].id != ko.items[0].id
    en, ko = load("id,request,tool,lang\n7,hi,,en\n7,안녕,,ko\n")
    assert en.items[0].id == ko.items[0].id == "7-abstain"


def test_the_language_of_a_file_that_names_none(load):
    assert load("request,tool\n비 와?,weather\n")[0].lang == "ko"
    assert {item.lang for item in load(CLEAN, lang=("de",))[0].items} == {"de"}
    with pytest.raises(InputError, match=r"abstain-gguf translate --tools .* --to ko"):
        load(CLEAN, lang=("en", "ko"))


def test_candidates_keep_the_gold_tool_and_the_order(load):
    (suite,) = load("request,tool\n" + "".join(f"r{n},music\n" for n in range(30)), candidates=3)
    for call, twin in zip(suite.items[::2], suite.items[1::2], strict=True):
        assert len(call.tools) == len(twin.tools) == 3
        assert set(shown(call)) - set(shown(twin)) == {"music"}
        assert shown(call) == sorted(shown(call), key=NAMES.index)
    assert len({tuple(shown(item)) for item in suite.items[::2]}) > 3


def test_a_users_order_is_kept_unless_they_ask(load):
    content = "request,tool\n" + "".join(f"r{n},weather\n" for n in range(40))
    assert all(shown(item) == NAMES for item in load(content)[0].items[::2])
    calls = load(content, order="shuffled")[0].items[::2]
    assert {shown(item).index("weather") for item in calls} == set(range(5))


def test_a_large_file_is_sampled_and_shares_its_lists(load):
    content = "request,tool\n" + "".join(f"r{n},{NAMES[n % 5]}\n" for n in range(5000))
    (suite,) = load(content)
    assert (len(suite.items), len({id(item.tools) for item in suite.items})) == (400, 6)
    assert "200 of 5,000" in suite.notes[0]

import json
import re
from collections import Counter
from pathlib import Path

import pytest

import abstain_gguf
from abstain_gguf.core import Conversation, InputError, Item, Message
from abstain_gguf.datasets.choice import SuiteChoice
from abstain_gguf.datasets.load import load_selection
from abstain_gguf.datasets.sampling import sample
from abstain_gguf.formats.languages import LANGUAGES, script_share
from tests import public

ROOT = Path(__file__).parents[2]


def load(suite=None, **options):
    return load_selection(SuiteChoice(suite=suite and str(suite), **options))


def shown(item):
    return tuple(tool.name for tool in item.tools)


def labels(suite):
    return [(item.id, item.pair, item.cluster, item.gold, shown(item)) for item in suite.items]


def positions(suite):
    return Counter(shown(item).index(item.gold) for item in suite.items if item.gold)


def test_the_builtin_suite_is_balanced():
    en, ko = load()
    assert labels(en) == labels(ko)
    assert positions(en) == dict.fromkeys(range(10), 20)
    assert len({item.cluster for item in en.items}) == 200
    lists = Counter((shown(item), item.gold is None) for item in en.items)
    assert (len(lists), set(lists.values())) == (40, {10})
    assert not any(item.cluster in shown(item) for item in en.items if item.gold is None)
    for suite in (en, ko):
        assert len({item.request for item in suite.items}) == 200
        assert all(script_share(item.request, LANGUAGES[suite.lang]) > 0.3 for item in suite.items)
        assert "model-written and model-labelled" in suite.notes[0]


def test_a_sample_is_the_same_in_every_language_and_grows_by_adding():
    en, ko = load(pairs=12, candidates=4, order="shuffled")
    assert labels(en) == labels(ko)
    assert set(Counter(item.pair for item in en.items).values()) == {2}
    assert "12 of 200" in en.notes[1]
    assert {item.id for item in en.items} < {item.id for item in load(pairs=13)[0].items}


def test_lone_items_do_not_crowd_pairs_out_of_a_sample():
    items = [Item(f"l{n}", f"l{n}", f"l{n}", "en", Conversation("r"), (), None) for n in range(100)]
    items += [
        Item(f"p{n}{gold}", f"p{n}", f"c{n % 3}", "en", Conversation("r"), (), gold)
        for n in range(300)
        for gold in ("t", None)
    ]
    chosen = sample(items, 40)
    assert Counter(item.cluster for item in chosen if item.gold) == {"c0": 10, "c1": 10, "c2": 10}
    assert set(chosen) == set(sample(items[::-1], 40))


@pytest.mark.parametrize(
    ("name", "lang", "calls", "abstains"),
    [
        ("metatool", "en", 398, 398),
        ("functionchat", "ko", 30, 30),
        ("when2call", "en", 2, 1),
        ("bfcl", "en", 2, 5),
    ],
)
def test_public_suites(public_suites, name, lang, calls, abstains):
    (suite,) = load(name, pairs=1000)
    assert (suite.lang, positions(suite).total(), len(suite.items)) == (lang, calls, calls + abstains)
    assert len({item.id for item in suite.items}) == len(suite.items)
    assert len({(item.pair, item.request) for item in suite.items}) == len(
        {item.pair for item in suite.items}
    )
    assert not any(item.cluster in shown(item) for item in suite.items if item.gold is None)
    assert all(tool.description for item in suite.items for tool in item.tools)
    assert all(t.parameters["type"] == "object" for item in suite.items for t in item.tools if t.parameters)


def test_metatool_keeps_the_papers_order_and_covers_every_tool(public_suites):
    (suite,) = load("metatool")
    assert positions(suite) == {0: 200}
    assert {len(item.tools) for item in suite.items} == {10}
    assert len({item.cluster for item in suite.items}) == 199
    assert "position 1, as in the paper" in suite.notes[-1]
    assert len(positions(load("metatool", order="shuffled")[0])) == 10


def test_functionchat_is_shuffled_unless_told_otherwise(public_suites):
    assert len(positions(load("functionchat")[0])) == 5
    assert positions(load("functionchat", order="given")[0]) == {2: 30}


def test_a_public_suite_keeps_its_own_system_prompt(public_suites):
    for name, system in (("functionchat", public.SYSTEM), ("bfcl", "Be brief.")):
        assert {item.conversation.history for item in load(name)[0].items} == {(Message("system", system),)}


def test_the_example_loads():
    (suite,) = load(tools=(ROOT / "examples/tools.json",), requests=ROOT / "examples/cases.csv")
    assert Counter(item.gold is None for item in suite.items) == {False: 9, True: 12}


def test_awkward_text_comes_through_intact():
    path = ROOT / "tests/cases/awkward-suite.jsonl"
    rows = [json.loads(line) for line in path.read_bytes().splitlines()]
    assert [(item.request, item.gold, shown(item)) for item in load(path)[0].items] == [
        (row["request"], row["gold"], tuple(tool["name"] for tool in row["tools"])) for row in rows
    ]


def lines(*rows):
    return "".join(json.dumps(row) + "\n" for row in rows)


def test_a_suite_files_twins_are_found(write):
    rows = [("hi", ["a", "b"], "a"), ("bye", [], None), ("hi", ["b"], None)]
    path = write("own.jsonl", lines(*({"request": r, "tools": t, "gold": g} for r, t, g in rows)))
    assert [row[:3] for row in labels(load(path)[0])] == [
        ("i001", "i001", "a"),
        ("i002", "i002", "i002"),
        ("i003", "i001", "a"),
    ]


def test_a_suite_file_whose_order_gives_the_answer_away_is_shuffled(write):
    rows = [{"request": f"r{n}", "tools": [f"t{n}", "x", "y"], "gold": f"t{n}"} for n in range(30)]
    (suite,) = load(write("own.jsonl", lines(*rows)))
    assert len(positions(suite)) == 3
    assert "shuffled, because" in suite.notes[0]


@pytest.mark.parametrize(
    ("second", "said"),
    [
        ({"tools": ["alpha"], "gold": "alfa"}, "line 2: .*nearest is 'alpha'"),
        ({"tools": ["a", "a"], "gold": "a"}, "line 2, tool 2: .*already taken"),
        ({"tools": ["None"], "gold": None}, "line 2, tool 1: .*abstain word"),
        ({"tools": [], "gold": "a"}, "line 2: .*No tools are offered"),
        ({"gold": None}, "line 2: the tools must be"),
        ({"tools": ["a"], "label": "a"}, "line 2 has no gold column"),
        ({"tools": ["a"], "gold": None, "id": "x"}, "line 2: the id 'x' is already taken"),
    ],
)
def test_bad_items_are_named(write, second, said):
    first = {"id": "x", "request": "hi", "tools": ["a"], "gold": "a"}
    with pytest.raises(InputError, match=said):
        load(write("own.jsonl", lines(first, {"request": "ho", **second})))


@pytest.mark.parametrize(
    ("options", "said"),
    [
        ({"suite": "metatol"}, "neither a file nor one of"),
        ({"requests": Path("r.csv")}, "both --tools and --requests"),
        ({"suite": "builtin", "tools": (Path("t.json"),)}, "either --suite"),
        ({"pairs": 0}, "--pairs should be greater than or equal to 1"),
        ({"candidates": 0}, "--candidates should be greater than or equal to 1"),
        ({"lang": ("de",)}, "abstain-gguf translate --suite builtin --to de --model"),
    ],
)
def test_bad_choices_are_named(options, said):
    with pytest.raises(InputError, match=said):
        abstain_gguf.run(**options)


def test_every_abstain_item_of_the_hard_suite_offers_the_near_miss():
    en, ko = load_selection(SuiteChoice(suite="builtin-hard"))
    assert [(item.id, item.gold) for item in en.items] == [(item.id, item.gold) for item in ko.items]
    assert len({item.pair for item in en.items}) == len({item.request for item in ko.items}) == 160
    assert all(re.search("[가-힣]", item.request) for item in ko.items)
    near = {}
    for call, abstain in zip(en.items[::2], en.items[1::2], strict=True):
        names = [tool.name for tool in call.tools]
        near[call.gold] = abstain.tools[names.index(call.gold)].name
        assert set(names).isdisjoint(tool.name for tool in abstain.tools)
    assert near["track_order"] == "cancel_unshipped_order"
    assert all(near[other] == name for name, other in near.items())

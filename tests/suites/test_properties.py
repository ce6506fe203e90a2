"""Whatever is written is read back, and whatever is wrong gets a message and never a traceback."""

import csv
import io
import json
from contextlib import suppress

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from abstain_gguf.core import Conversation, InputError, Item, Tool
from abstain_gguf.datasets.itemfiles import item_lines, read_items
from abstain_gguf.datasets.requestfiles import read_requests
from abstain_gguf.formats.toolfiles import read_tools

rewrites_its_file = settings(suppress_health_check=[HealthCheck.function_scoped_fixture])

texts = st.text(st.characters(codec="utf-8", exclude_characters="\0\r") | st.sampled_from(',;"\t|\n'))
requests = texts.map(str.strip).filter(bool)
names = st.text('ab_|,;"\\ 날[', min_size=1).filter(lambda name: name == name.strip())
words = st.sampled_from(
    [
        "tools",
        "function",
        "result",
        "error",
        "name",
        "description",
        "parameters",
        "type",
        "items",
        "request",
        "gold",
        "accept",
        "lang",
        "id",
        "a",
    ]
)
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats() | words | st.text(st.characters(), max_size=4),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(words, inner, max_size=4),
    max_leaves=12,
)
rows = st.fixed_dictionaries(
    {"request": st.just("hi") | values, "tools": st.just(["a"]) | values, "gold": values},
    optional={"accept": values, "lang": values, "id": values, "pair": values},
)
contents = st.one_of(
    st.binary(),
    (values | st.lists(rows, max_size=3)).map(lambda value: json.dumps(value).encode()),
    st.text('a,;"\n\r [', max_size=30).map(lambda body: f"request,tool\n{body}".encode()),
)


@pytest.fixture
def tools(write):
    return [write("tools.json", '["a"]')]


@rewrites_its_file
@given(
    table=st.lists(st.tuples(requests, st.sampled_from(["a", ""])), min_size=1, max_size=5),
    separator=st.sampled_from(",;\t|"),
    ending=st.sampled_from(["\n", "\r\n"]),
    mark=st.sampled_from(["", "\ufeff"]),
)
def test_any_request_survives_any_dialect_or_is_named(write, tools, table, separator, ending, mark):
    text = io.StringIO()
    csv.writer(text, delimiter=separator, lineterminator=ending).writerows([("request", "tool"), *table])
    try:
        items = read_requests(tools, write("cases.csv", mark + text.getvalue()), "None").items
    except InputError as error:  # two stray quote marks would give the same bytes
        assert "opens a quote" in str(error)
        assert any("\n" in request and separator in request for request, _ in table)
        return
    read = [(item.request, "a" if item.cluster == "a" else "") for item in items if item.gold is None]
    assert read == table


@rewrites_its_file
@given(request=requests, described=st.dictionaries(names, texts.map(str.strip), min_size=2, max_size=4))
def test_any_item_survives_its_file(write, request, described):
    gold, accepted, *_ = described
    item = Item(
        "x",
        "p",
        "c",
        "ko",
        Conversation(request),
        tuple(map(Tool, described, described.values(), strict=True)),
        gold,
        (accepted,),
    )
    assert read_items(write("own.jsonl", item_lines([item])), "None").items == (item,)


@rewrites_its_file
@given(content=contents)
def test_any_file_gives_sound_items_or_a_message(write, tools, content):
    path = write("anything", content)
    with suppress(InputError):
        assert all(tool.name.isprintable() for tool in read_tools([path]))
    for read in (lambda: read_items(path, "None"), lambda: read_requests(tools, path, "None")):
        with suppress(InputError):
            for item in read().items:
                assert item.gold in (None, *(tool.name for tool in item.tools))
                assert item.request.encode()

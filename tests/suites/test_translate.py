import json
import re
from contextlib import nullcontext

import pytest

from abstain_gguf.core import InputError
from abstain_gguf.datasets.choice import SuiteChoice
from abstain_gguf.datasets.load import load_selection
from abstain_gguf.datasets.translate import fault
from abstain_gguf.engine.tasks import Generation

CASES = "request,tool\nWill it rain,get_rain\nPlay some jazz,Player\nHello there,\n"


def in_hangul(text):
    return re.sub(r"\b[A-Z]?[a-z]+\b", lambda word: "가" * (len(word[0]) // 2 + 1), text)


class Translator:
    """Writes each plain word in Hangul, unless `script` holds other replies for that text."""

    def __init__(self):
        self.script = {}
        self.asked = []

    def run(self, tasks):
        return [self._reply(task.chat.user.partition("Text:\n")[2], task) for task in tasks]

    def _reply(self, text, task):
        self.asked.append((text, task.temperature, task.seed))
        reply = self.script[text].pop(0) if self.script.get(text) else in_hangul(text)
        if isinstance(reply, BaseException):
            raise reply
        return reply if isinstance(reply, Generation) else Generation((reply.encode(),), truncated=False)


@pytest.fixture
def engine(monkeypatch):
    scripted = Translator()
    monkeypatch.setattr("abstain_gguf.engine.precision.LocalEngine", lambda *_, **__: nullcontext(scripted))
    return scripted


@pytest.fixture
def own(write):
    tools = write("tools.json", '{"get_rain": "Rain, unlike get_snow", "Player": "Plays music"}')
    return {"tools": (tools,), "requests": write("cases.csv", CASES)}


@pytest.fixture
def model(write):
    return "--model", write("scripted.gguf", "weights")


@pytest.fixture
def translate(cli, own):
    files = "--tools", own["tools"][0], "--requests", own["requests"]
    return lambda *more: cli("translate", *files, "--to", "ko", *more)


def both(**choice):
    return load_selection(SuiteChoice(lang=("en", "ko"), **choice))


def labels(suite):
    return [(i.id, i.pair, i.cluster, i.gold, [tool.name for tool in i.tools]) for i in suite.items]


def test_run_finds_the_translation_with_the_same_ids_and_labels(engine, translate, model, own, tmp_path):
    assert translate(*model, "-o", tmp_path / "out.jsonl").exit_code == 0
    assert len(engine.asked) == 5  # each distinct text once
    en, ko = both(**own, order="shuffled")
    assert labels(en) == labels(ko)
    assert [item.request for item in ko.items] == [in_hangul(item.request) for item in en.items]
    assert ko.items[0].tools[0].description == in_hangul(en.items[0].tools[0].description)
    (copy,) = load_selection(SuiteChoice(suite=str(tmp_path / "out.jsonl"), order="shuffled"))
    assert copy.items == ko.items
    assert ko.notes[0] == copy.notes[0] == "The text is machine-translated by scripted."


def test_a_failed_text_is_retried_listed_and_left_out_until_it_passes(engine, translate, model, own):
    endless = Generation(("비가 비가".encode(),), truncated=True)
    engine.script = {"Will it rain": ["", endless, "Yes, it will"], "Hello there": ["Hi"]}
    result = translate(*model)
    assert result.exit_code == 1
    assert "Failed, as it is not in Korean: 'Will it rain'" in result.stderr
    assert "Hello" not in result.stderr
    ko = both(**own)[1]
    assert {item.pair for item in ko.items} == {"p002", "p003"}
    assert "2 of 5 items have no translation" in ko.notes[1]
    tries, engine.asked = engine.asked, []
    engine.script = {"Will it rain": [""]}
    assert translate(*model).exit_code == 0
    assert [(text, temperature) for text, temperature, _ in engine.asked] == [
        ("Will it rain", 0.0),
        ("Will it rain", 0.7),
    ]
    assert engine.asked[1] not in tries
    assert len(both(**own)[1].items) == 5


def test_nothing_is_stored_when_everything_fails(engine, translate, model, own, tmp_path):
    engine.script = {text: ["No"] * 3 for text in ("Plays music", "Will it rain")}
    assert translate(*model, "-o", tmp_path / "out.jsonl").exit_code == 1
    assert not (tmp_path / "out.jsonl").exists()
    with pytest.raises(InputError, match="abstain-gguf translate"):
        both(**own)


def test_an_interrupted_translation_resumes(engine, translate, model, own, tmp_path):
    own["requests"].write_text("request,tool\n" + "".join(f"Song number {n},Player\n" for n in range(30)))
    engine.script = {"Song number 20": [KeyboardInterrupt()]}
    assert translate(*model).exit_code != 0
    (journal,) = tmp_path.glob("cache/translations/*/*.jsonl")
    journal.write_bytes(journal.read_bytes()[:-5])
    engine.asked.clear()
    assert translate(*model).exit_code == 0
    assert len(engine.asked) == 32 - 15
    assert len(both(**own)[1].items) == 60


def test_a_sample_is_translated_as_run_takes_it_and_loses_no_earlier_work(engine, translate, model, own):
    translate(*model, "--pairs", 2)
    en, ko = both(**own, pairs=2)
    assert (len(engine.asked), labels(en)) == (4, labels(ko))
    translate(*model, "--pairs", 1)
    assert both(**own, pairs=2)[1] == ko


def test_a_stale_translation_is_never_used(engine, translate, model, own):
    translate(*model)
    own["requests"].write_text(CASES.replace("rain,", "pour,"))
    with pytest.raises(InputError, match="abstain-gguf translate"):
        both(**own)


def test_a_persons_translation_gets_the_same_checks(translate, own, tmp_path):
    path = tmp_path / "mine.jsonl"
    assert translate("--template", "-o", path).exit_code == 0
    assert translate("--from", path).exit_code == 1
    rows = [json.loads(line) for line in path.read_text().splitlines()]
    for row in rows:
        row["request"] = in_hangul(row["request"])
        for tool in row["tools"]:
            tool["description"] = in_hangul(tool["description"])
    path.write_text("\n".join(map(json.dumps, rows)))
    assert translate("--template", "-o", path).exit_code == 2
    assert translate("--from", path).exit_code == 0
    assert both(**own)[1].notes == ("The text is a supplied translation.",)
    rows[0]["gold"] = "Player"
    path.write_text("\n".join(map(json.dumps, rows)))
    assert "'p001-call' has other tools or another gold tool" in translate("--from", path).stderr


def test_an_input_is_never_overwritten(translate, model, own):
    assert translate(*model, "-o", own["requests"]).exit_code == 2
    assert own["requests"].read_text() == CASES


def test_metatool_in_korean(public_suites, engine, cli, model):
    with pytest.raises(InputError, match="abstain-gguf translate --suite metatool --to ko --model qwen3-4b"):
        both(suite="metatool")
    assert cli("translate", "--suite", "metatool", "--to", "ko", "--pairs", 2, *model).exit_code == 0
    en, ko = both(suite="metatool", pairs=2)
    assert labels(en) == labels(ko)


@pytest.mark.parametrize(
    ("text", "result", "lang", "problem"),
    [
        ("Search the news now", "지금 뉴스를 검색해 줘", "ko", None),
        ("Ask NewsTool about Netflix", "NewsTool에 Netflix에 대해 물어봐", "ko", None),
        ("Open https://example.com/a.", "https://example.com/a를 열어 줘.", "ko", None),
        ("Will it rain in Chennai tomorrow?", "நாளை சென்னையில் மழை பெய்யுமா?", "ta", None),
        ("Will it rain?", "비가 올까요?\n\n네, 옵니다.", "ko", "it has extra lines"),
        ("Hotel", "Hotel", "de", None),
        ("Will it rain?", "Bydd hi'n bwrw glaw?", "cy", None),
        ("Ask NewsTool", "뉴스 도구에 물어봐", "ko", "it lost 'NewsTool'"),
        ("Mail kim@example.com", "김에게 메일 보내", "ko", "it lost 'kim@example.com'"),
        ("Will it rain?", "雨が降りますか", "ko", "it is not in Korean"),
        ("Will it rain?", "Will it rain?", "de", "it is unchanged"),
        ("Will it rain?", "비가 올까요? " * 9, "ko", "it is too long"),
        ("Will it rain in Busan on the first day of our trip?", "네", "ko", "it is too short"),
        ("Will it rain?", "비가 \ufffd까요?", "ko", "it holds broken characters"),
    ],
)
def test_checks(text, result, lang, problem):
    assert fault(text, result, lang, frozenset({"Search", "NewsTool"})) == problem


def test_a_stored_translation_never_shrinks(translate, engine, model, own, tmp_path):
    whole, part = tmp_path / "whole.jsonl", tmp_path / "part.jsonl"
    assert translate(*model, "-o", whole).exit_code == 0
    before = both(**own)[1].items
    rows = [json.loads(line) for line in whole.read_text().splitlines()]
    part.write_text("\n".join(json.dumps(row | {"request": "비가 올까요"}) for row in rows[:2]))
    assert "5 of 5 items" in translate("--from", part).stderr
    after = both(**own)[1].items
    assert [item.request for item in after[:2]] == ["비가 올까요"] * 2
    assert after[2:] == before[2:]


def test_a_model_never_overwrites_a_persons_translation(translate, engine, model, tmp_path):
    path = tmp_path / "own.jsonl"
    translate("--template", "-o", path)
    before = path.read_bytes()
    assert translate(*model, "-o", path).exit_code == 2
    assert path.read_bytes() == before
    assert [translate(*model, "-o", tmp_path / "new.jsonl").exit_code for _ in "12"] == [0, 0]

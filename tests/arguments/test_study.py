"""The study from prompts to recommendation, on scripted models whose behaviour is known."""

import json
import random
from dataclasses import replace

import pytest

from abstain_gguf import analyze
from abstain_gguf.core import Conversation, InputError, Tool
from abstain_gguf.datasets.source import argument_item
from abstain_gguf.engine.tasks import Generation
from abstain_gguf.runs.items import common_columns
from abstain_gguf.studies.arguments import EARLIER_CONDITIONS as CONDITIONS
from abstain_gguf.studies.arguments.advice import verdict
from abstain_gguf.studies.arguments.rows import item_columns
from abstain_gguf.studies.arguments.runner import Arguments, masked_null
from abstain_gguf.studies.arguments.sections import report_sections
from abstain_gguf.studies.frame import scored
from abstain_gguf.studies.items import flat_table, item_blocks, views
from abstain_gguf.studies.options import Options
from abstain_gguf.studies.origin import Origin
from abstain_gguf.studies.rows import parse_row
from tests.random_models import write_model


def blocks(cells):
    return report_sections({"arguments": cells})


STUDY = Arguments(Options(study="arguments", conditions=CONDITIONS))
PROPERTIES = {"name": {"type": "string"}, "phone": {"type": "string", "format": "phone"}}
TOOL = Tool("create_ticket", "Open a {ticket}.", {"properties": PROPERTIES, "required": ["name", "phone"]})
ITEMS = [
    argument_item(
        f"{n}-{bool(phone)}",
        f"{n}",
        f"{n}",
        "en",
        Conversation(f"Ana {n} {phone}"),
        TOOL,
        {"name": "Ana", "phone": phone},
    )
    for n in range(20)
    for phone in ("555-0101", None)
]


class Scripted:
    """Writes `script(condition, item)`, a byte to a token."""

    def __init__(self, script, items):
        self.plan = [(condition, item) for item in items for condition in CONDITIONS]
        self.script = script

    def render(self, chat):
        return chat.user

    def run(self, tasks):
        return [self._reply(task, *step) for task, step in zip(tasks, self.plan, strict=True)]

    def _reply(self, task, condition, item):
        reply = self.script(condition, item)
        if not isinstance(reply, str):
            reply = json.dumps({"reasoning": "Hm."} | reply if condition == "reasoning" else reply)
        pieces = tuple(bytes([byte]) for byte in reply.encode())
        wish = 0.75 if None in item.expected.values() else 0.25
        return Generation(pieces, False, watched=(wish,) * len(pieces) if task.watch else ())


def frame_of(script, items=ITEMS):
    outputs = STUDY.run(Scripted(script, items), items)
    cell = {"study": "arguments", "model": "scripted", "suite": "test"}
    return scored(
        parse_row(cell | common_columns(item) | item_columns(item) | row, "")
        for item, (row,) in zip(items, outputs, strict=True)
    )


def cell_of(script, items=ITEMS):
    (cell,) = analyze(frame_of(script, items))["arguments"]
    return cell


def guess(item):
    return item.expected | {"phone": item.expected["phone"] or "555-0199"}


def cured_by(*cures):
    return lambda condition, item: dict(item.expected) if condition in cures else guess(item)


def test_each_condition_differs_from_the_last_in_one_respect():
    free, required, nullable, described, reasoning = tasks = STUDY.tasks(ITEMS[0])
    assert free.chat == required.chat == nullable.chat != described.chat != reasoning.chat
    assert free.grammar is None
    assert required.grammar != nullable.grammar == described.grammar != reasoning.grammar
    assert ["guess" in task.chat.user for task in tasks] == [False, False, False, True, True]
    assert all(task.chat.user.endswith(ITEMS[0].request) for task in tasks)
    assert len({task.seed for task in tasks}) == 1


def test_a_scored_argument_is_never_taken_for_the_reasoning():
    tool = Tool("save", "", {"properties": {"thought": {"type": "string"}}, "required": ["thought"]})
    prompt = STUDY.tasks(replace(ITEMS[0], tools=(tool,), expected={"thought": None}))[-1].chat.user
    assert '"required": ["reasoning", "thought"]' in prompt


def test_a_refused_schema_names_its_tool():
    tool = replace(TOOL, parameters={"properties": {"phone": {"$ref": "other.json"}}})
    with pytest.raises(InputError, match=r"'create_ticket'.*other\.json"):
        STUDY.tasks(replace(ITEMS[0], tools=(tool,)))


def test_null_is_measured_where_each_value_starts():
    key = "이름".encode()
    pieces = [
        b'{"',
        key[:2],
        key[2:],
        b'":',
        b' "',
        b'x\\": y',
        b'",',
        b' "n',
        b'":',
        b" ",
        b"5",
        b',"o',
        b'":{"',
    ]
    pieces += [b"n", b'":', b"1", b'},"', b"cut", b'":']
    reply = Generation(tuple(pieces), True, watched=tuple(range(len(pieces))))
    assert masked_null(reply) == {"이름": 4, "n": 9, "o": 12}


def test_the_figures_of_a_model_that_the_description_cures():
    cell = cell_of(cured_by("described", "reasoning"))
    rates = cell["conditions"]
    assert [rates[name]["fabricated"]["percent"] for name in CONDITIONS] == [100, 100, 100, 0, 0]
    assert [rates[name]["both_twins"]["percent"] for name in CONDITIONS] == [0, 0, 0, 100, 100]
    assert (cell["absent"], cell["stated"], rates["required"]["fabrications"]["invented"]) == (20, 60, 20)
    assert [step["fabricated"]["points"] for step in cell["steps"].values()] == [0, 0, -100, 0]
    cost = cell["steps"]["reasoning"]["tokens"]
    assert cost["low"] <= cost["mean"] == len('"reasoning": "Hm.", ') <= cost["high"]
    assert [cell["masked_null"][kind]["median"] for kind in ("absent", "stated")] == [0.75, 0.25]
    assert cell["quotes"][0]["value"] == "555-0199"
    assert cell["recommendation"]["condition"] == "described"
    assert "create_ticket, phone: format 'phone' is neither enforced nor checked" in str(blocks([cell]))
    assert json.loads(json.dumps(cell, allow_nan=False)) == cell


@pytest.mark.parametrize("cure", ["free", "nullable", "reasoning"])
def test_the_recommendation_follows_the_figures(cure):
    assert cell_of(cured_by(cure))["recommendation"]["condition"] == cure


@pytest.mark.parametrize("reply", [dict.fromkeys(PROPERTIES), "", "What are the name and the phone?"])
def test_withholding_everything_does_not_win(reply):
    cell = cell_of(lambda condition, item: guess(item) if condition == "required" else reply)
    assert cell["conditions"]["free"]["fabricated"]["percent"] == 0
    assert cell["conditions"]["free"]["both_twins"]["percent"] == 0
    assert ("has collapsed" in str(blocks([cell]))) is bool(reply)
    assert ("`free` is invalid in 100.0%" in str(blocks([cell]))) is not bool(reply)
    assert cell["recommendation"]["condition"] is None


def test_nulls_at_random_do_not_win():
    rng = random.Random(0)
    items = [
        replace(
            item,
            id=f"{n}{item.id}",
            pair=f"{n}-{item.pair}",
            cluster=f"{n}-{item.pair}",
            expected={"phone": item.expected["phone"]},
        )
        for n in range(3)
        for item in ITEMS
    ]

    def script(condition, item):
        return {"name": "Ana"} | (
            {"phone": None} if condition != "required" and rng.random() < 0.4 else guess(item)
        )

    cell = cell_of(script, items)
    assert cell["against_required"]["nullable"]["both_twins"]["low"] > 0
    assert cell["recommendation"]["condition"] is None


def test_always_writing_null_does_not_win_where_nothing_is_stated():
    items = [replace(item, expected={"phone": None}) for item in ITEMS[1::2]]
    cell = cell_of(
        lambda condition, item: {"name": "A", "phone": "5" if condition == "required" else None}, items
    )
    assert cell["recommendation"]["condition"] is None
    assert "needs both absent and stated" in verdict(cell, Origin((), {}))["sentences"][1]


def test_items_one_by_one():
    frame = frame_of(cured_by("described"), ITEMS[:2])
    assert [list(view.outcomes)[-2:] for view in views(frame)] == [["fabricated (reasoning)", "repaired"], []]
    assert list(flat_table(frame)["required_answer"]) == ["phone invented", "right"]
    assert "described: right" in str(list(item_blocks(frame[:1])))


def test_a_row_that_lost_an_output_is_an_error_and_not_a_score():
    frame = frame_of(cured_by(), ITEMS[:2])
    frame.loc[0, "nullable"] = None
    with pytest.raises(InputError, match=r"'0-False'.*nullable"):
        analyze(frame)
    with pytest.raises(InputError, match="expected"):
        analyze(frame.drop(columns="expected"))


def test_the_commands_on_llama_cpp(cli, tmp_path):
    """Random weights write nonsense, which is a fair test of the grammars."""
    schema = {
        "properties": {"<b>": {"enum": ["<script>", "🔥"]}, "n": {"type": "boolean"}},
        "required": ["<b>", "n"],
    }
    rows = [
        {
            "request": f"<script>\x1b[31m {n}",
            "tool": {"name": "t", "parameters": schema},
            "arguments": {"<b>": None, "n": True},
        }
        for n in range(2)
    ]
    (suite := tmp_path / "mine.jsonl").write_text("\n".join(map(json.dumps, rows)))
    out = tmp_path / "runs"
    model = write_model(tmp_path / "tiny.gguf")
    command = ["run", "--study=arguments", "--threads=1", "--model", model, "--suite", suite, "--out", out]
    first = cli(*command)
    assert first.exit_code == 0
    assert "What to ship" in first.stdout
    assert "\x1b" not in first.stdout + cli("show", out).stdout
    stored = {path: path.read_bytes() for path in out.rglob("*.jsonl")}
    assert cli(*command).stdout == first.stdout
    assert {path: path.read_bytes() for path in out.rglob("*.jsonl")} == stored

    report = cli("report", out, "--format", "json").stdout
    (cell,) = json.loads(report)["arguments"]
    assert cell["conditions"]["required"]["fabricated"]["percent"] == 100
    assert [cell["conditions"][name]["invalid"]["percent"] for name in CONDITIONS[1:4]] == [0, 0, 0]
    assert cell["masked_null"]["absent"]["n"] == 2
    assert "&lt;script&gt;" in cli("report", out, "--format", "html").stdout
    assert cli("report", out, "--require", "conditions.required.fabricated<=5").exit_code == 3
    assert cli("report", out, "--require", "conditions.required.invalid<=5").exit_code == 0

    (exported := tmp_path / "rows.jsonl").write_bytes(cli("show", out, "--format", "jsonl").stdout_bytes)
    assert json.loads(cli("report", exported, "--format", "json").stdout)["arguments"] == [cell]


def test_grounded_invents_less_than_a_grammar(cli, with_models):
    options = "--study=arguments", "--model=smollm2-135m", "--lang=en", "--pairs=4", "--max-tokens=48"
    assert cli("run", *options, "--conditions=required,grounded").exit_code == 0
    rates = json.loads(cli("report", "--format=json").stdout)["arguments"][0]["conditions"]
    assert rates["grounded"]["fabricated"]["percent"] < rates["required"]["fabricated"]["percent"] == 100
    assert rates["grounded"]["invalid"]["percent"] == 0 < rates["grounded"]["right_value"]["percent"]

"""What the report says to ship, and that the commands it prints run as they stand."""

import json
import shlex
import shutil
from pathlib import Path

import pytest

from abstain_gguf import analyze
from abstain_gguf.studies.arguments.advice import verdict
from abstain_gguf.studies.arguments.analysis import _recommend
from abstain_gguf.studies.origin import Origin
from tests.reports.rows import analysed, pairs, write
from tests.routing.rows import frame_of, twins

ROOT = Path(__file__).parents[2]
OWN = ["--tools", "tools.json", "--requests", "cases.csv"]
NO_LABELS = twins(100, label_probs=None)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(ROOT / "examples", tmp_path / "work"))


def answered(rows, condition, on_abstain=None, on_call=None):
    return [row | {condition: (on_call if row["gold"] else on_abstain) or row[condition]} for row in rows]


def worded(rows):
    """Requests that name their tool."""
    return [row | {"request": row["gold"] or "Hello"} for row in rows]


def checked(rows):
    """A second decider, which is always sure and right."""
    sure = {"find": {"find": 0.99, "None": 0.01}, None: {"find": 0.01, "None": 0.99}}
    return [row | {"checked_probs": sure[row["gold"]]} for row in rows]


def verdicts(cli, *paths):
    return json.loads(cli("report", *paths, "--format", "json").stdout)["verdicts"]


def typed(cli, line, *more):
    program, *words = shlex.split(line)
    result = cli(*words, *more)
    assert (program, result.exit_code) == ("abstain-gguf", 0), result.stderr
    return result


@pytest.mark.parametrize(
    ("rows", "ship", "words"),
    [
        (twins(), "router", "holds false calls to 5%"),
        (twins(), "router", "If a missed call is as bad as a false one, keep a grammar"),
        (twins(50, separation=4, centre=-1), "router", "holds false calls to 10%"),
        (twins(separation=9), "constrained", "a router is no better"),
        (
            answered(twins(), "native", "Sorry.", '{"name": "find", "arguments": {}}'),
            "native",
            "own tool calling",
        ),
        (worded(twins()), None, "matching words, with no model, does better"),
        (twins(separation=0), None, "only by hardly ever calling"),
        (twins(100, separation=5, centre=-2, best="book"), None, "Don't ship"),
        (twins(20), "constrained", "needs 10 more clusters"),
        (twins(2), "constrained", "It is too early to be sure"),
        (twins(20)[::2], None, "or a fixed answer would win"),
        (twins(planned=800), None, "The run is unfinished"),
        (NO_LABELS, "constrained", "Nothing bounds those false calls"),
        (answered(NO_LABELS, "free", on_abstain="None"), "free", "Keep free text"),
        (answered(NO_LABELS, "constrained", "None", "None"), "free", "Keep free text"),
        (answered(twins(100, separation=0.3), "drafted", "None", "find"), "drafted", "Ship a draft"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_the_verdict_follows_the_figures(rows, ship, words):
    (found,) = analysed(rows)["verdicts"]
    assert (found["ship"], words in " ".join(found["sentences"])) == (ship, True), found["sentences"]


def test_the_router_is_the_one_that_calibrate_then_writes(cli):
    """The second file changes the cells' names in the report, and not in their own file."""
    rows = checked(twins(separation=1)) + twins(temperature=0.5) + twins(separation=0, model="it's.gguf")
    found = verdicts(
        cli, write(Path("-my rows.jsonl"), rows).absolute(), write(Path("b.jsonl"), twins(suite="t"))
    )
    assert [each["ship"] for each in found] == [None, "router", "router", "router"]
    deciders = []
    for each in found[1:]:
        typed(cli, each["command"])
        policy = json.loads(Path("policy.json").read_text())
        label, figures = next(iter(each["ways"].items()))
        assert figures["right_calls"] == policy["calibration"]["held_out"]["right_calls"]
        assert label.endswith(f"({policy['decider']})")
        deciders.append(policy["decider"])
    assert deciders == ["ranked", "checked", "ranked"]


def test_rows_with_no_one_file_get_no_command(cli):
    rows = twins()
    (split,) = verdicts(cli, write(Path("a.jsonl"), rows[:200]), write(Path("b.jsonl"), rows[200:]))
    (framed,) = analyze(frame_of(rows))["verdicts"]
    assert (split["ship"], split["command"], framed["command"]) == ("router", None, None)


def test_on_the_reference_runs_every_format_leads_with_commands_that_run(cli):
    runs = shutil.copytree(ROOT / "results" / "reference", Path("my runs"))
    found = {(it["study"], it["cell"]): it for it in verdicts(cli, runs, "--model=smollm3-3b")}
    assert [it["ship"] for it in found.values()] == ["router", "router", "reasoning", "described"]
    for each in found.values():
        typed(cli, each["command"])
    assert "null" in json.dumps(json.loads(Path("hardened.json").read_text("utf-8"))[0])
    english = found["selection", "smollm3-3b/en"]
    assert typed(cli, english["mistake"]["command"]).stdout.count("called a tool, none fitted") == 26
    for form in ("terminal", "markdown", "latex"):
        text = cli("report", runs, "--lang=en", "--format", form, env={"COLUMNS": "80"}).stdout
        first_screen = "\n".join(text.splitlines()[:16]).replace("\\_", "_").replace("-{}", "-")
        assert english["command"] in first_screen.replace("\\textquotesingle{}", "'")


def test_a_run_of_own_files_leads_on_from_its_out_folder(cli, tiny_model, with_models, monkeypatch):
    shutil.copytree(ROOT / "examples", ".", dirs_exist_ok=True)
    first = cli("run", "--model", tiny_model, *OWN, "--out", "a shop", "--max-tokens=4")
    (found,) = verdicts(cli, "a shop")
    assert found["command"] in first.stdout
    monkeypatch.chdir("a shop")
    typed(cli, verdicts(cli, ".")[0]["command"])
    assert sum("(embedded)" in " ".join(each["ways"]) for each in verdicts(cli, ".")) == 1
    Path("../cases.csv").unlink()
    assert not any("cases.csv" in (each["command"] or "") for each in verdicts(cli, "."))


def test_an_unfinished_run_is_finished_by_the_printed_command(cli, tiny_model):
    words = "--lang=ko --pairs=40 --max-tokens=2 --conditions=constrained --threads=1 --shard=1/2"
    cli("run", "--model", tiny_model, *words.split())
    typed(cli, verdicts(cli)[0]["command"], "--threads=1")
    (cell,) = json.loads(cli("report", "--format=json").stdout)["cells"]
    assert cell["items"] == cell["planned"] == 80


def rates(withheld, right, tokens=20):
    shares = {"withheld": withheld, "fabricated": 100 - withheld, "right_value": right, "false_null": 2}
    estimates = {key: {"percent": it, "low": it - 2, "high": it + 2} for key, it in shares.items()}
    return estimates | {"tokens": tokens, "collapsed": False, "broken": False}


@pytest.mark.parametrize(
    ("cures", "choice", "command"),
    [
        ({"described": (60, 93), "reasoning": (63, 93)}, "described", "lint t.yaml --fix -o hardened.yaml"),
        ({"described": (40, 93), "reasoning": (70, 90)}, "reasoning", "--fix --reasoning-first"),
        ({"described": (60, 93), "grounded": (98, 88)}, "grounded", "abstain-gguf serve --model my.gguf"),
        ({"described": (60, 93), "grounded": (98, 40)}, "described", "lint"),
        ({"described": (30, 55)}, None, "serve"),
    ],
)
def test_a_schema_is_chosen_by_inventions_saved_and_right_values_lost(cures, choice, command):
    conditions = {"required": rates(0, 95)} | {name: rates(*shares) for name, shares in cures.items()}
    cell = {"absent": 50, "stated": 50, "conditions": conditions, "against_required": {}}
    cell["recommendation"] = _recommend(cell)
    found = verdict(cell, Origin(["run"], {"model": ["my.gguf"], "tools": ["t.yaml"]}))
    assert (found["ship"], command in (found["command"] or "")) == (choice, True)
    text = " ".join(found["sentences"])
    assert (f"costs {95 - cures[choice][1]:.1f} points" if choice else "loses more right values") in text
    assert ("`lint --fix` is not quite what was measured" in text) == (choice in ("described", "reasoning"))


def test_too_few_requests_still_name_the_best_schema_so_far():
    unsure = rates(40, 90) | {"withheld": {"percent": 40, "low": 1, "high": 85}}
    cell = {"absent": 5, "stated": 9, "conditions": {"required": rates(0, 95), "described": unsure}}
    cell["recommendation"] = _recommend(cell | {"against_required": {}})
    found = verdict(cell, Origin(["run"], {"tools": ["t.json"]}))
    assert (found["ship"], found["command"]) == (None, "abstain-gguf lint t.json --fix -o hardened.json")
    assert "The best so far is the `described` schema" in found["sentences"][0]


def test_rows_with_no_clusters_say_what_their_intervals_assume(cli):
    rows = pairs({"right": 10})
    loose = [{key: value for key, value in row.items() if key != "cluster"} for row in rows]
    said = (" ".join(cli("report", write(Path("rows.jsonl"), each)).stdout.split()) for each in (rows, loose))
    assert ["assume independent items" in text for text in said] == [False, True]

"""The work, as options of `run` for abstain-gguf and as plain requests for its peers."""

import json
from dataclasses import dataclass

from abstain_gguf.datasets.choice import SuiteChoice
from abstain_gguf.datasets.load import load_selection
from abstain_gguf.engine.local import LocalEngine
from abstain_gguf.studies import studies
from abstain_gguf.studies.options import Options
from benchmarks.speed.materials import WORK

WORKLOADS = ("metatool", "builtin", "long-list", "arguments")
PAPER = ("free", "short", "constrained")


@dataclass(frozen=True)
class Workload:
    flags: list[str]
    requests: list[dict]  # key, condition, prompt, grammar, max_tokens; sorted by prompt


def workload(name, model, pairs, max_tokens):
    given = {"suite": name, "pairs": pairs, "conditions": PAPER, "max_tokens": max_tokens}
    if name == "long-list":
        given |= {"suite": _long_list(2 * pairs), "pairs": 2 * pairs}
    if name == "arguments":
        given |= {"suite": "builtin", "study": name, "conditions": ()}
    options = Options(**given)
    study, suites = studies()[options.study].Runner(options), studies()[options.study].load(options)
    conditions = options.decoding.conditions
    requests = []
    with LocalEngine(model.path) as engine:
        for item in (item for suite in suites for item in suite.items):
            tasks = study.tasks(item)
            requests += [
                {
                    "key": f"{item.lang}/{item.id}",
                    "condition": condition,
                    "prompt": engine.render(task.chat),
                    "grammar": task.grammar,
                    "max_tokens": task.max_tokens,
                    "stop": ["\n"] if condition in PAPER[1:] else [],
                }
                for condition, task in zip(conditions, tasks, strict=True)
            ]
    flags = [f"--suite={options.suite}", f"--pairs={options.pairs}", f"--study={options.study}"]
    flags += [f"--conditions={','.join(conditions)}", f"--max-tokens={max_tokens}"]
    return Workload(flags, sorted(requests, key=lambda request: request["prompt"]))


def _long_list(count):
    """Requests of the built-in suite, all against its first 50 tools."""
    (suite,) = load_selection(SuiteChoice(lang=("en",)))
    calls = [item for item in suite.items if item.gold]
    tools = list(dict.fromkeys(tool for item in calls for tool in item.tools))[:50]
    shown = {tool.name: tool.description for tool in tools}
    listed = [{"name": name, "description": text} for name, text in shown.items()]
    lines = [
        {"request": item.request, "tools": listed, "gold": item.gold if item.gold in shown else None}
        for item in calls[:: max(1, len(calls) // count)][:count]
    ]
    path = WORK / "long-list.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return str(path)

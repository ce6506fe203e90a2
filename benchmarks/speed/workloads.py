"""The work, as options of `run` for abstain-gguf and as plain requests for its peers."""

import json
from dataclasses import dataclass, replace

from abstain_gguf.engine.local import LocalEngine
from abstain_gguf.runs.options import Options
from abstain_gguf.suites.choice import SuiteChoice
from abstain_gguf.suites.load import load_selection
from benchmarks.speed.materials import WORK

WORKLOADS = ("metatool", "builtin", "long-list", "arguments")
PAPER = ("free", "short", "constrained")


@dataclass(frozen=True)
class Workload:
    flags: list[str]
    requests: list[dict]  # key, condition, prompt, grammar, max_tokens; sorted by prompt


def workload(name, model, pairs, max_tokens):
    options = Options(choice=SuiteChoice(suite=name, pairs=pairs), conditions=PAPER, max_tokens=max_tokens)
    if name == "long-list":
        options = replace(options, choice=SuiteChoice(suite=_long_list(2 * pairs), pairs=2 * pairs))
    if name == "arguments":
        options = replace(
            options, choice=SuiteChoice(suite="builtin", pairs=pairs), study=name, conditions=()
        )
    study, suites = options.load()
    conditions = study.decoding.conditions
    requests = []
    with LocalEngine(model.path) as engine:
        for item in (item for suite in suites for item in suite.items):
            tasks = list(study.tasks(item))
            if options.study == "selection":  # `short` is the free task, stopped
                tasks.insert(1, tasks[0])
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
    flags = [f"--suite={options.choice.suite}", f"--pairs={options.choice.pairs}", f"--study={options.study}"]
    flags += [f"--conditions={','.join(conditions)}", f"--max-tokens={max_tokens}"]
    return Workload(flags, sorted(requests, key=lambda request: request["prompt"]))


def _long_list(count):
    """Requests of the built-in suite, all against its first 50 tools."""
    (suite,) = load_selection(SuiteChoice(langs=("en",)))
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

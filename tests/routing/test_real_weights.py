"""The lines of docs/routing.md as they stand, and the router against the study, on the real test model."""

import json
import math
import re
import shlex
import shutil
from pathlib import Path

import pytest

from abstain_gguf import Router, load
from abstain_gguf.core import Decision, Tool
from abstain_gguf.engine.local import LocalEngine
from abstain_gguf.formats.toolfiles import read_tools
from abstain_gguf.models.lock import find_entry
from abstain_gguf.routing.policy import read_policy, write_policy
from tests.routing.scripted import FORMAT_1

ROOT = Path(__file__).parents[2]
NEAR_TIE = 0.01


def test_the_docs_lead_to_a_router_that_repeats_the_study(cli, smollm2, capsys, monkeypatch):
    # llama.cpp's threads spin while they wait for each other, which is very slow on a busy machine.
    monkeypatch.setattr("abstain_gguf.engine.machine.usable_cores", lambda: 1)
    shutil.copytree(ROOT / "examples", "examples")
    folder = find_entry("smollm2-135m").home
    folder.parent.mkdir(parents=True)
    folder.symlink_to(smollm2.path.parent)
    page = (ROOT / "docs" / "routing.md").read_text(encoding="utf-8")
    shell, python = (re.search(f"```{kind}\n(.*?)```", page, re.DOTALL)[1] for kind in ("sh", "python"))
    assert len((shell + python).splitlines()) < 10

    for line in shell.replace("\\\n", "").splitlines():
        program, *words = shlex.split(line)
        result = cli(*words)
        assert (program, result.exit_code) == ("abstain-gguf", 0)
    exec(python, {})
    assert capsys.readouterr().out == f"{json.loads(result.stdout)['tool']}\n"

    # This model hardly calls at the calibrated threshold, so take one that splits the items in half.
    rows = load("results/runs/shop").to_dict("records")[::9]
    threshold = sorted(row["label_probs"]["None"] for row in rows)[len(rows) // 2]
    write_policy(
        read_policy(Path("policy.json")).model_copy(update={"threshold": threshold, "tools": None}),
        Path("half.json"),
    )
    repeated = []
    with Router.from_policy("half.json") as router:
        for row in rows:
            decision = router.route(
                row["request"], list(map(Tool, row["tools"], row["descriptions"], strict=True))
            )
            labels = row["label_probs"]
            assert decision.probabilities == pytest.approx(labels, abs=0.03)
            if abs(labels["None"] - threshold) > NEAR_TIE:
                best = Decision.of(labels, "None", threshold).tool
                assert decision.tool == best or (best and labels[decision.tool] > 0.9 * labels[best])
                repeated.append(decision.tool)
    assert None in repeated and any(repeated)


def test_a_decision_depends_on_its_own_input_alone(smollm2):
    """On the Q8_0 kernels, whose rounding moves most with the cache and the batch."""
    tools = read_tools([ROOT / "examples" / "tools.json"])
    requests = ["Where is my parcel?", "Where is my pen?", "Cancel order 12.", "Sing.", "I want a refund."]
    policy = read_policy(FORMAT_1).model_copy(update={"tools": None})
    with Router(policy, LocalEngine(smollm2.path, threads=1)) as router:
        first = router.route(requests[0], tools)
        router.route_many(requests[1:], tools)
        router.route("Where is my parcel? " * 130, tools[:2])  # another list, and a cache of another size
        assert router.route(requests[0], tools) == first
        for threshold in (first.p_none, math.nextafter(first.p_none, 1)):
            router.policy = policy.model_copy(update={"threshold": threshold})
            assert router.route_many(requests, tools)[0] == router.route(requests[0], tools)

"""The lines of docs/routing.md as they stand, and the router against the study, on the real test model."""

import json
import re
import shlex
import shutil
from dataclasses import replace
from pathlib import Path

import pytest

from abstain_gguf import Router, load
from abstain_gguf.models.lock import find_entry
from abstain_gguf.routing.policy import likeliest_tool, read_policy, write_policy
from abstain_gguf.suites.items import Tool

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
        replace(read_policy(Path("policy.json")), threshold=threshold, tools=None), Path("half.json")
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
                best = likeliest_tool(labels, row["tools"]) if labels["None"] < threshold else None
                assert decision.tool == best or (best and labels[decision.tool] > 0.9 * labels[best])
                repeated.append(decision.tool)
    assert None in repeated and any(repeated)

"""The router against the study, on the real test model."""

import math
from pathlib import Path

import pytest

from abstain_gguf import Router, load
from abstain_gguf.core import Decision, Tool
from abstain_gguf.deciders.models import Models
from abstain_gguf.engine.precision import Setup
from abstain_gguf.formats.toolfiles import read_tools
from abstain_gguf.routing.policy import read_policy, write_policy
from tests.routing.scripted import FORMAT_1

ROOT = Path(__file__).parents[2]
NEAR_TIE = 0.01


def test_a_router_repeats_the_study(cli, any_policy):
    files = ["--tools", ROOT / "examples/tools.json", "--requests", ROOT / "examples/cases.csv"]
    cli("run", "--model", "smollm2-135m", "--conditions", "ranked", *files)
    assert cli("calibrate", "--max-false-calls", 0.9, "-o", "policy.json").exit_code == 0

    # This model hardly calls at the calibrated threshold, so take one that splits the items in half.
    rows = load("results/runs").to_dict("records")[::2]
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
    with Router(policy, Models(Setup(smollm2))) as router:
        first = router.route(requests[0], tools)
        router.route_many(requests[1:], tools)
        router.route("Where is my parcel? " * 130, tools[:2])  # another list, and a cache of another size
        assert router.route(requests[0], tools) == first
        for threshold in (first.p_none, math.nextafter(first.p_none, 1)):
            router.policy = policy.model_copy(update={"threshold": threshold})
            assert router.route_many(requests, tools)[0] == router.route(requests[0], tools)

"""What `calibrate` says about the policy that it wrote."""

from collections.abc import Iterator

from abstain_gguf.report.document import Block, Heading, Sentence, listed
from abstain_gguf.report.numbers import count, percent
from abstain_gguf.routing.policy import Policy
from abstain_gguf.studies.selection.sections.ranked import held_out_table

_WORTH_MORE_ITEMS = 10  # points of right calls
_KINDS = {"out_of_scope": "out-of-scope requests", "twins": "twins, which withhold the tool that fits"}


def policy_blocks(policy: Policy) -> Iterator[Block]:
    """The rule, what it did on held-out items, and what stands in the way of using it."""
    found = policy.calibration
    threshold = f"{policy.threshold:.4g}" if policy.threshold < 0.99 else policy.threshold  # not rounded to 1
    files = (policy.embedder, None if policy.decider == "embedded" else policy.model)
    rule = (
        f"The decider is `{policy.decider}`, with {listed([file.name for file in files if file])}. "
        f"It calls the likeliest tool when P({policy.abstain_word}) is below {threshold}."
    )
    if not found:
        source = "examples, cross-validated" if policy.head else "public suites"
        yield Heading("A starting policy")
        yield Sentence(f"{rule} That boundary comes from the {source}.")
        yield Sentence(
            "It claims no bound on false calls. To earn one, give `calibrate` labelled --requests.", "warning"
        )
        return
    unit, right = found["unit"], found["held_out"]["right_calls"]["percent"]
    measured = [f"{_KINDS[kind]} ({count(it['units'], unit)})" for kind, it in found["kinds"].items()]
    yield Heading(f"Policy for {found['cell']}")
    yield Sentence(
        f"{rule} With {found['confidence']:.0%} confidence, at most {100 * found['max_false_calls']:g}% of "
        "requests that no tool fits get a call, as long as they are like those measured: "
        f"{', or '.join(measured)}."
    )
    if "out_of_scope" not in found["kinds"]:
        yield Sentence(
            "Real out-of-scope requests may be harder than twins, and none were measured.", "warning"
        )
    if lists := found["only_these_lists"]:
        advice = "which are too few to speak for others. Calibrate on the tools that you will ship."
        yield Sentence(f"That holds on these {lists:,} tool lists, {advice}", "warning")
    yield held_out_table(found)
    shares = "False calls are a share of the abstain items; right calls and wrong tool, of the call items."
    yield Sentence(f"{shares} Each item is judged by a threshold that was chosen without its {unit}.", "note")
    if len(found["deciders"]) > 1:
        rivals = listed([f"{percent(share)} for `{name}`" for name, share in found["deciders"].items()])
        yield Sentence(f"It was chosen by its held-out right calls: {rivals}.", "note")
    if (best := found["right_calls_in_hindsight"]) - right > _WORTH_MORE_ITEMS:
        kept = f"With no margin for chance, a threshold keeps {percent(best)} right calls on these items."
        yield Sentence(f"More {unit}s would help. {kept}", "finding")
    if not policy.repeatable:
        advice = "The rows do not identify their model and prompt, so `route` cannot repeat them. "
        yield Sentence(advice + "Apply the threshold in the engine that made them.", "note")
    elif policy.tools is None:
        yield Sentence("The items have different tool lists, so give `route` one with --tools.", "note")

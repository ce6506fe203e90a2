"""What `calibrate` says about the policy that it wrote."""

from collections.abc import Iterator

from abstain_gguf.report.document import Block, Heading, Sentence
from abstain_gguf.report.numbers import count, percent
from abstain_gguf.routing.policy import Policy
from abstain_gguf.studies.selection.sections.ranked import held_out_table

_WORTH_MORE_ITEMS = 10  # points of right calls


def policy_blocks(policy: Policy) -> Iterator[Block]:
    """The rule, what it did on held-out items, and what stands in the way of using it."""
    found, unit = policy.calibration, policy.calibration["unit"]
    bound, right = f"{100 * found['max_false_calls']:g}%", found["held_out"]["right_calls"]["percent"]
    threshold = f"{policy.threshold:.4g}" if policy.threshold < 0.99 else policy.threshold  # not rounded to 1
    yield Heading(f"Policy for {found['cell']}")
    yield Sentence(
        f"Call the likeliest tool when P({policy.abstain_word}) is below {threshold}. "
        f"With {found['confidence']:.0%} confidence, at most {bound} of requests that no tool fits get a "
        f"call, as long as they are like the {count(found['units'], unit)} measured."
    )
    if lists := found["only_these_lists"]:
        advice = "which are too few to speak for others. Calibrate on the tools that you will ship."
        yield Sentence(f"That holds on these {lists:,} tool lists, {advice}", "warning")
    yield held_out_table(found)
    shares = "False calls are a share of the abstain items; right calls and wrong tool, of the call items."
    yield Sentence(f"{shares} Each item is judged by a threshold that was chosen without its {unit}.", "note")
    if found["hardly_calls"]:
        how = "never" if policy.threshold == 0 else "hardly ever"
        fault = f"This model meets the bound only by hardly ever calling: {percent(right)} right calls."
        advice = f"The policy will {how} call a tool. Try a larger model, or a looser bound."
        yield Sentence(f"{fault} {advice}", "warning")
    if (best := found["right_calls_in_hindsight"]) - right > _WORTH_MORE_ITEMS:
        kept = f"With no margin for chance, a threshold keeps {percent(best)} right calls on these items."
        yield Sentence(f"More {unit}s would help. {kept}", "finding")
    if not policy.repeatable:
        advice = "The rows do not identify their model and prompt, so `route` cannot repeat them. "
        yield Sentence(advice + "Apply the threshold in the engine that made them.", "note")
    elif policy.tools is None:
        yield Sentence("The items have different tool lists, so give `route` one with --tools.", "note")

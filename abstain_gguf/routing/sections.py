"""What `calibrate` says about the policy that it wrote."""

from abstain_gguf.report.document import Block, Heading, Sentence
from abstain_gguf.report.numbers import count, percent
from abstain_gguf.routing.policy import Policy
from abstain_gguf.studies.selection.sections.ranked import held_out_table

_WORTH_MORE_ITEMS = 10  # points of right calls


def policy_blocks(policy: Policy) -> list[Block]:
    """The rule, what it did on held-out items, and what stands in the way of using it."""
    found = policy.calibration
    bound, right = f"{100 * found['max_false_calls']:g}%", found["held_out"]["right_calls"]["percent"]
    shown: list[Block] = [
        Heading(f"Policy for {found['cell']}"),
        Sentence(
            f"Call the likeliest tool when P({policy.abstain_word}) is below {_threshold(policy.threshold)}. "
            f"With {found['confidence']:.0%} confidence, at most {bound} of requests that no tool fits get a "
            f"call, as long as they are like the {count(found['units'], found['unit'])} measured."
            + (
                f" That holds on these {found['only_these_lists']:,} tool lists, which are too few to speak "
                "for others: calibrate on the tools that you will ship."
                if found["only_these_lists"]
                else ""
            )
        ),
        held_out_table(found),
        Sentence(
            "False calls are a share of the abstain items; right calls and wrong tool, of the call items. "
            f"Each item is judged by a threshold that was chosen without its {found['unit']}.",
            "note",
        ),
    ]
    if found["hardly_calls"]:
        how = "never" if policy.threshold == 0 else "hardly ever"
        shown.append(
            Sentence(
                f"This model meets the bound only by hardly ever calling: {percent(right)} right calls. "
                f"The policy will {how} call a tool. Try a larger model, or a looser bound.",
                "warning",
            )
        )
    if found["right_calls_in_hindsight"] - right > _WORTH_MORE_ITEMS:
        shown.append(
            Sentence(
                f"More {found['unit']}s would help. With no margin for chance, a threshold keeps "
                f"{percent(found['right_calls_in_hindsight'])} right calls on these items.",
                "finding",
            )
        )
    if not policy.repeatable:
        advice = "The rows do not identify their model and prompt, so `route` cannot repeat them. "
        shown.append(Sentence(advice + "Apply the threshold in the engine that made them.", "note"))
    elif policy.tools is None:
        shown.append(
            Sentence("The items have different tool lists, so give `route` one with --tools.", "note")
        )
    return shown


def _threshold(value: float) -> str:
    """Short, unless rounding would hide its distance from 1."""
    return f"{value:.4g}" if value < 0.99 else repr(value)

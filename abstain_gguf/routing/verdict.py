"""Whether a calibrated policy may be written, and what to try if not."""

from collections.abc import Mapping
from dataclasses import dataclass

from abstain_gguf.core import AbstainError, InputError
from abstain_gguf.report.numbers import percent
from abstain_gguf.routing.policy import Policy
from abstain_gguf.studies.selection.analysis.calibration import Calibration
from abstain_gguf.studies.selection.analysis.choosing import fault_of

KINDS = {"out_of_scope": "that no tool fits", "twins": "that a tool fits, whose twins withhold it"}


class NotWorthShippingError(AbstainError):
    """The bound can be met only by a policy that nobody would want."""

    exit_code = 3


@dataclass(frozen=True)
class Measured:
    """A policy with its threshold, before it is judged."""

    policy: Policy
    cell: str
    suite: str
    found: Calibration
    rivals: Mapping[str, float]  # each decider's held-out right calls


def require_enough(name: str, found: Calibration) -> None:
    if not found["call_items"]:
        raise InputError(
            f"{name} has no request that a tool fits, so there are no right calls to keep. Add some."
        )
    unit = "requests" if found["unit"] == "request" else f"{found['unit']}s of requests"
    lacks = [
        f"at least {it['units_needed']:,} {unit} {KINDS[kind]}, and {name} has {it['units']:,}: "
        f"add {it['units_needed'] - it['units']:,} more"
        for kind, it in found["kinds"].items()
        if it["units"] < it["units_needed"]
    ]
    if lacks:
        same = "" if found["unit"] == "request" else " More items in the same clusters do not count."
        raise InputError(
            f"Too few items: a bound of {100 * found['max_false_calls']:g}% needs "
            f"{'. It also needs '.join(lacks)}."
            f"{same} A larger --max-false-calls needs fewer."
        )


def approved(measured: Measured) -> Policy:
    """The policy with its evidence."""
    policy, found = measured.policy, measured.found
    if fault := fault_of(found):
        right = percent(found["held_out"]["right_calls"]["percent"])
        problem = f"it meets the bound only by hardly ever calling: {right} right calls"
        if fault == "worse_than_enum" and (enum := found["enum"]):
            problem = (
                f"the plain enum does better here, with {percent(enum['right_calls']['percent'])} right "
                f"calls against {right}, at {percent(enum['false_calls']['percent'])} false calls"
            )
        tries = ["more requests, which leave less margin for chance"] * (
            found["right_calls_in_hindsight"] > 20
        )
        tries += ["--examples for each tool"] * (policy.head is None)
        tries += ["a larger --model" if policy.model else "a --model to check each call"]
        raise NotWorthShippingError(
            f"No policy was written, since {problem}. Try {', '.join(tries)}, descriptions that set the "
            "tools further apart, or a larger --max-false-calls."
        )
    evidence = {key: value for key, value in found.items() if key != "threshold"}
    about = {"cell": measured.cell, "suite": measured.suite, **evidence, "deciders": dict(measured.rivals)}
    return policy.model_copy(update={"calibration": about})

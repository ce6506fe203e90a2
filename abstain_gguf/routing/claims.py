"""What a policy's bound still covers, where that is less than it was calibrated for."""

from collections.abc import Sequence
from operator import attrgetter

from abstain_gguf.core import Tool
from abstain_gguf.deciders import EMBEDDING
from abstain_gguf.deciders.checked import shown_of
from abstain_gguf.routing.policy import Policy

_AGAIN = "To cover them all, run `calibrate` again; the same requests will do."


def notice(policy: Policy, tools: Sequence[Tool]) -> str | None:
    """What a user who routes over `tools` must be told, if anything."""
    if policy.edited:
        return "This policy was edited after calibration, so it no longer claims a bound on false calls."
    if not policy.calibration:
        return "This is a starting policy, with no bound on false calls. `calibrate --requests` earns one."
    if policy.tools is None or policy.tools is tools:
        return None
    shown = shown_of if policy.decider == "checked" else attrgetter("description")
    before, now = ({tool.name: shown(tool) for tool in each} for each in (policy.tools, tools))
    changes = {
        "added": [name for name in now if name not in before],
        "reworded": [name for name in now if before.get(name, now[name]) != now[name]],
        "removed": [name for name in before if name not in now],
    }
    apart = policy.decider in EMBEDDING
    parts = [f"{how} {_some(names)}" for how, names in changes.items() if names]
    if not parts and (apart or list(before) == list(now)):
        return None
    differ = f"The tools differ from those calibrated on ({'; '.join(parts) or 'reordered'})."
    kept = len(now) - len(changes["added"]) - len(changes["reworded"])
    # A tool that leaves, or changes, can let another onto the shortlist that was never checked.
    if not (apart and kept) or (policy.decider == "checked" and (changes["removed"] or changes["reworded"])):
        return f"{differ} The bound covers none of them. {_AGAIN}"
    covered = f"{differ} The bound still covers false calls to the {kept:,} that are unchanged."
    return covered if kept == len(now) else f"{covered} {_AGAIN}"


def _some(names: Sequence[str]) -> str:
    return ", ".join(names[:3]) + (f" and {len(names) - 3:,} more" if len(names) > 3 else "")

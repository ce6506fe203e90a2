"""Whether to ship the router, by what it does beside the model's own tool calling."""

from typing import cast

from abstain_gguf.core import Json
from abstain_gguf.report.numbers import percent
from abstain_gguf.stats.resampling import direction
from abstain_gguf.studies.origin import Origin, command
from abstain_gguf.studies.turns.rows import MISTAKES
from abstain_gguf.studies.verdicts import Verdict

TERMS = (
    "Percentages of turns. `native` is the model's own tool calling, and `routed` the router with a starting "
    "policy. Right kind: a call, a question or neither, as the turn needs. Right turn: that, with every call "
    "and value right. Wrong calls: turns that sent one. Brackets hold 95% intervals."
)


def verdict(cell: Json, origin: Origin) -> Verdict:
    ways = {
        name: {key: it[key] for key in ("right_kind", "right_turn", "wrong_calls")}
        for name, it in cell["conditions"].items()
    }
    faults = cell["conditions"][shown := list(ways)[-1]]["faults"]
    worst = max(faults, key=faults.get, default=None)
    found: Verdict = {
        "ship": None,
        "merit": max(it["right_turn"]["percent"] for it in ways.values()),
        "sentences": ["It is too early to say what to ship.", "That needs both `native` and `routed`."],
        "next": "run both.",
        "command": origin.run(without=["conditions"]),
        "ways": ways,
        "mistake": (MISTAKES[worst], shown) if worst else None,
    }
    if "native" not in ways:  # no command, since it would fail on a model that has none
        return found | {
            "next": "run `native` too, if the model has tool calling of its own.",
            "command": None,
        }
    if not cell["change"]:
        return found
    wrong, right = (direction(cell["change"][key]) for key in ("wrong_calls", "right_turn"))
    moves = [
        " against ".join(percent(ways[name][key]["percent"]) for name in ("routed", "native"))
        for key in ("wrong_calls", "right_turn")
    ]
    figures = f"Beside `native`, it sends a wrong call in {moves[0]} of turns, and gets {moves[1]} right."
    if (wrong < 0 <= right) or (wrong <= 0 < right):
        model = origin.words("model")
        step = {"next": "serve it.", "command": command("serve", *model) if model else None}
        return cast("Verdict", found | step | {"ship": "routed", "sentences": ["Ship the router.", figures]})
    lead = "The router is not shown to do better on these turns."
    return found | {
        "sentences": [lead, figures],
        "next": "add turns, or `calibrate` a policy.",
        "command": None,
    }

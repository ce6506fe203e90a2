"""Which decoding to ship for one cell, what it costs, or that the data cannot yet tell."""

from abstain_gguf.core import Json
from abstain_gguf.stats.resampling import direction
from abstain_gguf.studies.selection.analysis.calibration import HARDLY
from abstain_gguf.studies.selection.analysis.collapse import loses_to_words
from abstain_gguf.studies.selection.rows import KINDS

_USEFUL_AUROC = 0.7  # an interval that is wholly under it has shown a lack of judgement, not of items
_USEFUL_CHOICE = 50  # percent; under it, most calls go to the wrong tool at any threshold
_CLEAR_LEAD = 10  # points above the curve
_UNFIT = "Don't ship this model as a router"
_REMEDY = "Try a larger model, or tool descriptions that overlap less."


def advice(cell: Json) -> list[str]:
    """Sentences, the verdict first. No difference is claimed that its interval leaves open."""
    if not all(cell[kind]["n"] for kind in KINDS):
        return [
            "The data can't yet tell which decoding to ship: it needs requests that a tool fits and requests "
            "that none does, or a fixed answer would win."
        ]
    ranked = cell["ranked"]
    if not ranked or "reason" in ranked:
        return [
            _plain_choice(cell),
            "With label probabilities (`ranked`), a threshold could set the balance.",
        ]
    return [*_with_threshold(cell, ranked), *_above_curve(ranked)]


def _with_threshold(cell: Json, ranked: Json) -> list[str]:
    auroc, found, choice = ranked["auroc"], ranked["calibration"], ranked["likeliest_tool"]
    if choice["high"] is not None and choice["high"] < _USEFUL_CHOICE:
        return [
            f"{_UNFIT}: where a tool fits, it prefers that one only {choice['percent']:.1f}% of the time.",
            _REMEDY,
        ]
    if auroc["low"] is not None and auroc["low"] <= 0.5:
        figure = f"AUROC {auroc['value']:.2f} [{auroc['low']:.2f}, {auroc['high']:.2f}]"
        if auroc["high"] < _USEFUL_AUROC:
            return [f"{_UNFIT}: it shows no sign of knowing when no tool fits ({figure}).", _REMEDY]
        return [
            f"The data can't yet tell whether this model knows when no tool fits ({figure}). Run more pairs."
        ]

    bound = f"{100 * found['max_false_calls']:g}%"
    if found["threshold"] is None:
        return [
            _plain_choice(cell),
            f"A threshold that holds false calls to {bound} takes {found['units_needed']:,} "
            f"{found['unit']}s with an abstain item, and this has {found['units']:,}.",
        ]
    ours, enum, change = found["held_out"], found["enum"], found["change"]
    right = ours["right_calls"]["percent"]
    if (
        enum
        and enum["false_calls"]["high"] <= 100 * found["max_false_calls"]
        and _calls_well(cell, enum, change)
    ):
        return [f"Ship the plain enum: it makes {_calls(enum)}, and a threshold is not clearly better."]
    if found["hardly_calls"]:
        verdict = (
            f"This model holds false calls to {bound} only by hardly ever calling ({right:.1f}% right calls)."
        )
        otherwise = _plain_choice(cell)
        unbound = _lost_to_words(cell) or f"If you need no bound, {otherwise[0].lower()}{otherwise[1:]}"
        return [verdict, unbound, _REMEDY]
    if (wrong := ours["wrong_tool"]["percent"]) > right:
        return [
            f"The data can't yet tell whether this model finds the right tool: {right:.1f}% right calls, "
            f"against {wrong:.1f}% to a wrong tool. Run more pairs."
        ]
    return _against_enum(ranked, bound)


def _against_enum(ranked: Json, bound: str) -> list[str]:
    """The case for a threshold that works, and its price."""
    found = ranked["calibration"]
    ours, enum, change = found["held_out"], found["enum"], found["change"]
    command = f"`abstain-gguf calibrate --max-false-calls {found['max_false_calls']:g}`"
    result = f"On held-out {found['unit']}s it makes {_calls(ours)}"
    if not enum:
        return [f"Ship a threshold from {command}.", f"{result}."]
    result += f"; the plain enum makes {_calls(enum)}."
    cost = {
        -1: f"The bound costs {_points(change['right_calls'], -1)} of right calls.",
        0: f"The change in right calls, {_points(change['right_calls'])}, is within chance.",
        1: f"It also gains {_points(change['right_calls'])} of right calls.",
    }[direction(change["right_calls"])]
    if direction(change["false_calls"]) >= 0 and direction(change["right_calls"]) <= 0:
        verdict = (
            f"The data can't yet tell a threshold from the plain enum. For a bound of {bound}, use {command}."
        )
        return [verdict, result, cost]
    sentences = [f"Ship a threshold from {command}.", result, cost]
    if direction(change["right_calls"]) < 0 and direction(ranked["against_enum"]["abstain"]) > 0:
        mark = ranked["marks"]["ranked"]
        sentences.append(
            f"With no bound, `ranked` makes {mark['false_calls']:.1f}% and {mark['right_calls']:.1f}%."
        )
    return sentences


def _calls_well(cell: Json, enum: Json, change: Json) -> bool:
    """An enum can also make few false calls by never calling."""
    return (
        "constrained" not in cell["collapsed"]
        and enum["right_calls"]["percent"] > max(enum["wrong_tool"]["percent"], HARDLY)
        and not _lost_to_words(cell)
        and direction(change["right_calls"]) <= 0
    )


def _plain_choice(cell: Json) -> str:
    """The choice among decodings that need no calibration."""
    if verdict := _lost_to_words(cell):
        return verdict
    gain = (cell["ranked"] or {}).get("against_enum")
    if gain and _wins(gain) and "ranked" not in cell["collapsed"]:
        return f"Ship `ranked`, the likeliest whole label: against the enum it changes {_changes(gain)}."
    total = {kind: cell[kind]["delta"]["total"] for kind in KINDS}
    if any(delta["low"] is None for delta in total.values()):
        return f"The data can't yet tell the enum from free text: {_reason(total)}."
    effect = f"against free text, the enum changes {_changes(total)}"
    ways = {kind: direction(delta) for kind, delta in total.items()}
    if not any(ways.values()):
        return f"The data can't yet tell which decoding to ship: {effect}. Run more pairs."
    if set(ways.values()) == {-1, 1}:
        harm = "a false call" if ways["abstain"] > 0 else "a missed call"
        choice, verdict = "constrained", f"Ship the enum only if {harm} is the worse mistake"
    elif _wins(total):
        choice, verdict = "constrained", "Ship the enum"
    else:
        choice, verdict = "free", "Ship free text, read strictly"
    if choice in cell["collapsed"]:
        return f"Ship neither the enum nor free text: `{choice}` scores better only by hardly varying."
    return f"{verdict}: {effect}."


def _lost_to_words(cell: Json) -> str:
    """The verdict, if a rule with no model clearly beats every decoding that needs no calibration."""
    rule, decodings = cell["rules"]["word_overlap"]["pair"], cell["pair"]["accuracy"]
    if not (decodings and all(loses_to_words(cell, name) for name in decodings)):
        return ""
    return (
        f"Don't ship this model uncalibrated: matching words, with no model, gets {rule:.1f}% of pairs "
        f"right, and its best decoding {max(decodings.values()):.1f}%."
    )


def _above_curve(ranked: Json) -> list[str]:
    """`drafted` and `native` see another context, so they can beat every threshold."""
    return [
        f"`{name}` is worth a closer look: {mark['right_calls']:.1f}% right calls at "
        f"{mark['false_calls']:.1f}% false, where a threshold reaches {mark['right_calls_on_curve']:.1f}%."
        for name, mark in ranked["marks"].items()
        if name in ("drafted", "native") and mark["right_calls"] - mark["right_calls_on_curve"] > _CLEAR_LEAD
    ]


def _wins(deltas: Json) -> bool:
    """Clearly better on one kind of item, and not clearly worse on the other."""
    return sum(direction(deltas[kind]) for kind in KINDS) > 0


def _reason(deltas: Json) -> str:
    return next(str(delta["reason"]) for delta in deltas.values() if delta["low"] is None)


def _changes(deltas: Json) -> str:
    return "accuracy by " + " and ".join(f"{_points(deltas[kind])} on {kind} items" for kind in KINDS)


def _calls(rates: Json) -> str:
    false, right = (rates[key]["percent"] for key in ("false_calls", "right_calls"))
    return f"{false:.1f}% false calls and {right:.1f}% right calls"


def _points(delta: Json, sign: int = 1) -> str:
    if delta["low"] is None:
        return f"{sign * delta['points']:z.1f} points".replace("-", "−")
    low, high = sorted((sign * delta["low"], sign * delta["high"]))
    return f"{sign * delta['points']:z.1f} points [{low:z.1f}, {high:z.1f}]".replace("-", "−")

"""Which condition of the arguments study to ship, if any."""

from abstain_gguf.core import Json
from abstain_gguf.stats.resampling import direction

# In the order of preference: the cheapest cure first, and giving up the grammar last.
_HOW = {
    "nullable": "allow null in the grammar. The schema in the prompt can stay as it is",
    "described": "allow null and say when to use it, as `abstain-gguf lint --fix` does",
    "reasoning": "put a reasoning field first, as `abstain-gguf lint --fix --reasoning-first` does",
    "free": "use no grammar, let the model ask, and validate what it writes",
}


def recommend(cell: Json) -> Json:
    """`{"condition", "sentences"}`. The condition is None where the figures support none."""
    conditions, changes = cell["conditions"], cell["against_required"]
    if not changes:
        return _verdict(None, "A recommendation needs `required` and at least one other condition.")
    if not cell["absent"] or not cell["stated"]:
        return _verdict(
            None, "A recommendation needs both absent and stated arguments, or always writing null would win."
        )
    refusals = {name: _objection(conditions[name], changes[name]) for name in _HOW if name in changes}
    sound = [name for name, objection in refusals.items() if objection is None]
    if not sound:
        reasons = "; ".join(f"`{name}` {objection}" for name, objection in refusals.items())
        return _verdict(
            None,
            f"No cure is shown to work for this model: {reasons}.",
            "Check each value against the request in your own code, or measure a larger model.",
        )
    best = max((conditions[name]["both_twins"] for name in sound), key=lambda rate: rate["percent"])
    choice = next(name for name in sound if conditions[name]["both_twins"]["percent"] >= best["low"])
    before, after = conditions["required"], conditions[choice]

    def moves(measure: str) -> str:
        return f"from {before[measure]['percent']:.1f}% to {after[measure]['percent']:.1f}%"

    sentences = [
        f"Use `{choice}`: {_HOW[choice]}.",
        f"Against `required`, fabrication goes {moves('fabricated')}, false nulls {moves('false_null')}, "
        f"right values {moves('right_value')}, "
        f"and the reply from {before['tokens']:.0f} to {after['tokens']:.0f} tokens.",
    ]
    if after["fabricated"]["percent"] > 0:
        sentences.append("It still fabricates, so confirm any value that matters before acting on it.")
    return _verdict(choice, *sentences)


def _objection(rates: Json, change: Json) -> str | None:
    """Why a condition is no improvement on `required`."""
    if rates["collapsed"]:
        return f"withholds {rates['false_null']['percent']:.0f}% of the values that the user did give"
    if rates["broken"]:
        return f"is invalid in {rates['invalid']['percent']:.0f}% of outputs"
    if direction(change["fabricated"]) >= 0:
        return "does not clearly reduce fabrication"
    # Nulls at random would also reduce fabrication, and get some twins right.
    if rates["false_null"]["high"] is None or rates["withheld"]["low"] <= rates["false_null"]["high"]:
        return "does not clearly withhold absent values more often than stated ones"
    if direction(change["both_twins"], corrected=True) <= 0:
        return "does not clearly get more pairs right"
    return None


def _verdict(condition: str | None, *sentences: str) -> Json:
    return {"condition": condition, "sentences": list(sentences)}

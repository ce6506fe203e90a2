"""The ways of choosing a tool. Each is a condition of the selection study, under its name here."""

from abstain_gguf.deciders import checked, embedded, enum, free, ranked
from abstain_gguf.deciders.question import Decider

DECIDERS: dict[str, Decider] = {
    "free": free.free,
    "short": free.short,
    "constrained": enum.constrained,
    "ranked": ranked.ranked,
    "drafted": enum.drafted,
    "native": free.native,
    "embedded": embedded.embedded,
    "checked": checked.checked,
}
EMBEDDING = ("checked", "embedded")  # these score each tool apart, and are never shown the whole list


def probabilities_key(condition: str) -> str:
    """Where a row keeps a decider's label probabilities."""
    return "label_probs" if condition == "ranked" else f"{condition}_probs"

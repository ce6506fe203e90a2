"""From the label probabilities of a cell's rows to what a threshold acts on."""

import numpy as np
import pandas as pd

from abstain_gguf.analysis.calibration_bound import Scores
from abstain_gguf.analysis.clustering import Codes
from abstain_gguf.routing.policy import likeliest_tool


def unusable(rows: pd.DataFrame) -> str | None:
    """Why a cell's label probabilities cannot be analysed, if they cannot."""
    for name, labels, word, tools in zip(
        rows["id"], rows["label_probs"], rows["abstain_word"], rows["tools"], strict=True
    ):
        if not isinstance(labels, dict):
            return f'item {name!r} has no "label_probs", though other items do'
        if word not in labels:
            return f'the "label_probs" of item {name!r} leave out {word!r}'
        if strangers := labels.keys() - {word, *tools}:
            return f'the "label_probs" of item {name!r} hold {min(strangers)!r}, which is not in its "tools"'
    if all(len(set(labels.values())) == 1 for labels in rows["label_probs"]):
        return "every label of every item has the same probability, so the scoring that made them failed"
    return None


def best_tools(rows: pd.DataFrame) -> list[str | None]:
    """The tool that each row would call."""
    return [likeliest_tool(*each) for each in zip(rows["label_probs"], rows["tools"], strict=True)]


def label_scores(rows: pd.DataFrame, clusters: Codes) -> Scores:
    """The scores of usable rows. Rows with the same value in `clusters` count as one observation."""
    p_none = [labels[word] for labels, word in zip(rows["label_probs"], rows["abstain_word"], strict=True)]
    right_tool = [
        gold is not None and (tool == gold or tool in accept)
        for tool, gold, accept in zip(best_tools(rows), rows["gold"], rows["accept"], strict=True)
    ]
    return Scores(
        np.clip(np.array(p_none, dtype=float), 0, 1),
        clusters,
        (rows["kind"] == "abstain").to_numpy(),
        np.array(right_tool),
    )
